"""What other writers mean by their files, beyond Parquet's own types."""

import json
from decimal import Decimal
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import Field, Loader, MemoryLimitError, sources
from pybridge._loader import saved_state
from tests.support import ids

from .parquet_support import VECTOR, read, write

DENSE = {"type": 1, "values": [1.0, 2.0, 3.0]}
SPARSE = {"type": 0, "size": 3, "indices": [0, 2], "values": [4.0, 5.0]}


def patch(path, old, new):
    content = path.read_bytes()
    assert content.count(old) == 1
    path.write_bytes(content.replace(old, new))


def test_two_spellings_of_one_number_are_an_error(tmp_path):
    for code in "007", "7":
        write(tmp_path / f"zip={code}/a", {"id": [1]})
    with pytest.raises(ValueError, match="zip=007 and zip=7 would give one number"):
        read(tmp_path)
    assert read(tmp_path, fields=["id"]) == {"id": [1, 1]}


def test_the_partition_null_is_a_null_among_numbers_and_a_word_among_words(tmp_path):
    for value in "store=1/kind=a", "store=NULL/kind=NULL":
        write(tmp_path / value / "a", {"id": [1]})
    fields = {"store": Field("store", fill=-1), "kind": "kind"}
    assert read(tmp_path, fields=fields) == {"store": [1, -1], "kind": ["a", "NULL"]}


def test_vectors_are_as_sources_spark_gives_them(tmp_path):
    columns = {"v": pa.array([DENSE, SPARSE, None], VECTOR)}
    path = write(tmp_path / "a", columns)
    assert read(path, fields={n: Field(n, fill=-1) for n in ("v", "v.indices", "v.values")}) == {
        "v": [[1, 2, 3], [4, 0, 5], []],
        "v.indices": [[0, 1, 2], [0, 2], []],
        "v.values": [[1, 2, 3], [4, 5], []],
    }
    path = write(tmp_path / "b", {"v": pa.array([[SPARSE, DENSE]], pa.list_(VECTOR))})
    assert read(path, fields={"v": Field("v", shape=(2, 3))}) == {"v": [[[4, 0, 5], [1, 2, 3]]]}
    assert read(write(tmp_path / "c", {"v": columns["v"][1:2]})) == {"v": [[4, 0, 5]]}


@pytest.mark.parametrize("indices", [[0, 3], [2, 0], [-1, 0], [0]])
def test_a_malformed_vector_is_an_error(tmp_path, indices):
    path = write(tmp_path / "a", {"v": pa.array([DENSE, SPARSE | {"indices": indices}], VECTOR)})
    with pytest.raises(ValueError, match="a malformed vector in row 1 of"):
        read(path)


@pytest.mark.parametrize(
    ("kind", "first", "notes"),
    [
        (pa.date32(), -141_427, {"org.apache.spark.legacyDateTime": ""}),
        (pa.date32(), -141_427, {"org.apache.spark.version": "2.4.8"}),
        (pa.timestamp("us", "UTC"), -2_208_988_800 * 10**6, {"org.apache.spark.legacyINT96": ""}),
    ],
)
def test_sparks_older_calendar_is_refused_where_it_differs(tmp_path, kind, first, notes):
    def written(values, notes):
        metadata = {"org.apache.spark.version": "3.5.1"} | notes
        table = pa.table({"t": pa.array(values, kind)}, metadata=metadata)
        path = tmp_path / f"{len(values)}-{len(notes)}"
        pq.write_table(table, path, use_deprecated_int96_timestamps=True)
        return path

    assert read(written([first], notes)) == {"t": [first]}
    assert read(written([first, first - 1], {})) == {"t": [first, first - 1]}
    with pytest.raises(ValueError, match="LEGACY calendar.* in row 1 of"):
        read(written([first, first - 1], notes))


def test_a_spark_that_gave_no_version_had_the_older_calendar(tmp_path):
    notes = {"org.apache.spark.sql.parquet.row.metadata": "{}"}
    table = pa.table({"t": pa.array([0, -300_000], pa.date32())}, metadata=notes)
    with pytest.raises(ValueError, match="LEGACY calendar.* in row 1 of"):
        read(write(tmp_path / "a", table))


