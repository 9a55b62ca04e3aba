"""A folder that Spark wrote is read whole or refused. These need no Spark.

``format1`` has the ids 0 to 3 in two files, and 4 and 5 in a third that was appended.
"""

import os
import pickle
import re
import shutil
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

from pybridge import BridgeError, Loader, sources
from pybridge._jvm import jdks
from tests.support import ids

FORMAT_1 = Path(__file__).with_name("format1")
MANIFEST = "_pybridge_manifest"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "rows")


def parts(folder):
    """In the order of their ids."""
    return sorted(folder.glob("*.arrow"), key=lambda file: table(file)["id"][0].as_py())


def table(file):
    return pa.ipc.open_file(file.read_bytes()).read_all()


def in_python(paths):
    with Loader(sources.arrow(paths), batch_size=4) as loader:
        return sorted(ids(loader))


def in_java(folder):
    files = sorted(file for file in folder.iterdir() if file.suffix in (".arrow", ".feather"))
    with Loader("org.pybridge.arrow.ArrowRows", [files], batch_size=4) as loader:
        return sorted(ids(loader))


def edit(file, old, new):
    content, count = re.subn(old, new, file.read_bytes(), count=1)
    assert count
    file.write_bytes(content)


def rewrite(file, target):
    rows = table(file)
    with pa.ipc.new_file(target, rows.schema) as writer:
        writer.write_table(rows)


def test_a_folder_in_the_first_format_still_opens():
    assert in_python(FORMAT_1) == in_java(FORMAT_1) == list(range(6))
    with Loader(sources.arrow(parts(FORMAT_1)[2]), batch_size=4) as loader:
        batch = next(iter(loader))
        assert batch["x"].tolist() == [[4, 2], [5, 2.5]]
        assert str(batch["x"].dtype) == "torch.bfloat16"
        assert batch["text"] == ["4", None]
        assert batch["list"].values.tolist() == [4, 5]


def test_notes_may_lie_beside_the_files(folder):
    (folder / "README.md").write_text("Six rows.")
    (folder / "_checkpoint.arrow").touch()
    assert in_python(folder) == list(range(6))


def test_what_pyarrow_makes_of_the_rows_needs_no_manifest(tmp_path):
    rewrite(parts(FORMAT_1)[0], tmp_path / "own.arrow")
    assert in_python(tmp_path) == [0, 1]


def another_write(folder):
    file = parts(folder)[0]
    edit(file, file.suffixes[-2][1:].encode(), b"0" * 16)


DAMAGE = {
    "missing": (lambda f: parts(f)[1].unlink(), r"part-00001.* is missing"),
    "doubled": (lambda f: shutil.copy(parts(f)[0], f / "copy.arrow"), "copy.arrow, which its man"),
    "foreign": (lambda f: rewrite(parts(f)[0], f / "a.feather"), "a.feather, which its manifest"),
    "rewritten": (lambda f: rewrite(*[parts(f)[0]] * 2), r"has \d+ bytes in place of"),
    "replaced": (another_write, "is not from the write"),
    "short": (lambda f: os.truncate(parts(f)[0], 500), "cut short"),
    "no manifest": (lambda f: (f / MANIFEST).unlink(), "the job failed or is still running"),
    "rows": (lambda f: edit(f / MANIFEST, rb"(file \w+) 2", rb"\1 3"), "2 rows in place of 3"),
    "cut manifest": (lambda f: edit(f / MANIFEST, b"end 3\n", b""), "lines are missing"),
    "bad line": (lambda f: edit(f / MANIFEST, b"\nfile", b"\nfill"), "line 3 is not a file's"),
    "newer": (lambda f: edit(f / MANIFEST, b"manifest 1", b"manifest 2"), "version 2.*Upgrade"),
}


@pytest.mark.parametrize("read", [in_python, in_java])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_folder_that_does_not_match_its_manifest_is_refused(folder, damage, read):
    harm, message = DAMAGE[damage]
    harm(folder)
    with pytest.raises(BridgeError, match=message):
        read(folder)


def test_some_files_are_read_only_while_all_are_there(folder):
    first, second, _ = parts(folder)
    assert in_python([first]) == [0, 1]
    second.unlink()
    with pytest.raises(BridgeError, match="is missing"):
        in_python([first])


def test_a_listing_is_not_taken_while_an_append_commits(folder):
    write = parts(folder)[2].suffixes[-2][1:].encode()
    edit(folder / MANIFEST, rb"file " + write + rb".*\n", b"")
    with pytest.raises(ValueError, match="still running"):
        sources.arrow(folder)


@pytest.mark.parametrize("pattern", ["", "*.arrow"])
def test_a_listing_is_not_taken_while_a_copy_is_under_way(folder, pattern):
    """The copy may be whole by the time that a loader opens the files."""
    parts(folder)[1].unlink()
    with pytest.raises(ValueError, match=r"part-00001.* is missing"):
        sources.arrow(folder / pattern)


def test_a_folder_with_none_of_its_files_is_not_passed_over_among_others(folder):
    other = folder.with_name("other")
    (other / "_temporary/0").mkdir(parents=True)
    with pytest.raises(ValueError, match="other has only _temporary.*still running"):
        sources.arrow(folder.parent)
    shutil.rmtree(other / "_temporary")
    shutil.copy(folder / MANIFEST, other)
    with pytest.raises(ValueError, match=r"other does not match its manifest: part-.* is missing"):
        sources.arrow(folder.parent)


def test_two_copies_of_a_write_are_not_read_as_one(folder):
    """As a second ``cp -r`` to one target leaves them."""
    shutil.copytree(FORMAT_1, folder / "rows")
    with pytest.raises(BridgeError, match="are copies of one file.*repeat its rows"):
        in_python(folder)


def test_a_state_and_a_description_go_to_a_copy_of_the_write(folder):
    with Loader(pickle.loads(pickle.dumps(sources.arrow(FORMAT_1))), batch_size=4) as loader:
        first = ids([next(iter(loader))])
        state = loader.state_dict()
    with Loader(sources.arrow(folder), batch_size=4) as loader:
        loader.load_state_dict(state)
        assert sorted(first + ids(loader)) == list(range(6))


def test_the_jar_shares_no_class_with_the_core_and_uses_no_arrow():
    with zipfile.ZipFile(jdks.own_jar(jdks.SPARK_JAR)) as jar:
        assert "org/pybspark/internal/pipeline/Shaper.class" in jar.namelist()
        for name in jar.namelist():
            found = name.encode() + jar.read(name)
            assert not re.search(rb"org/pybridge/(?!spark/)|org/apache/arrow", found), name
