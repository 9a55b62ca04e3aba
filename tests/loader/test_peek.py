"""``Loader.peek()`` gives the first batch of a new iterator, and changes nothing."""

import jpype
import pytest

import pybridge
from pybridge import Loader, sources
from tests.parquet.parquet_support import write_ids
from tests.support import ids

pytestmark = pytest.mark.filterwarnings("ignore:Resuming replays")

ROWS = {"batch_size": 4, "shuffle": True, "fields": ["id"]}


@pytest.fixture(params=["rows", "table", "filtered", "stream", "batches"])
def make(request, tmp_path):
    table = write_ids(tmp_path, [20, 17])
    source, options = {
        "rows": (sources.java("fixtures.Rows", [37]), ROWS),
        "table": (table, ROWS),
        "filtered": (table.filter("fixtures.Steps::multipleOf", [2]), ROWS),
        "stream": (sources.java("fixtures.Streams::own", [37]), ROWS),
        "batches": (sources.java("fixtures.Numbers", [9, {"shuffle": 1}]), {}),
    }[request.param]
    return lambda **more: Loader(source, workers=2, seed=3, **options, **more)


def each(batches):
    return [ids([batch]) for batch in batches]


def test_a_peek_gives_the_next_epochs_first_batch_and_changes_nothing(make):
    with make() as plain:
        first, second = each(plain), each(plain)
    with make() as loader:
        state = loader.state_dict()
        assert each([loader.peek(), loader.peek()]) == [first[0]] * 2
        assert (loader.state_dict(), loader.stats().batches) == (state, 0)
        epoch = iter(loader)
        seen = each([next(epoch)])
        state = loader.state_dict()
        assert ids([loader.peek()]) == second[0]
        assert loader.state_dict() == state
        assert seen + each(epoch) == first
        assert ids([loader.peek()]) == second[0]
        assert each(loader) == second
        loader.set_epoch(0)
        kept = loader.peek()
    assert ids([kept]) == first[0]
    with pytest.raises(pybridge.ClosedError):
        loader.peek()


def test_a_peek_after_a_loaded_state_gives_the_next_batch_and_keeps_the_state(make):
    with make() as loader:
        epoch = iter(loader)
        each([next(epoch), next(epoch)])
        state, rest = loader.state_dict(), each(epoch)
    with make() as loader:
        loader.load_state_dict(state)
        assert ids([loader.peek()]) == rest[0]
        assert loader.state_dict() == state
        assert each(loader) == rest


def test_a_peek_gives_this_ranks_batch_and_warns_of_nothing(make):
    with make(rank=1, world_size=2) as loader, make(rank=1, world_size=2, even=False) as twin:
        assert ids([loader.peek()]) == ids([next(iter(twin))])


def test_a_peeked_batch_arrives_on_the_device():
    with Loader("fixtures.Rows", [5], batch_size=2, device="meta") as loader:
        assert loader.peek()["id"].is_meta


def test_a_peek_does_not_advance_the_loaders_own_step_objects(tmp_path):
    source = write_ids(tmp_path, [6]).map("fixtures.Steps::numbered")
    with Loader(source, batch_size=6, fields={"id": "scaled"}) as loader:
        assert ids([loader.peek()]) == ids(loader) == list(range(6))


def test_a_peek_closes_the_source_that_it_constructs(events):
    with Loader("fixtures.Numbers", [9, {"log": 1}], workers=3) as loader:
        loader.peek()
        assert events().count("construct") == events().count("close source") == 1


def test_a_peek_raises_on_no_batch_or_a_failure_and_keeps_the_epoch():
    with Loader("fixtures.Numbers", [0]) as empty, pytest.raises(ValueError, match="no batch"):
        empty.peek()
    with Loader("fixtures.Numbers", [3, {"failAt": 0}]) as loader:
        with pytest.raises(pybridge.JavaError, match="bad record 0"):
            loader.peek()
        assert loader.state_dict()["epoch"] == 0


def test_a_class_of_one_pass_is_made_again_after_a_peek():
    with Loader("fixtures.Streams::iterator", [5], batch_size=2) as loader:
        assert (ids([loader.peek()]), ids(loader)) == ([0, 1], [0, 1, 2, 3, 4])


@pytest.mark.parametrize("method", ["iterator", "stream"])
def test_a_peek_at_a_live_source_of_one_pass_is_refused_and_loses_nothing(method):
    live = getattr(jpype.JClass("fixtures.Streams"), method)(5)
    with Loader(live, batch_size=2) as loader:
        with pytest.raises(ValueError, match=r"gives one pass, so peek\(\) would use up rows"):
            loader.peek()
        assert ids(loader) == [0, 1, 2, 3, 4]


def test_a_peek_is_refused_for_an_iterator_in_args_and_loses_nothing(tmp_path):
    code = tmp_path / "Relay.java"
    code.write_text(
        """import java.util.Iterator;
        class Relay { static Iterator<Object> read(Iterator<Object> rows) { return rows; } }"""
    )
    rows = jpype.JClass("fixtures.Streams").iterator(3)
    with Loader(f"{code}::read", [rows], batch_size=2) as loader:
        with pytest.raises(ValueError, match="gives one pass"):
            loader.peek()
        assert ids(loader) == [0, 1, 2]


@pytest.mark.parametrize("where", ["source", "args"])
def test_live_objects_are_never_read_by_two_threads(where, tmp_path):
    source = sources.java(jpype.JClass("fixtures.Rows")(6))
    if where == "args":
        seen = jpype.JClass("java.util.BitSet")()
        source = write_ids(tmp_path, [6]).filter("fixtures.Steps::notes", [seen])
    with Loader(source, batch_size=2, fields=["id"]) as loader:
        assert ids([loader.peek()]) == [0, 1]
        epoch = iter(loader)
        assert ids([next(epoch)]) == [0, 1]
        with pytest.raises(ValueError, match="Peek before or after the epoch"):
            loader.peek()
        assert ids(epoch) == [2, 3, 4, 5]
        assert (ids([loader.peek()]), loader.state_dict()["epoch"]) == ([0, 1], 1)


def test_a_peek_runs_the_loaders_classes_after_their_file_has_changed(tmp_path):
    code = tmp_path / "Tens.java"
    text = "class Tens { record Row(long id) {} static Row of(Row r) { return new Row(%d); } }"
    code.write_text(text % 10)
    source = sources.java("fixtures.Rows", [1]).map(f"{code}::of")
    with Loader(source, batch_size=1, fields=["id"]) as loader:
        assert ids([loader.peek()]) == [10]
        code.write_text(text % 20)
        assert ids([loader.peek()]) == ids(loader) == [10]