def test_sparks_int96_has_a_zone(tmp_path):
    def written(name, zone, **options):
        column = pa.array([5], pa.timestamp("us", zone))
        table = pa.table({"t": column}, metadata={"org.apache.spark.version": "3.5.1"})
        return write(tmp_path / name, table, **options)

    instants = written("a", "UTC", use_deprecated_int96_timestamps=True)
    assert read([instants, written("b", "UTC")]) == {"t": [5, 5]}
    with pytest.raises(ValueError, match="with no zone in .*c, and .* with a zone in .*a"):
        read([instants, written("c", None)])


@pytest.mark.parametrize("dictionary", [True, False])
def test_the_least_int64_arrives_beside_a_decimal_beyond_it(tmp_path, dictionary):
    values = [1 - 2**63, -(2**63), 10**30, 7]
    column = pa.array(map(Decimal, values), pa.decimal128(38, 0))
    path = write(tmp_path / "a", {"id": column}, use_dictionary=dictionary)
    assert read(path, rank=0, world_size=2) == {"id": values[:2]}
    with pytest.raises(ValueError, match="has the value 10+, .* in row 2 of"):
        read(path)


def test_a_permuted_tensor_is_refused(tmp_path):
    values = np.arange(12).reshape(2, 2, 3)
    tensors = {"plain": values, "turned": values.transpose(0, 2, 1)}
    columns = {k: pa.FixedShapeTensorArray.from_numpy_ndarray(v) for k, v in tensors.items()}
    path = write(tmp_path / "a", columns)
    assert read(path, fields={"x": Field("plain", shape=(2, 3))}) == {"x": values.tolist()}
    with pytest.raises(ValueError, match=r'"turned" is a tensor with the permutation \[1, 0\]'):
        read(path)


def test_an_extension_that_arrow_files_refuse_keeps_the_sizes_of_its_storage(tmp_path):
    kind = pa.struct({"data": pa.list_(pa.int8()), "shape": pa.list_(pa.int32(), 2)})
    name = "arrow.variable_shape_tensor"
    metadata = {"ARROW:extension:name": name, "ARROW:extension:metadata": "{}"}
    schema = pa.schema([pa.field("t", kind, metadata=metadata)])
    path = write(tmp_path / "a", pa.table({"t": [{"data": [1, 2], "shape": [2, 1]}]}, schema))
    with Loader(sources.parquet(path), batch_size=1) as loader:
        assert [batch["t.shape"].tolist() for batch in loader] == [[[2, 1]]]


def test_a_variant_is_refused(tmp_path):
    schema = {"type": "struct", "fields": [{"name": "v", "type": "variant"}]}
    notes = {"org.apache.spark.sql.parquet.row.metadata": json.dumps(schema)}
    table = pa.table({"id": [1], "v": [{"value": b"\0", "metadata": b"\1"}]}, metadata=notes)
    path = write(tmp_path / "a", table)
    assert read(path, fields=["id"]) == {"id": [1]}
    with pytest.raises(ValueError, match="is part of a VARIANT"):
        read(path)


def test_a_group_that_is_annotated_as_a_variant_is_refused(tmp_path):
    path = write(tmp_path / "a", {"v": [[b"\0"]]}, store_schema=False)
    content = path.read_bytes()
    # The logical type LIST, the third of its union, becomes the sixteenth.
    patch(path, b"\x4c\x3c\x00\x00", b"\x4c\x0c\x20\x00\x00")
    length = int.from_bytes(content[-8:-4], "little") + 1
    path.write_bytes(path.read_bytes()[:-8] + length.to_bytes(4, "little") + b"PAR1")
    with pytest.raises(ValueError, match="is part of a VARIANT"):
        read(path)


