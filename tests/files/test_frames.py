"""``sources.frame``: real frames and readers, written once."""

import gc
import os
import pickle
import signal
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import csv, json

import pybridge
from pybridge import Loader, sources
from tests import support
from tests.parquet.parquet_support import rows_of

COLUMNS = {
    "id": list(range(300)),
    "site": [f"a site whose name is long, {n % 7}" if n % 5 else None for n in range(300)],
    "tags": [[f"t{n}"] * (n % 3) for n in range(300)],
}


def read(source, **options):
    columns = {}
    with Loader(source, batch_size=50_000, **options) as loader:
        for batch in loader:
            for name, value in batch.items():
                rows = value.tolist() if hasattr(value, "tolist") else rows_of(value)
                columns.setdefault(name, []).extend(rows)
    return columns


def reader_of(batches, schema=None):
    return pa.RecordBatchReader.from_batches(schema or pa.schema({"id": pa.int64()}), batches)


def in_duckdb(table):
    return duckdb.connect().from_arrow(table)


CATEGORIES = {"site": pl.Categorical, "tags": pl.List(pl.Categorical)}
FRAMES = {
    "pyarrow": lambda: pa.table(COLUMNS),
    "reader": lambda: pa.table(COLUMNS).to_reader(7),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas categories": lambda: pd.DataFrame(COLUMNS).astype({"site": "category"}),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categories": lambda: pl.DataFrame(COLUMNS, schema_overrides=CATEGORIES),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS).collect_batches(chunk_size=64),
    "duckdb": lambda: in_duckdb(pa.table(COLUMNS)),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_each_librarys_frame_gives_its_rows_in_every_epoch(kind):
    source = sources.frame(FRAMES[kind]())
    assert (source.count(), read(source), read(source)) == (300, COLUMNS, COLUMNS)


def test_a_frame_gives_nested_columns_beside_types_that_are_not_chosen():
    frame = pl.DataFrame({"user": [{"name": "a"}, {"name": "b"}], "pair": [["c"], ["d"]]})
    table = pa.table(frame.cast({"pair": pl.Array(pl.String, 1)}))
    table = table.append_column("runs", pa.RunEndEncodedArray.from_arrays([2], [1]))
    table = table.append_column("by", pa.array([{"e": 1}, {}], pa.map_(pa.string(), pa.int8())))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4).reshape(2, 1, 2))
    source = sources.frame(table.append_column("x", tensors))
    assert read(source, fields=["user.name", "by.key", "x"]) == {
        "user.name": ["a", "b"],
        "by.key": [["e"], []],
        "x": [[[0, 1]], [[2, 3]]],
    }


def test_a_frames_dictionary_may_change_between_batches():
    batches = [pa.record_batch({"w": pa.array(w).dictionary_encode()}) for w in (["a"], ["b", "a"])]
    assert read(sources.frame(reader_of(batches, batches[0].schema))) == {"w": ["a", "b", "a"]}


def test_a_frame_with_no_rows_has_a_schema_and_gives_no_batch():
    source = sources.frame(reader_of([]).read_all())
    assert (source.count(), source.schema(), read(source)) == (0, {"id": "int64"}, {})


def test_writing_a_large_stream_holds_bounded_memory():
    start, most = pa.total_allocated_bytes(), 0

    def batches():
        nonlocal most
        for _ in range(64):
            most = max(most, pa.total_allocated_bytes() - start)
            yield pa.record_batch({"blob": pa.array([bytes(1 << 20)] * 4)})

    assert sources.frame(reader_of(batches(), pa.schema({"blob": pa.binary()}))).count() == 256
    assert most < 64 << 20


def test_the_same_rows_make_the_same_file(tmp_path):
    """Ranks and resumed jobs each write their own, from streams that may be cut otherwise."""
    numbers, null = np.arange(100_000), np.arange(100_000) % 3 == 0

    def name(rows, size, under_nulls=0):
        column = pa.array(np.where(null, under_nulls, rows), mask=null)
        lists = pa.ListArray.from_arrays(np.arange(len(rows) + 1), column)
        table = pa.table({"n": column, "b": null, "text": column.cast("string"), "lists": lists})
        sources.frame(table.to_reader(size), folder := tmp_path / str(len(os.listdir(tmp_path))))
        return os.listdir(folder)

    assert name(numbers, 100_000) == name(numbers, 333, under_nulls=7)
    swapped = numbers.copy()
    swapped[[30_001, 30_002]] = 30_002, 30_001
    assert name(numbers, 100_000) != name(swapped, 100_000)


def test_a_state_fits_the_frame_written_again():
    def loader(frame):
        return Loader(sources.frame(frame), batch_size=100, fields=["id"])

    frame = pl.DataFrame(COLUMNS)
    with loader(frame) as first, loader(frame) as again, loader(frame.reverse()) as other:
        next(iter(first))
        again.load_state_dict(first.state_dict())
        assert support.ids(again) == COLUMNS["id"][100:]
        with pytest.raises(ValueError, match="files are not those"):
            other.load_state_dict(first.state_dict())


