"""After os.chdir, a relative path means in Java what it means in Python."""

import pickle
import sqlite3
from contextlib import closing

import jpype
import pytest

import pybridge
from tests import support
from tests.jdbc.test_jdbc_source import SOURCE, query


@pytest.fixture
def folders(tmp_path):
    made = [tmp_path / "one", tmp_path / "two %41#"]
    for folder in made:
        folder.mkdir()
    return made


def make_sqlite(folder, number):
    with closing(sqlite3.connect(folder / "d.db")) as db:
        db.execute(f"CREATE TABLE t AS SELECT {number} AS id")


@pytest.mark.parametrize(
    ("db", "path"),
    [
        ("sqlite", "d.db"),
        ("sqlite", "file:d.db?mode=ro"),
        ("duckdb", "d.db"),
        ("h2", "./d"),
        ("h2", "file:./d;IFEXISTS=TRUE"),
    ],
)
def test_a_database_is_in_the_folder_where_its_loader_was_made(db, path, folders, monkeypatch):
    loaders = []
    for number, folder in enumerate(folders):
        monkeypatch.chdir(folder)
        loaders.append(query(db, 'SELECT "id" FROM t', url=f"jdbc:{db}:{path}"))
        if db == "sqlite":
            make_sqlite(folder, number)
            continue
        pybridge.start(support.deps(db))
        name, file = ("org.h2.Driver", "d") if db == "h2" else ("org.duckdb.DuckDBDriver", "d.db")
        url, properties = f"jdbc:{db}:{folder / file}", jpype.JClass("java.util.Properties")()
        with jpype.JClass(name)().connect(url, properties) as connection:
            connection.createStatement().execute(f'CREATE TABLE t AS SELECT {number} AS "id"')
    with loaders[0] as first, loaders[1] as second:
        assert [support.ids(first), support.ids(second)] == [[0], [1]]
        monkeypatch.chdir(support.ROOT)
        assert [support.ids(first), support.ids(second)] == [[0], [1]]


def test_a_live_source_and_an_unpickled_one_use_the_current_folder(folders, monkeypatch):
    pybridge.start(support.deps("sqlite"))
    args = ["jdbc:sqlite:d.db", "SELECT id FROM t", 1]
    pickled = pickle.dumps(pybridge.Loader(SOURCE, args))
    make_sqlite(folders[0], 7)
    monkeypatch.chdir(folders[0])
    with pybridge.Loader(jpype.JClass(SOURCE)(*args)) as live, pickle.loads(pickled) as copy:
        assert support.ids(live) == support.ids(copy) == [7]


@pytest.mark.parametrize(
    "url", ["sqlite::memory:", "sqlite:file:a?mode=memory", "duckdb:memory:a", "h2:mem:a"]
)
def test_a_database_in_memory_makes_no_file(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with query(url.split(":")[0], 'SELECT 1 AS "id"', url=f"jdbc:{url}") as loader:
        assert support.ids(loader) == [1]
    assert not list(tmp_path.iterdir())


def test_a_folder_that_no_url_can_hold_is_named(tmp_path, monkeypatch):
    (tmp_path / "a;b").mkdir()
    monkeypatch.chdir(tmp_path / "a;b")
    with pytest.raises(pybridge.BridgeError, match="a;b.*absolute path"):
        list(query("h2", "SELECT 1", url="jdbc:h2:./d"))


def test_a_relative_path_arg_starts_where_its_loader_was_made(folders, tmp_path, monkeypatch):
    source = support.write_source(
        tmp_path,
        "Where",
        'batch.putStrings("found", found);',
        """List<String> found;
        Where(java.nio.file.Path path, List<java.io.File> files, String text) {
          found = List.of(path.toAbsolutePath().toString(), files.get(0).getAbsolutePath(), text);
        }""",
    )
    monkeypatch.chdir(folders[0])
    with pybridge.Loader(source, ["a", ["b"], "c"]) as loader:
        monkeypatch.chdir(folders[1])
        assert next(iter(loader))["found"] == [str(folders[0] / "a"), str(folders[0] / "b"), "c"]
