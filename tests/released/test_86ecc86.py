"""What release 86ecc86 compiled, pickled and saved still gives the batches that it gave then."""

import json
import sys

import pytest
import torch

import pybridge
from tests import support

from . import record
from .record import HERE, PLACEHOLDER, plain

#: Named for the version of that commit, as the paths in its pickles are.
FOLDER = HERE / "0.1.0"
JAR = FOLDER / "released.jar"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:Resuming replays")
each_kind = pytest.mark.parametrize("kind", EXPECTED)


@pytest.fixture(scope="module", autouse=True)
def _classes(_jvm):
    pybridge.start([JAR, support.deps("h2")])


def loaders():
    """For each kind, what makes a fresh loader like the one that was recorded."""
    sql = 'SELECT X AS "id" FROM SYSTEM_RANGE(0, 6)'
    args = [PLACEHOLDER / "a", {"more": 2}, b"\0"]
    shuffled = {"batch_size": 3, "shuffle": True, "seed": 7}
    return {
        "source": lambda: pybridge.Loader("Released", [5], workers=2, memory_limit="1MiB"),
        "iterator": lambda: pybridge.Loader("Released$Once", [[4, 1, 2], 9], prefetch=0),
        "rows": lambda: pybridge.Loader("Released$Rows", [10], timeout=60, **shuffled),
        "rank": lambda: pybridge.Loader("Released", [7], rank=1, world_size=2, even=False),
        "jdbc": lambda: pybridge.Loader("org.pybridge.JdbcSource", ["jdbc:h2:mem:", sql, 3]),
        "file": lambda: pybridge.Loader(HERE / "Released.java", [3], device="cpu"),
        "paths": lambda: pybridge.Loader("Released", args, classpath=JAR),
    }


def load(name):
    return record.load(FOLDER / f"{name}.pickle")


def two_epochs(loader):
    return record.two_epochs(loader, plain)


def after_one_batch(kind):
    first, second = EXPECTED[kind]["epochs"]
    assert len(first) > 1
    return [first[1:], second]


@each_kind
def test_a_released_pickled_loader_gives_the_same_epochs(kind):
    assert two_epochs(load(f"{kind}-fresh")) == EXPECTED[kind]["epochs"]


@each_kind
def test_a_released_loader_pickled_in_mid_epoch_goes_on(kind):
    loader = load(f"{kind}-started")
    assert repr(loader).startswith("Loader(")
    assert two_epochs(loader) == after_one_batch(kind)


@each_kind
def test_a_released_state_resumes_where_it_was_saved(kind):
    loader = loaders()[kind]()
    loader.load_state_dict(EXPECTED[kind]["state"])
    assert two_epochs(loader) == after_one_batch(kind)


def test_an_old_pickle_has_every_attribute_of_a_new_loader():
    old, new = load("source-fresh"), loaders()["source"]()
    for before, now in (old._settings, new._settings), (old._source, new._source):
        assert {name: getattr(before, name) for name in vars(now)} == vars(now)
    assert repr(old) == repr(new)


def test_a_setting_that_is_added_later_gets_its_default(monkeypatch):
    monkeypatch.setitem(pybridge.Loader.__init__.__kwdefaults__, "new", 5)
    assert load("source-fresh")._settings.new == 5


@pytest.mark.parametrize("weights_only", [True, False])
def test_a_released_saved_batch_loads_with_its_values(weights_only):
    saved = torch.load(FOLDER / "batch.pt", weights_only=weights_only)
    expected = EXPECTED["rows"]["epochs"][0][0]
    assert (plain(saved["batch"]), plain(saved["rows"])) == (expected, expected["rows"])


def test_released_errors_statistics_and_functions_unpickle():
    others = load("others")
    assert isinstance(others["error"], pybridge.BridgeError)
    assert isinstance(others["error"], ValueError)
    assert (others["java"].java_class, others["java"].java_trace) == ("a.Class", "trace")
    assert others["stats"].batches >= 1
    assert type(others["memory"]) is type(pybridge.memory_stats())
    assert len(others["names"]) == 14
    assert all(value is getattr(pybridge, name) for name, value in others["names"].items())


def test_an_old_name_unpickles_in_a_process_that_has_not_imported_pybridge():
    """The old module is then the first of the package that pickle asks for."""
    script = r"import pickle; print(pickle.loads(b'cpybridge._stats\nMemoryStats\n.')())"
    assert support.run([sys.executable, "-c", script]).stdout.startswith("MemoryStats(in_use=0")
