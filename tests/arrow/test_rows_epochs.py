"""``sources.arrow`` and ``ArrowRows``: order, resumes, Java authors, and the size of things."""

import itertools
import pickle
from pathlib import Path

import jpype
import numpy as np
import pyarrow as pa
import pytest

import pybridge
from tests import support

from .rows_support import ROWS, columns, loader, numbered, save
from .rows_support import compression as compression

SIZES = [40, 0, 1, 63]


def mappings(folder):
    return Path("/proc/self/maps").read_text().count(str(folder))


def test_ranks_and_workers_share_every_row_and_each_epoch_is_new(tmp_path, compression):
    numbered(tmp_path, SIZES, compression=compression)
    epochs = [], []
    for rank in range(2):
        with loader(tmp_path, 8, shuffle=True, workers=3, rank=rank, world_size=2) as own:
            for seen in epochs:
                batches = list(own)
                assert len(batches) == len(own) == 7
                seen += support.ids(batches)
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(104))
    assert epochs[0] != epochs[1]


def test_a_resume_goes_on_from_its_place(tmp_path, compression):
    numbered(tmp_path, SIZES, compression=compression)
    with loader(tmp_path, 8, shuffle=True, workers=2) as first:
        batches = iter(first)
        list(itertools.islice(batches, 5))
        state, rest = first.state_dict(), support.ids(batches)
    with loader(tmp_path, 8, shuffle=True, workers=2) as second:
        second.load_state_dict(state)
        assert support.ids(second) == rest


def test_mapped_files_resume_under_other_ranks(tmp_path):
    numbered(tmp_path, SIZES)
    with loader(tmp_path, 8, shuffle=True) as first:
        seen = support.ids(itertools.islice(first, 4))
        state = first.state_dict()
    for rank in range(3):
        with loader(tmp_path, 4, shuffle=True, rank=rank, world_size=3) as second:
            second.load_state_dict(state)
            seen += support.ids(second)
    assert sorted(seen) == list(range(104))


def test_workers_share_one_mapping_which_tensors_outlive(tmp_path):
    numbered(tmp_path, [50])
    with pickle.loads(pickle.dumps(loader(tmp_path, 5, workers=3))) as copy:
        batches = list(copy)
        assert mappings(tmp_path) == 1
    assert mappings(tmp_path) == 0
    assert support.ids({"id": batch["id"].add_(1)} for batch in batches) == list(range(1, 51))
    assert columns(tmp_path)["id"] == list(range(50))


def test_a_batch_takes_no_more_memory_than_its_own(tmp_path):
    """A second copy of a value would not fit."""
    rows = 1 << 16
    table = {name: np.arange(rows) for name in "abcd"}
    table["l"] = pa.FixedSizeListArray.from_arrays(np.arange(4 * rows), 4)
    path = save(tmp_path / "a.arrow", table, 1000)
    for fields in {"x": pybridge.Field(list("abcd"))}, ["l"]:
        with loader(path, rows, fields=fields, shuffle=True, memory_limit=rows * 40) as batches:
            assert [len(x) for batch in batches for x in batch.values()] == [rows]


def test_no_rows_is_an_empty_epoch(tmp_path):
    with loader(numbered(tmp_path, [0, 0])) as empty:
        assert (len(empty), list(empty)) == (0, [])


def test_arrow_rows_is_a_source_by_name_and_as_an_object(tmp_path):
    path = save(tmp_path / "a.arrow", {"id": [1, None, 3], "s": [{"t": "a"}] * 3, "n": pa.nulls(3)})
    with pybridge.Loader(ROWS, [[path], ["s.t"]], batch_size=2) as by_name:
        assert [dict(batch) for batch in by_name] == [{"s.t": ["a", "a"]}, {"s.t": ["a"]}]
    J = jpype.JClass
    live = J(ROWS)(J("java.util.ArrayList")([J("java.io.File")(str(path)).toPath()]))
    fields = {"id": pybridge.Field("id", fill=2)}
    with pybridge.Loader(live, batch_size=1, fields=fields, workers=2) as shared:
        assert support.ids(shared) == [1, 2, 3]
    with J("org.pybridge.Batch")() as batch, pytest.raises(jpype.JException, match="is closed"):
        live.fill([0], 0, batch)
    for args, message in [
        ([[path], ["x"]], '"x", and there is none'),
        ([[path], ["id", "id"]], "each only once"),
        ([[]], "paths is empty"),
        ([[tmp_path / "b.arrow"]], "b.arrow does not exist"),
        (
            [[save(tmp_path / "c", {"id": [1]}, compression="lz4")]],
            "c is compressed",
        ),
    ]:
        with pybridge.Loader(ROWS, args, batch_size=1) as wrong:
            with pytest.raises(pybridge.JavaError, match=message):
                list(wrong)


