"""Files that change after a description was made, or a state was saved."""

import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import pybridge
from pybridge import sources
from pybridge._files.snapshot import File, Snapshot
from pybridge._files.summary import Summary
from tests import support
from tests.arrow.rows_support import loader, numbered, save

CHANGES = {
    "part-001.arrow has changed": lambda at: save(at / "part-001.arrow", {"id": [9] * 5}, 7, True),
    "part-001.arrow is no longer": lambda at: (at / "part-001.arrow").unlink(),
    "part-000b.arrow is new": lambda at: save(at / "part-000b.arrow", {"id": [9]}),
}


@pytest.fixture
def saved(tmp_path):
    folder = numbered(tmp_path / "data", [5, 5, 5])
    with loader(folder, 4) as first:
        next(iter(first))
        return folder, json.loads(json.dumps(first.state_dict()))


def test_a_state_resumes_on_a_copy_of_its_files(saved, tmp_path):
    folder, state = saved
    copy = shutil.copytree(folder, tmp_path / "elsewhere", copy_function=shutil.copyfile)
    with loader(copy, 4) as second:
        second.load_state_dict(state)
        assert support.ids(second) == list(range(4, 15))


@pytest.mark.parametrize("change", CHANGES)
def test_a_state_names_the_file_that_differs(saved, change):
    folder, state = saved
    CHANGES[change](folder)
    with loader(folder, 4) as second, pytest.raises(ValueError, match=change):
        second.load_state_dict(state)


def test_another_order_is_refused_unless_waived(saved):
    folder, state = saved
    with loader(sorted(folder.iterdir(), reverse=True), 4) as second:
        with pytest.raises(ValueError, match="in another order"):
            second.load_state_dict(state)
        second.load_state_dict(state | {"args": "any"})
        assert support.ids(second)[:2] == [14, 5]


def test_a_description_fixes_its_files(tmp_path):
    source = sources.arrow(numbered(tmp_path, [2, 2]))
    save(tmp_path / "later.arrow", {"id": [9]})
    path = tmp_path / "part-001.arrow"
    shutil.copyfile(path, tmp_path / "copy")
    (tmp_path / "copy").replace(path)
    with pybridge.Loader(source, batch_size=4) as fixed:
        assert support.ids(fixed) == [0, 1, 2, 3]
        os.utime(path, (1e9, 1e9))
        with pytest.raises(ValueError, match="part-001.arrow has changed since sources.arrow"):
            list(fixed)
    path.unlink()
    with pytest.raises(FileNotFoundError, match="part-001.arrow"):
        list(pybridge.Loader(source, batch_size=4))


def test_one_file_among_many_is_named_from_a_small_summary():
    def summary(contents):
        snapshot = Snapshot([])
        snapshot.files = [File(Path(f"/d/{name}"), 0, n, 0, 0) for name, n in contents.items()]
        return Summary(snapshot)

    files = {f"part-{n:05}": n for n in range(5000)}
    saved = summary(files).text
    assert len(saved) < 2500
    assert summary(files).difference(saved) is None
    assert summary(files | {"part-03333": 0}).difference(saved) == "/d/part-03333 has changed"
    assert summary(files | {"part-03333b": 0}).difference(saved) == "/d/part-03333b is new"
    del files["part-00007"]
    assert "gone among those from /d/part-00000 to /d/part-00156" in summary(files).difference(
        saved
    )


def test_a_file_that_is_rewritten_with_its_size_and_time_is_parsed_anew(folder):
    file = folder.write("part", {"x": [1, 2], "y": [7, 8]})
    assert folder.read() == {"x": [1, 2], "y": [7, 8]}
    before = file.stat()
    folder.write("part", {"y": [7, 8], "x": [1, 2]})
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (file.stat().st_size, file.stat().st_ino) == (before.st_size, before.st_ino)
    assert folder.read() == {"x": [1, 2], "y": [7, 8]}


def test_a_mapped_file_is_never_read_by_the_headers_of_one_that_replaces_it(tmp_path):
    def write(path, swapped):
        """The two differ only between the samples that tell a copy."""
        schema = pa.schema({"s": pa.string(), "id": pa.int64(), "t": pa.string()})
        with pa.ipc.new_file(path, schema) as file:
            for number in range(9):
                s, t = ("x", "yy") if swapped and number == 2 else ("yy", "x")
                rows = {"s": [s] * 4096, "id": [2] * 4096, "t": [t] * 4096}
                file.write_batch(pa.record_batch(rows, schema=schema))
        return path

    source = sources.arrow(write(tmp_path / "a.arrow", False))
    with pybridge.Loader(source, batch_size=4096, prefetch=0, fields=["id"]) as reading:
        batches = iter(reading)
        next(batches)
        write(tmp_path / "b.arrow", True).replace(tmp_path / "a.arrow")
        with pytest.raises(pybridge.BridgeError, match="a.arrow has changed"):
            list(batches)
