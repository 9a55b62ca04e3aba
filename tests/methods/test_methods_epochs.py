"""A method costs no guarantee: of sharing out, the shuffle, len() or the resume."""

import time
from itertools import islice

import jpype
import pytest

from pybridge import sources
from tests.support import eventually, ids

from .methods_support import COUNTED, KINDS, ROWS, columns_of, loader_of, method, numbered, read


@pytest.fixture
def calls():
    """Returns how often ``of`` and ``even`` have been called since the last time."""
    counter = jpype.JClass("fixtures.Methods").CALLS
    counter.set(0)
    return lambda: counter.getAndSet(0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_map_keeps_the_batches_of_its_source(kind, tmp_path):
    source = numbered(kind, tmp_path)
    options = {"shuffle": True, "workers": 2, "rank": 1, "world_size": 2, "check": True}
    options |= {"even": kind in COUNTED, "fields": ["id"]}
    with (
        loader_of(source, **options) as plain,
        loader_of(source.map(method("of")), **options) as own,
    ):
        assert [batch["id"].tolist() for batch in own] == [batch["id"].tolist() for batch in plain]
        if kind in COUNTED:
            assert len(own) == len(plain) == 16


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_and_workers_filter_each_row_once(kind, tmp_path, calls):
    source = numbered(kind, tmp_path).filter(method("even"))
    options = {"shuffle": True, "workers": 2, "world_size": 2, "even": False}
    ranks = [read(source, rank=rank, **options)["id"] for rank in range(2)]
    assert sorted(ranks[0] + ranks[1]) == list(range(0, ROWS, 2))
    assert all(len(own) > ROWS / 5 and own != sorted(own) for own in ranks)
    assert calls() == ROWS


@pytest.mark.parametrize("kind", ["arrow", "rows"])
def test_a_filter_of_data_that_is_read_by_row_is_shuffled_whole(kind, tmp_path):
    source = numbered(kind, tmp_path)
    with loader_of(source, shuffle=True) as all_rows:
        order = [ids(all_rows), ids(all_rows)]
    with loader_of(source.filter(method("even")), shuffle=True, shuffle_buffer=32) as kept:
        assert [ids(kept), ids(kept)] == [[n for n in epoch if n % 2 == 0] for epoch in order]
        with pytest.raises(TypeError):
            len(kept)


@pytest.mark.parametrize("kind", ["arrow", "parquet"])
def test_drop_last_drops_after_the_filter(kind, tmp_path):
    source = numbered(kind, tmp_path).filter(method("atLeast"), [ROWS - 70])
    assert read(source, drop_last=True)["id"] == list(range(ROWS - 70, ROWS - 6))


@pytest.mark.filterwarnings("ignore:Resuming replays")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("filters", [False, True])
def test_a_resume_goes_on_with_the_same_batches_and_numbers(kind, filters, tmp_path):
    source = numbered(kind, tmp_path)
    source = (source.filter(method("even")) if filters else source).map(method("draw"))
    with loader_of(source, shuffle=True, workers=2) as loader:
        batches = iter(loader)
        columns_of(islice(batches, 7))
        state = loader.state_dict()
        rest = columns_of(batches)
    with loader_of(source, shuffle=True, workers=2) as loader:
        loader.load_state_dict(state)
        assert columns_of(loader) == rest


@pytest.mark.parametrize("kind", [*COUNTED, "batches"])
def test_a_resume_seeks_past_a_map(kind, tmp_path, calls):
    source = numbered(kind, tmp_path).map(method("of"))
    size = None if kind == "batches" else 50
    with loader_of(source, size, prefetch=0) as loader:
        ids(islice(loader, 18))
        state = loader.state_dict()
    calls()
    with loader_of(source, size) as loader:
        loader.load_state_dict(state)
        assert ids(loader) == list(range(900, ROWS))
    assert calls() == 100


def draws(source, epoch=0, ranks=1, name="draw", **options):
    found = {}
    for rank in range(ranks):
        with loader_of(source, rank=rank, world_size=ranks, even=False, **options) as loader:
            loader.set_epoch(epoch)
            columns = columns_of(loader)
        found |= zip(columns["id"], columns[name], strict=True)
    return found


@pytest.mark.parametrize("kind", [*COUNTED, "sql"])
def test_random_numbers_follow_the_row(kind, tmp_path):
    plain = numbered(kind, tmp_path)
    source = plain.map(method("draw"))
    first = draws(source)
    assert len(set(first.values())) == ROWS
    assert draws(source, ranks=2, workers=3, shuffle=True, batch_size=7) == first
    for other in (
        draws(source, epoch=1),
        draws(source, seed=1),
        draws(source.map(method("drawAgain")), name="sum"),
    ):
        assert not set(other.values()) & set(first.values())
    if kind != "sql":
        assert draws(source.slice(333, 700)) == {n: first[n] for n in range(333, 700)}
    few, many = (plain.filter(method("atLeast"), [n]).map(method("draw")) for n in (777, 0))
    assert draws(few, workers=2).items() < draws(many).items()


def test_the_batches_of_shards_get_different_numbers(tmp_path):
    source = numbered("batches", tmp_path).map(method("draw"))
    assert len(set(draws(source, ranks=2, workers=2).values())) == ROWS


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Batches", {"batch_size": None}),
        ("Batches", {"shuffle": True}),
        ("Rows", {"shuffle": True}),
    ],
)
def test_an_epoch_in_which_no_more_rows_are_kept_can_be_left(kind, options, calls):
    def is_idle():
        calls()
        time.sleep(0.1)
        return calls() == 0

    endless = sources.java(f"fixtures.Methods${kind}", [2**40])
    for source in endless.filter(method("never")), endless.map(method("empty")):
        chain = source.map(method("negate"))
        with loader_of(chain, memory_limit=2**20, timeout=0.05, **options) as loader:
            with pytest.raises(TimeoutError):
                next(batches := iter(loader))
            eventually(lambda: calls() > 100)
            del batches
            eventually(is_idle)
