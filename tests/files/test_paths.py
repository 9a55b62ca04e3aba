"""What ``paths`` may be."""

import pytest

from pybridge import sources
from pybridge._files import paths as listing
from pybridge._files.tree import DISK

NAMES = ["a", "b[1]", "day=1/c", "day=1/d.x", "_day=2/e.x"]
HIDDEN = [".a.crc", "_SUCCESS", "_temporary/f.x", "day=1/.g.x"]


def find(paths):
    return listing.find(listing.items_of(paths), lambda folder, names: names, DISK)[0]


@pytest.fixture
def found(tmp_path, monkeypatch):
    root = tmp_path / "_root [0]"
    for name in NAMES + HIDDEN:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    monkeypatch.chdir(root)
    return lambda paths: [str(path.relative_to(root)) for path in find(paths)]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (".", sorted(NAMES)),
        ("*", sorted(NAMES)),
        ("**", sorted(NAMES)),
        ("**/*.x", ["_day=2/e.x", "day=1/d.x"]),
        ("day=?", ["day=1/c", "day=1/d.x"]),
        ("b[1]", ["b[1]"]),
        (["day=1/c", "_SUCCESS", "a"], ["day=1/c", "_SUCCESS", "a"]),
        ("_temp*/*", ["_temporary/f.x"]),
    ],
)
def test_files_folders_globs_and_lists_name_the_right_files(found, paths, names):
    assert found(paths) == names


@pytest.mark.parametrize(
    ("paths", "error", "message"),
    [
        ("*.y", FileNotFoundError, r"No data file matches '\*.y'"),
        (["a", "absent/b"], FileNotFoundError, "absent/b"),
        ("", FileNotFoundError, "No data file"),
        ([], FileNotFoundError, "paths is empty"),
        (None, TypeError, "not None"),
        ([1], TypeError, "not 1"),
    ],
)
def test_paths_that_name_no_data_file_are_refused(found, paths, error, message):
    with pytest.raises(error, match=message):
        found(paths)


def test_links_are_followed_but_not_in_circles_or_to_nothing(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "again").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to("a")
    assert find(tmp_path) == [tmp_path / "a", tmp_path / "b"]
    (tmp_path / "c").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match="/c is missing"):
        find(tmp_path)


def test_a_file_or_a_folder_under_two_names_would_repeat_its_rows(folder):
    file = folder.write("day=1/a", {"id": [1]})
    folder.refuses("/a is named twice", paths=[file, folder.path])
    folder.refuses("/a is named twice", paths=[folder.path, folder.path / "day=1/.."])
    (folder.path / "latest").symlink_to("day=1")
    folder.refuses(r"latest/a is named twice \(also as \S+day=1/a\)")


@pytest.mark.parametrize("describe", [sources.arrow, sources.parquet])
def test_a_folder_whose_name_ends_as_a_markers_does_is_read(tmp_path, describe):
    files = [tmp_path / f"kind={ending}/a" for ending in (".crc", ".json", ".py")]
    for file in files:
        file.parent.mkdir()
        file.touch()
        file.with_suffix(".crc").touch()
    assert describe(tmp_path).files.paths() == files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_data_sets_state_picks_its_files_in_any_encoding_of_json(tmp_path, encoding):
    for name in "data.arrow", "other.arrow", "dataset_info.json":
        (tmp_path / name).write_text("{}")
    (tmp_path / "state.json").write_text('{"_data_files": [{"filename": "data.arrow"}]}', encoding)
    assert sources.arrow(tmp_path).files.paths() == [tmp_path / "data.arrow"]


def test_a_saved_data_sets_state_that_cannot_be_read_is_named_with_the_remedy(tmp_path):
    (tmp_path / "dataset_info.json").write_text("{}")
    (tmp_path / "state.json").mkdir()
    with pytest.raises(ValueError, match=r"state.json is not as datasets writes it.*Save"):
        sources.arrow(tmp_path)
