import json
import pickle
from dataclasses import replace
from itertools import islice

import jpype
import pytest

from pybridge import Field, Loader, ShardingError
from pybridge._loader import saved_state

SHUFFLES = [{}, {"shuffle": True, "shuffle_buffer": 11}, {"shuffle": True}]


def slices(count=61, **settings):
    return Loader("fixtures.Slices", [count, 9, {"vary": 1}], **{"batch_size": 4} | settings)


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def state_after(loader, batches):
    with loader:
        assert len(ids(islice(loader, batches))) == batches
        return json.loads(json.dumps(loader.state_dict()))


def resumed(loader, state):
    with loader:
        loader.load_state_dict(state)
        return ids(loader)


def swap_two_rows():
    jpype.JClass("fixtures.Events").LOG.add("swap")


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("shuffle", SHUFFLES)
@pytest.mark.slow
def test_a_replay_goes_on_exactly(shuffle, workers, drop_last):
    options = {"workers": workers, "drop_last": drop_last, **shuffle}
    with slices(**options) as loader:
        whole = ids(loader)
    for count in range(len(whole) + 1):
        assert resumed(slices(**options), state_after(slices(**options), count)) == whole[count:]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_seek_goes_on_exactly(shuffle, drop_last):
    columns = {"id": ["INT64", *range(46)], "r": ["INT8[]", *([1] * (n % 3) for n in range(46))]}

    def loader():
        return Loader(
            "fixtures.Columns", [columns, 5], batch_size=4, drop_last=drop_last, **shuffle
        )

    with loader() as unbroken:
        whole = ids(unbroken)
    for count in range(len(whole) + 1):
        assert resumed(loader(), state_after(loader(), count)) == whole[count:]


def test_a_seek_reads_only_from_its_window(events):
    def loader():
        columns = {"id": ["INT64", *range(1000)]}
        return Loader(
            "fixtures.Columns", [columns, 50], batch_size=10, shuffle=True, shuffle_buffer=100
        )

    state = state_after(loader(), 93)
    before = len(events())
    assert len(resumed(loader(), state)) == 7
    assert events()[before:] == ["read 900", "read 950"]


def test_a_seek_sizes_the_default_window_as_before(events):
    """Each row is padded to 64 KiB, so a window has 2,047."""

    def loader():
        columns = {"id": ["INT64", *range(4500)], "r": ["INT8[]", *[[]] * 4500]}
        fields = {"id": "id", "r": Field("r", shape=2**16, pad=0)}
        return Loader(
            "fixtures.Columns", [columns, 100], batch_size=100, shuffle=True, fields=fields
        )

    with loader() as unbroken:
        batches = iter(unbroken)
        ids(islice(batches, 42))
        state, rest = unbroken.state_dict(), ids(batches)
    before = len(events())
    assert resumed(loader(), state) == rest
    assert "read 4094" in events()[before:]
    assert "read 2000" not in events()[before:]


def test_a_seek_needs_no_more_memory_than_the_unbroken_run():
    """Each row is 64 KiB of text: 128 MiB a window, and 64 MiB in the rows that size it."""

    def loader():
        columns = {"id": ["INT64", *range(4000)], "t": ["TEXT", *[None] * 4000]}
        fields = {"id": "id", "t": Field("t", fill="x" * 2**15)}
        options = {"batch_size": 50, "shuffle": True, "memory_limit": "160MiB", "prefetch": 0}
        return Loader("fixtures.Columns", [columns, 100], fields=fields, **options)

    with loader() as unbroken:
        batches = iter(unbroken)
        ids(islice(batches, 42))
        state, following = unbroken.state_dict(), ids(islice(batches, 1))
    with loader() as second:
        second.load_state_dict(state)
        assert ids(islice(second, 1)) == following


def test_a_resumed_run_can_be_saved_and_resumed_again():
    with slices(workers=2, **SHUFFLES[1]) as loader:
        whole = ids(loader)
    state = state_after(slices(workers=2, **SHUFFLES[1]), 3)
    second = slices(workers=2, **SHUFFLES[1])
    second.load_state_dict(state)
    assert second.state_dict() == state
    state = state_after(second, 4)
    assert state == state_after(slices(workers=2, **SHUFFLES[1]), 7)
    assert resumed(slices(workers=2, **SHUFFLES[1]), state) == whole[7:]


@pytest.mark.parametrize("settings", [{}, {"workers": 2}, {"batch_size": None, "fields": ["id"]}])
def test_a_replay_notices_one_row_out_of_place(settings):
    state = state_after(slices(**settings), 6)
    swap_two_rows()
    with pytest.raises(ShardingError, match="first 6 batches are not the ones"):
        resumed(slices(**settings), state)
    assert resumed(slices(**settings), state | {"order": "any"})


def test_a_pickled_loader_notices_rows_in_another_order():
    with slices(fields={"id": "id", "t": Field("tokens", pad=0)}) as loader:
        batches = iter(loader)
        ids(islice(batches, 3))
        pickled, rest = pickle.dumps(loader), ids(batches)
    with pickle.loads(pickled) as copy:
        assert ids(copy) == rest
    swap_two_rows()
    with pickle.loads(pickled) as copy, pytest.raises(ValueError, match="another order"):
        ids(copy)


@pytest.mark.filterwarnings("ignore:Rank 1 resumes from the state of rank 0")
def test_only_the_rank_that_saved_checks_the_order():
    ranks = {"world_size": 2, "even": False}
    with slices(rank=1, **ranks) as loader:
        whole = ids(loader)
    _, identity, place = saved_state.parse(state_after(slices(rank=0, **ranks), 2))
    assert place.order.startswith("0:")
    as_if_even = saved_state.save(identity, replace(place, rank=None), None)
    assert resumed(slices(rank=1, **ranks), as_if_even) == whole[2:]


def test_fields_alone_leave_a_sources_own_skip_in_use(events):
    def loader():
        return Loader("fixtures.Numbers", [5, {"seek": 1, "log": 1}], fields=["id"])

    state = state_after(loader(), 3)
    before = len(events())
    assert resumed(loader(), state) == [3, 4]
    assert "fill 0" not in events()[before:]


@pytest.mark.parametrize(
    ("change", "match"),
    [
        ({"batch_size": 5}, "batch_size=4, not 5"),
        ({"drop_last": True}, "drop_last=False, not True"),
        ({"shuffle_buffer": 12}, "shuffle_buffer=11, not 12"),
        ({"fields": ["id"]}, "other fields"),
    ],
)
def test_a_state_covers_the_new_arguments(change, match):
    with pytest.raises(ValueError, match=match):
        resumed(slices(**SHUFFLES[1] | change), state_after(slices(**SHUFFLES[1]), 2))
    with slices(**SHUFFLES[1]) as loader:
        ids(loader)
        between_epochs = loader.state_dict()
    assert resumed(slices(**SHUFFLES[1] | change), between_epochs)


def test_a_state_with_the_stage_does_not_fit_a_loader_without():
    with pytest.raises(ValueError, match="batch_size=4, not None"):
        resumed(slices(batch_size=None), state_after(slices(), 2))
    with pytest.raises(ValueError, match="batch_size=None, not 4"):
        resumed(slices(), state_after(slices(batch_size=None), 2))


def test_a_damaged_order_is_refused():
    state = state_after(slices(), 2)
    for damaged in state["checksum"][:-1], state["checksum"].split("/")[0]:
        with pytest.raises(ValueError, match="damaged"):
            resumed(slices(), state | {"checksum": damaged})