def test_a_row_source_can_wrap_arrow_rows_and_add_a_field(tmp_path):
    (tmp_path / "Doubled.java").write_text("""
        import java.nio.file.Path;
        import java.util.List;
        import org.pybridge.*;
        import org.pybridge.arrow.ArrowRows;

        public class Doubled implements RowSource {
          private final ArrowRows files;
          public Doubled(List<Path> paths) { files = new ArrowRows(paths); }
          public long size() { return files.size(); }
          public void fill(long[] rows, long seed, Batch batch) throws Exception {
            files.fill(rows, seed, batch);
            Tensor twice = batch.empty("twice", DType.INT64, rows.length);
            for (int i = 0; i < rows.length; i++) twice.putLong(i, 2 * batch.get("id").getLong(i));
          }
          public void close() throws Exception { files.close(); }
        }""")
    paths = sorted(numbered(tmp_path / "data", [3, 2]).iterdir())
    with pybridge.Loader(tmp_path / "Doubled.java", [paths], batch_size=5) as wrapped:
        assert next(iter(wrapped))["twice"].tolist() == [0, 2, 4, 6, 8]


@pytest.mark.slow
def test_a_hugging_face_save_is_read_without_mixing_splits_or_caches(tmp_path):
    import datasets

    rows = {"id": range(2500), "text": [str(n) for n in range(2500)], "x": [[[1, 2]]] * 2500}
    data = datasets.Dataset.from_dict(rows).cast_column("x", datasets.Array2D((1, 2), "int8"))
    datasets.DatasetDict(train=data, test=data.select([3])).save_to_disk(
        tmp_path, num_shards={"train": 3, "test": 1}
    )
    datasets.load_from_disk(tmp_path / "train").map(lambda row: {"id": -1})
    assert list(tmp_path.glob("train/cache-*.arrow"))
    assert columns(tmp_path / "train") == data.to_dict()
    assert columns(tmp_path / "train/data-*.arrow") == data.to_dict()
    assert set(columns(tmp_path / "train/cache-*.arrow")["id"]) == {-1}
    with pytest.raises(ValueError, match=r"cache-\w+.arrow is what map.* made of .*data-00000"):
        columns(tmp_path / "train/*.arrow")
    with pytest.raises(ValueError, match="different splits.*test, train"):
        columns(tmp_path)


@pytest.mark.slow
def test_one_buffer_may_be_beyond_two_gibibytes(child, tmp_path):
    rows, width = 1100, 2 << 18
    values = np.zeros((rows, width), np.int32)
    values[:, -1] = np.arange(rows)
    table = {"x": pa.FixedSizeListArray.from_arrays(values.ravel(), width), "id": range(rows)}
    path = save(tmp_path / "big.arrow", table)
    script = """
        source = pybridge.sources.arrow("big.arrow")
        with pybridge.Loader(source, batch_size=10, shuffle=True, memory_limit="100MiB") as loader:
            print(sum(int((batch["x"][:, -1] == batch["id"]).sum()) for batch in loader))
    """
    try:
        result = child(script)
    finally:
        path.unlink()
    assert (result.stdout, result.stderr) == (f"{rows}\n", "")


@pytest.mark.slow
def test_there_may_be_more_files_than_a_process_can_map(tmp_path):
    count = int(Path("/proc/sys/vm/max_map_count").read_text()) + 1000
    if count > 100_000:
        pytest.skip("this system allows too many mappings")
    marker = (0x0123456789ABCDEF).to_bytes(8, "little")
    content = save(tmp_path / ".first", {"id": [0x0123456789ABCDEF]}).read_bytes()
    for number in range(count):
        (tmp_path / str(number)).write_bytes(content.replace(marker, number.to_bytes(8, "little")))
    with loader(tmp_path, shuffle=True, workers=2) as many:
        assert sorted(support.ids(many)) == list(range(count))
        assert len(str(many.state_dict())) < 4000
    assert mappings(tmp_path) == 0
