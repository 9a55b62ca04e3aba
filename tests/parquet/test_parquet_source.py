"""ParquetSource as a Java author uses it: alone, and inside a source of their own."""

import os
from itertools import islice

import jpype
import pytest

import pybridge
from pybridge import Loader
from tests import support
from tests.support import ids

from .parquet_support import rows_of, write, write_ids

SOURCE = "org.pybridge.arrow.ParquetSource"
FEATURES = support.ROOT / "tests/java/wrapper/Features.java"


def test_parquet_source_gives_batches_of_1024_rows_and_a_resume_seeks(tmp_path, recwarn):
    write_ids(tmp_path, [1500, 2601], row_group_size=700)
    with Loader(SOURCE, [[tmp_path]], workers=2) as loader:
        batches = iter(loader)
        first = list(islice(batches, 3))
        state = loader.state_dict()
        rest = list(batches)
        loader.load_state_dict(state)
        assert ids(loader) == ids(rest)
        with pytest.raises(TypeError, match="has a len"):
            len(loader)
    assert [len(batch["id"]) for batch in first + rest] == [1024] * 4 + [2, 3]
    assert sorted(ids(first + rest)) == list(range(4101))
    assert rows_of(rest[-1]["tokens"]) == [[4098] * 2, [4099] * 3, []]
    assert not recwarn.list


def test_columns_choose_and_order_the_fields(tmp_path):
    write(tmp_path / "day=3/a.parquet", {"user": [{"age": 7}], "tags": [["a"]], "x": [0.5]})
    with Loader(SOURCE, [[tmp_path], ["day", "user.age"]], batch_size=5) as loader:
        (batch,) = loader
        assert len(loader) == 1
    assert [(name, value.tolist()) for name, value in batch.items()] == [
        ("day", [3]),
        ("user.age", [7]),
    ]


@pytest.mark.parametrize(
    ("names", "columns", "problem"),
    [
        ([], None, "paths is empty"),
        (["b.parquet"], None, r"b\.parquet is missing"),
        (["empty"], None, "no data file at .*empty"),
        ([".", "a.parquet"], None, "twice"),
        (["a.parquet"], ["y"], '"y", and there is none'),
        (["a.parquet"], ["x", "x"], "each only once"),
    ],
)
def test_parquet_source_refuses_bad_paths_and_columns(tmp_path, names, columns, problem):
    write(tmp_path / "a.parquet", {"x": [1]})
    (tmp_path / "empty").mkdir()
    with Loader(SOURCE, [[tmp_path / name for name in names], columns]) as loader:
        with pytest.raises(ValueError, match=problem):
            list(loader)


def test_parquet_source_follows_links_as_sources_parquet_does(tmp_path):
    write(tmp_path / "day=1/a.parquet", {"id": [7]})
    (tmp_path / "again").symlink_to(tmp_path)
    with Loader(SOURCE, [[tmp_path]]) as loader:
        assert ids(loader) == [7]
    (tmp_path / "latest").symlink_to("day=1")
    with Loader(SOURCE, [[tmp_path]]) as loader:
        with pytest.raises(ValueError, match=r"latest/a.parquet is named twice \(also as \S+day=1"):
            list(loader)


def test_a_partitions_name_that_is_not_utf8_is_not_altered(tmp_path):
    folder = write(tmp_path / "city=S\ufffdo/a.parquet", {"id": [7]}).parent
    with Loader(SOURCE, [[tmp_path]]) as loader:
        assert [batch["city"] for batch in loader] == [["S\ufffdo"]]
    folder.rename(tmp_path / os.fsdecode(b"city=S\xe3o"))
    with Loader(SOURCE, [[tmp_path]]) as loader:
        with pytest.raises(ValueError, match="a.parquet is in a folder whose name is not"):
            list(loader)


