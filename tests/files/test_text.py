"""Text that files store with dictionaries, as strings and as ids."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import Field, Loader
from tests.arrow.arrow_support import encoded
from tests.arrow.rows_support import columns, save
from tests.parquet.parquet_support import read, write

from .formats import id_of

BUCKETS = 2**40 + 15


def ids_of(words):
    return [-1 if word is None else id_of(word, BUCKETS) for word in words]


def hashed(column):
    return Field(column, hash=BUCKETS, fill=-1)


@pytest.mark.parametrize("batch_size", [1, 37, 5000])
def test_text_and_ids_survive_a_fall_back_to_plain_parquet_pages(tmp_path, batch_size):
    words = [None if n % 7 == 0 or n < 40 else f"wörd {n // 2}" for n in range(900)]
    lists = [words[n : n + n % 3] for n in range(900)]
    options = {"dictionary_pagesize_limit": 1500, "data_page_size": 100, "write_batch_size": 16}
    path = write(tmp_path / "a", {"x": words, "list": lists}, row_group_size=600, **options)
    chunk = pq.read_metadata(path).row_group(0).column(0)
    assert 1500 < chunk.data_page_offset - chunk.dictionary_page_offset + 1500 < 3100
    assert chunk.total_uncompressed_size > 4000
    fields = {"x": "x", "id": hashed("x"), "list": "list", "ids": hashed("list")}
    assert read(path, batch_size, fields=fields) == {
        "x": words,
        "id": ids_of(words),
        "list": lists,
        "ids": list(map(ids_of, lists)),
    }


def test_partition_values_become_ids(tmp_path):
    for folder in "site=%C3%A9/n=1", "site=__HIVE_DEFAULT_PARTITION__/n=2", "site=b/n=-3":
        write(tmp_path / folder / "a.parquet", {"x": [0, 0]})
    fields = {"site": "site", "id": hashed("site"), "n": Field("n", vocab=[-3, 2, 1])}
    sites = ["é", "é", None, None, "b", "b"]
    found = read(tmp_path, 3, fields=fields)
    assert found == {"site": sites, "id": ids_of(sites), "n": [2, 2, 1, 1, 0, 0]}


def test_an_entry_is_an_error_only_once_a_row_has_it(folder):
    entries = pa.array([b"a", b"unknown", b"b"]).view(pa.string())
    folder.write("0", pa.table({"x": encoded([2, 0, 2], entries)}))
    fields = {"x": Field("x", vocab=["a", "b"])}
    assert folder.read(fields) == {"x": [1, 0, 1]}
    folder.write("1", pa.table({"x": encoded([0, 1], entries)}))
    with pytest.raises(ValueError, match=r'"unknown", which its vocab .* in row 1 of \S*/1\.'):
        folder.read(fields)


def test_an_entry_that_is_not_utf8_is_an_error_only_once_a_row_has_it(folder):
    entries = pa.array([b"a", b"\xe9"]).view(pa.string())
    folder.write("0", pa.table({"x": encoded([0, 0], entries)}))
    assert folder.read({"x": hashed("x")}) == {"x": ids_of("aa")}
    folder.write("1", pa.table({"x": encoded([0, 1], entries)}))
    with pytest.raises(ValueError, match=r"not UTF-8 in row 1 of \S*/1\."):
        folder.read({"x": hashed("x")})


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([[b"a"]]), "binary values, where hash needs text or integers"),
        (pa.array([0.5]), "float64 values, where hash needs"),
        (pa.array(["a", None]), 'a null in "x" .* which with hash or vocab is an id'),
    ],
    ids=["binary", "float", "null"],
)
def test_what_has_no_id_is_refused_before_the_first_batch(folder, array, message):
    folder.write_each(array)
    folder.refuses(message, {"x": Field("x", hash=5)})


def test_a_null_is_nan_among_float_ids(folder):
    folder.write_each(pa.array(["yes", None]), pa.nulls(1))
    labels = Field("x", vocab=["no", "yes"], dtype="float32")
    assert folder.read({"x": labels}) == {"x": [1, "nan", "nan"]}


def test_files_of_integers_and_of_floats_have_no_ids(folder):
    folder.write_each(pa.array([1]), pa.array([0.5]))
    folder.refuses("float64 values, where hash needs", {"x": Field("x", hash=5, dtype="int32")})


@pytest.mark.parametrize("memory_limit", ["64MiB", "600KiB"])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("compression", [None, "zstd"])
def test_each_arrow_files_dictionary_gives_its_text(tmp_path, compression, shuffle, memory_limit):
    """They grow, are replaced, and have nulls. Under the small limit not all can be copied."""
    rng, words = random.Random(0), []
    for number in range(12):
        entries = [None, *(f"{number % 5} é {n}" for n in range(200))]
        versions = [entries[:3], entries, entries[::-1]]
        arrays = [
            encoded([rng.choice([None, *range(len(one))]) for _ in range(30)], one, "int16")
            for one in versions
        ]
        column = pa.chunked_array(arrays)
        table = {"n": range(len(words), len(words) + 90), "x": column}
        if number == 7:
            table["x"] = column.cast(pa.string())
        options = {"emit_dictionary_deltas": True, "compression": compression}
        save(tmp_path / f"{number:02}", table, stream=True, **options)
        words += column.to_pylist()
    fields = {"n": "n", "x": "x", "id": hashed("x")}
    options = {"shuffle": shuffle, "memory_limit": memory_limit}
    if shuffle and compression:
        options["shuffle_buffer"] = 50
    found = columns(tmp_path, batch_size=4, fields=fields, **options)
    assert sorted(found["n"]) == list(range(len(words)))
    assert found["x"] == [words[n] for n in found["n"]]
    assert found["id"] == ids_of(found["x"])


def test_a_dictionary_is_freed_when_an_epoch_is_abandoned(folder):
    folder.write_each(encoded([0, 1] * 500, ["a", "b"]))
    with Loader(folder.source(), batch_size=2, fields={"x": hashed("x")}) as loader:
        assert next(iter(loader))["x"].tolist() == ids_of("ab")