def test_a_path_is_kept_and_never_overwritten(tmp_path):
    path = tmp_path / "new/rows"
    sources.frame(pa.table(COLUMNS), path)
    gc.collect()
    unread = pa.table({"id": [1]}).to_reader()
    with pytest.raises(FileExistsError, match=r"sources\.arrow.*let one write"):
        sources.frame(unread, path)
    assert (read(sources.arrow(path)), len(unread.read_all())) == (COLUMNS, 1)


def test_a_temporary_folder_lasts_as_long_as_what_reads_it():
    source = sources.frame(pa.table(COLUMNS))
    [file] = source.files.paths()
    loader = Loader(source.slice(298), batch_size=9)
    del source
    gc.collect()
    assert support.ids(loader) == [298, 299]
    loader.close()
    del loader
    gc.collect()
    support.eventually(lambda: not file.parents[1].exists())
    assert read(pickle.loads(pickle.dumps(sources.frame(pa.table(COLUMNS))))) == COLUMNS


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_stream_that_fails_leaves_nothing(tmp_path, error):
    def batches():
        yield pa.record_batch({"id": range(1000)})
        raise error

    with pytest.raises(error):
        sources.frame(reader_of(batches()), tmp_path / "rows")
    assert os.listdir(tmp_path) == []


@pytest.mark.slow
def test_a_full_disk_or_a_killed_process_leaves_no_readable_frame(tmp_path):
    script = """
        import resource, pyarrow as pa
        from pybridge import sources

        def batches():
            yield pa.record_batch({"id": range(100_000)})
            os.kill(os.getpid(), signal.SIGKILL)

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            sources.frame(pa.table({"id": range(100_000)}), "full")
        except pybridge.BridgeError as error:
            print(isinstance(error, OSError), error, flush=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        schema = pa.schema({"id": pa.int64()})
        sources.frame(pa.RecordBatchReader.from_batches(schema, batches()), "killed")
    """
    out = support.run_script(tmp_path, script, status=-signal.SIGKILL).stdout
    assert out.startswith(f"True sources.frame() cannot write to {tmp_path / 'full'}: File too")
    assert not (tmp_path / "full").exists()
    assert os.listdir(tmp_path / "killed")
    for paths in tmp_path / "killed", tmp_path / "killed/*":
        with pytest.raises(FileNotFoundError, match="No data file"):
            sources.arrow(paths)


@pytest.mark.parametrize(
    ("data", "path", "error", "words"),
    [
        (lambda: "rows.csv", None, TypeError, "pass a reader of it"),
        (lambda: {"id": [1]}, None, TypeError, "a dict has none"),
        (lambda: pl.LazyFrame({"id": [1]}), None, TypeError, "collect_batches"),
        (lambda: pl.Series([1]), None, TypeError, "is one column"),
        (lambda: pa.table(COLUMNS), "s3://lake/rows", ValueError, "local or mounted"),
    ],
)
def test_frame_refuses_bad_data_or_a_bad_path(data, path, error, words):
    with pytest.raises(error, match=words):
        sources.frame(data(), path)


def test_frame_without_pyarrow_says_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(pybridge.BridgeError, match="pip install pyarrow"):
        sources.frame(pl.DataFrame({"id": [1]}))


SCHEMA = pa.schema({"id": pa.int64(), "zip": pa.string(), "price": pa.float64()})


def from_text(path, last):
    """As docs/frames.md calls them. The last row is past the block that types are guessed from."""
    rows = [*((n, 10_000 + n, n) for n in range(100_000)), last]
    if path.suffix == ".csv":
        path.write_text("id,zip,price\n" + "".join("{},{},{}\n".format(*row) for row in rows))
        options = csv.ConvertOptions(column_types=SCHEMA, include_columns=SCHEMA.names)
        lines = csv.ParseOptions(newlines_in_values=True)
        return sources.frame(csv.open_csv(path, parse_options=lines, convert_options=options))
    path.write_text("".join('{{"id":{},"zip":"{}","price":{}}}\n'.format(*row) for row in rows))
    options = json.ParseOptions(explicit_schema=SCHEMA, unexpected_field_behavior="ignore")
    return sources.frame(json.open_json(path, parse_options=options))


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_late_value_arrives_exactly_or_not_at_all(tmp_path, name):
    source = from_text(tmp_path / name, (2**53 + 1, "00501", 2.5))
    assert (tmp_path / name).stat().st_size > csv.ReadOptions().block_size
    assert read(source.slice(100_000)) == {"id": [2**53 + 1], "zip": ["00501"], "price": [2.5]}
    with pytest.raises(ValueError, match=r"int64.*1\.5"):
        from_text(tmp_path / name, (1.5, "1", 2))


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_a_reader_that_is_used_up_is_refused(tmp_path, library):
    table = pa.table({"id": [1, 2]})
    reader = table.to_reader() if library == "pyarrow" else pl.LazyFrame(table).collect_batches()
    assert sources.frame(reader).count() == 2
    with pytest.raises(ValueError, match="a reader gives its rows only once"):
        sources.frame(reader, tmp_path / "again")
    assert not (tmp_path / "again").exists()