def test_an_iterator_needs_no_loader(tmp_path):
    write_ids(tmp_path, [5000])
    paths = jpype.JClass("java.util.List").of(jpype.JClass("java.io.File")(str(tmp_path)).toPath())
    rows = jpype.JClass(SOURCE)(paths).open(jpype.JClass("org.pybridge.Shard").of(0, 1, 0, 0))
    with rows, jpype.JClass("org.pybridge.Batch")() as batch:
        assert rows.skip(2) == 2
        assert rows.nextBatch(batch)
        assert batch.get("id").getLong(0) == 2048
        assert rows.skip(9) == 2
    assert pybridge.memory_stats().in_use == 0


def test_the_example_that_wraps_it_is_shuffled_and_resumed(tmp_path):
    for day, items in (8, range(3000)), (2, range(3000, 3500)):
        columns = {"item": items, "seen": [[1]] * len(items), "label": [True] * len(items)}
        write(tmp_path / f"day={day}/a.parquet", columns | {"id": [None] * len(items)})
    options = {"batch_size": 300, "shuffle": True, "shuffle_buffer": 500, "workers": 2}
    with Loader(FEATURES, [tmp_path, 1000], **options) as loader:
        batches = iter(loader)
        first = list(islice(batches, 5))
        state = loader.state_dict()
        rest = list(batches)
        loader.load_state_dict(state)
        assert [b["item"].tolist() for b in loader] == [b["item"].tolist() for b in rest]
    found = [
        pair
        for b in first + rest
        for pair in zip(b["item"].tolist(), b["cross"].tolist(), strict=True)
    ]
    assert sorted(found) == [(n, (n * 7 + (1 if n < 3000 else 2)) % 1000) for n in range(3500)]


WRAPPER = """
import java.nio.file.Path;
import java.util.List;
import org.pybridge.*;

public class Wrapper implements BatchSource {
  private final BatchSource files;

  public Wrapper(List<Path> paths) {
    files = new org.pybridge.arrow.ParquetSource(paths);
  }

  public BatchIterator open(Shard shard) throws Exception {
    return files.open(shard);
  }
}
"""


@pytest.mark.parametrize("worker", [0, 1, 2])
def test_the_files_of_every_worker_are_part_of_a_states_identity(tmp_path, worker):
    (tmp_path / "Apart.java").write_text("""
        import java.nio.file.Path;
        import java.util.List;
        import org.pybridge.*;
        public record Apart(List<Path> folders) implements BatchSource {
          public BatchIterator open(Shard shard) throws Exception {
            var own = new org.pybridge.arrow.ParquetSource(shard.select(folders));
            return own.open(Shard.of(0, 1, shard.epoch(), shard.seed()));
          }
        }""")
    folders = [tmp_path / name for name in "abc"]
    for folder in folders:
        write_ids(folder, [3000])

    def resumed():
        with Loader(tmp_path / "Apart.java", [folders], workers=3) as loader:
            loader.load_state_dict(state)
            return ids(loader)

    with Loader(tmp_path / "Apart.java", [folders], workers=3) as loader:
        batches = iter(loader)
        for _ in folders:
            next(batches)
        state, rest = loader.state_dict(), ids(batches)
    assert resumed() == rest
    write(folders[worker] / "added.parquet", {"id": [-1], "tokens": [[]]})
    with pytest.raises(ValueError, match="not those that the state was saved with"):
        resumed()


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_parquet_sources_files_are_part_of_a_states_identity(tmp_path, wrapped):
    (tmp_path / "Wrapper.java").write_text(WRAPPER)
    source, folder = tmp_path / "Wrapper.java" if wrapped else SOURCE, tmp_path / "data"
    write_ids(folder, [3000, 3000])

    def resumed():
        with Loader(source, [[folder]], workers=2) as loader:
            loader.load_state_dict(state)
            return ids(loader)

    with Loader(source, [[folder]], workers=2) as loader:
        batches = iter(loader)
        next(batches)
        state, rest = loader.state_dict(), ids(batches)
    (folder / ".copy").write_bytes((folder / "part-1.parquet").read_bytes())
    (folder / ".copy").replace(folder / "part-1.parquet")
    assert resumed() == rest
    write(folder / "added.parquet", {"id": [-1], "tokens": [[]]})
    with pytest.raises(ValueError, match="not those that the state was saved with"):
        resumed()