def test_an_unknown_unit_of_time_is_refused(tmp_path):
    path = write(tmp_path / "a", {"t": pa.array([1], pa.timestamp("ns"))}, store_schema=False)
    patch(path, b"\x12\x1c\x3c\x00", b"\x12\x1c\x5c\x00")
    with pytest.raises(ValueError, match="a time of an unknown unit"):
        read(path)


def test_an_unknown_encoding_is_an_error_only_in_a_chosen_column(tmp_path):
    options = {"use_dictionary": False, "column_encoding": {"x": "BYTE_STREAM_SPLIT"}}
    path = write(tmp_path / "a", {"id": [1], "x": [0.5]}, data_page_version="2.0", **options)
    # In the page's header and in the footer's count of pages, the encoding 9 becomes 60.
    patch(path, b"\x15\x02\x15\x12\x15\x04", b"\x15\x02\x15\x78\x15\x04")
    patch(path, b"\x15\x00\x15\x12\x15\x02", b"\x15\x00\x15\x78\x15\x02")
    assert read(path, fields=["id"]) == {"id": [1]}
    with pytest.raises(ValueError, match='cannot be read, in the column "x"'):
        read(path)


def test_a_page_of_an_unknown_type_is_passed_over(tmp_path):
    # With nothing but nulls, no page needs the dictionary, whose type 2 becomes 60.
    path = write(tmp_path / "a", {"x": pa.array([None, None], "int32")})
    patch(path, b"PAR1\x15\x04", b"PAR1\x15\x78")
    assert read(path, fields={"x": Field("x", fill=7)}) == {"x": [7, 7]}


TEXTS = [f"{n:10000}" for n in range(400)]


@pytest.mark.parametrize("workers", [1, 4])
def test_workers_share_a_dictionary_that_is_beyond_each_ones_share(tmp_path, workers):
    path = write(tmp_path / "a", {"text": TEXTS})
    found = read(path, batch_size=2, workers=workers, memory_limit="8MiB")
    assert sorted(found["text"]) == TEXTS


@pytest.mark.parametrize("dictionary", [True, False])
def test_pages_that_workers_cannot_keep_name_workers_and_the_limit(tmp_path, dictionary):
    """Each worker reads a file of its own."""
    for number in range(4):
        write(tmp_path / str(number), {"text": TEXTS}, use_dictionary=dictionary)
    with pytest.raises(MemoryLimitError, match="8.* fewer workers.* raise memory_limit"):
        read(tmp_path, batch_size=2, workers=4, memory_limit="8MiB")
    assert read(tmp_path, batch_size=2, memory_limit="8MiB")["text"] == TEXTS * 4


@pytest.mark.filterwarnings("ignore:Resuming replays")
def test_an_older_releases_replay_is_not_held_to_decimals_that_were_floats(tmp_path):
    column = pa.array(map(Decimal, range(9)), pa.decimal128(38, 0))
    with pa.ipc.new_file(tmp_path / "a", pa.schema({"id": column.type})) as writer:
        writer.write_table(pa.table({"id": column}))
    with Loader("org.pybridge.arrow.ArrowFile", [tmp_path / "a"], batch_size=2) as loader:
        assert ids(islice(loader, 2)) == [0, 1, 2, 3]
        _, identity, place = saved_state.parse(loader.state_dict())

        def resumed(order):
            saved = type(place)(**vars(place) | {"order": order})
            loader.load_state_dict(saved_state.save(identity, saved, None))
            return ids(loader)

        assert resumed("0:0123456789abcdef") == [4, 5, 6, 7, 8]
        with pytest.raises(ValueError, match="not the ones that came before"):
            resumed("0:0123456789abcdef.1")

        # Once the decimals are gone, the same loader holds such a replay to its hash again.
        with pa.ipc.new_file(tmp_path / "b", pa.schema({"id": pa.int64()})) as writer:
            writer.write_table(pa.table({"id": range(9)}))
        (tmp_path / "b").replace(tmp_path / "a")
        with pytest.raises(ValueError, match="not the ones that came before"):
            resumed("0:0123456789abcdef")
