"""From any batch, the rest equals an uninterrupted run."""

import io
import itertools
import json
import signal
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pybridge import BridgeError, Loader, ShardingError
from pybridge._loader.arguments import digest
from tests import support
from tests.support import ids

from .test_rows import rows

pytestmark = pytest.mark.filterwarnings("ignore:Resuming replays", "ignore:The last")
examples = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def stored(state):
    saved = io.BytesIO()
    torch.save(json.loads(json.dumps(state)), saved)
    return torch.load(io.BytesIO(saved.getvalue()))


def numbers(count, options=None, **more):
    return Loader("fixtures.Numbers", [count, options or {}], **more)


def state_after(loader, batches):
    with loader:
        list(itertools.islice(loader, batches))
        return stored(loader.state_dict())


@examples
@given(
    lengths=st.lists(st.integers(0, 6), min_size=1, max_size=4),
    seek=st.booleans(),
    prefetch=st.sampled_from([None, 0, 3]),
    stops=st.lists(st.integers(0, 9), min_size=1, max_size=3),
)
@pytest.mark.slow
def test_a_batch_source_resumes_again_and_again(lengths, seek, prefetch, stops):
    options = {"shuffle": 1, **{f"only{shard}": n for shard, n in enumerate(lengths)}}
    options |= {"seek": 1} if seek else {}

    def make(state=None):
        loader = numbers(40, options, workers=len(lengths), prefetch=prefetch, seed=3)
        if state:
            loader.load_state_dict(state)
        return loader

    with make() as loader:
        first, second = ids(loader), ids(loader)
    seen, state = [], None
    for stop in stops:
        with make(state) as loader:
            seen += ids(itertools.islice(loader, min(stop, len(first) - len(seen))))
            state = stored(loader.state_dict())
    with make(state) as loader:
        assert (seen + ids(loader), ids(loader)) == (first, second)


shapes = st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 7))


@examples
@given(size=st.integers(0, 60), before=shapes, after=shapes, stop=st.integers(0, 8))
@pytest.mark.slow
def test_a_row_source_resumes_with_other_ranks_workers_and_batch_size(size, before, after, stop):
    def job(shape, state=None, steps=None):
        world, workers, batch_size = shape
        shares, states = [], []
        for rank in range(world):
            more = {"rank": rank, "world_size": world, "workers": workers, "even": False}
            with rows(size, batch_size, shuffle=True, **more) as loader:
                if state:
                    loader.load_state_dict(state)
                shares.append([b["id"].tolist() for b in itertools.islice(loader, steps)])
                states.append(stored(loader.state_dict()))
        by_step = itertools.zip_longest(*shares, fillvalue=[])
        return [row for step in by_step for batch in step for row in batch], states[0]

    order, finished = job((1, 1, 5))
    head, state = job(before, steps=min(stop, size // (before[0] * before[2])))
    tail, end = job(after, state)
    assert head + tail == order
    assert job(after, end)[0] == job((1, 1, 5), finished)[0]


def test_a_row_source_resumes_at_once():
    with rows(10**10, 10**6, shuffle=True, prefetch=0, rank=0, world_size=1000) as loader:
        iterator = iter(loader)
        next(iterator)
        state = loader.state_dict()
        expected = next(iterator)["id"][:4].tolist()
    assert state["position"] == 10**9
    with rows(10**10, 4, shuffle=True) as loader:
        loader.load_state_dict(state)
        assert next(iter(loader))["id"].tolist() == expected


def test_a_states_epoch_and_position_follow_loops_loads_and_set_epoch():
    def place():
        return loader.state_dict()["epoch"], loader.state_dict()["position"]

    with numbers(3, {"seek": 1}) as loader:
        assert place() == (0, 0)
        list(loader)
        assert place() == (1, 0)
        for _ in loader:
            break
        assert place() == (1, 1)
        state = loader.state_dict()
        loader.load_state_dict(state)
        loader.set_epoch(1)
        assert (place(), ids(loader), ids(loader)) == ((1, 1), [1, 2], [0, 1, 2])
        loader.load_state_dict(state)
        loader.set_epoch(5)
        assert (place(), ids(loader)) == ((5, 0), [0, 1, 2])
    assert place() == (6, 0)


def test_a_replay_is_announced_and_a_seek_is_not(recwarn):
    for options, warnings in ({"seek": 1}, 0), ({}, 1):
        with numbers(5, options) as loader:
            loader.load_state_dict(state_after(numbers(5, options), 2))
            assert ids(loader) == [2, 3, 4]
        assert sum("replays 2 batches" in str(warning.message) for warning in recwarn) == warnings


def test_other_workers_are_refused_only_in_mid_epoch():
    with numbers(6, workers=3) as loader:
        loader.load_state_dict(state_after(numbers(6, workers=2), 1))
        with pytest.raises(ShardingError, match=r"workers=2.*workers=3.*set_epoch\(1\)"):
            list(loader)
        loader.load_state_dict(state_after(numbers(6, workers=2), 99))
        assert ids(loader) == list(range(6))


@pytest.mark.parametrize("taken", [1, 99], ids=["in mid-epoch", "between epochs"])
def test_another_ranks_state_is_refused_where_ranks_may_differ(taken):
    def rank(number):
        return numbers(9, {"seek": 1}, rank=number, world_size=2, even=False)

    with rank(1) as loader:
        loader.load_state_dict(state_after(rank(0), taken))
        with pytest.raises(ShardingError, match=r"state of rank 0.*set_epoch\(1\)"):
            list(loader)
        loader.set_epoch(1)
        assert ids(loader) == [1, 3, 5, 7]


def test_any_damage_is_refused():
    state = state_after(rows(10, 2), 1)
    damaged = [None, [], {}, {**state, "extra": 1}]
    for key in state:
        damaged += [{k: v for k, v in state.items() if k != key}, {**state, key: "x"}]
        damaged += [{**state, key: -1}, {**state, key: torch.ones(2)}]
    with rows(10, 2) as loader:
        for bad in damaged:
            with pytest.raises(BridgeError, match="damaged"):
                loader.load_state_dict(bad)
        with pytest.raises(ValueError, match=r"format 4.*Upgrade"):
            loader.load_state_dict({**state, "format": 4})
        assert ids(loader) == list(range(10))


@pytest.mark.parametrize(
    ("saver", "reader", "message"),
    [
        (lambda: rows(10, 2), lambda: rows(11, 2), "another data set.*10 rows.*11 rows"),
        (lambda: rows(10, 2), lambda: numbers(10), "another data set"),
        (lambda: numbers(10), lambda: numbers(11), "other args.*another data set"),
        (lambda: rows(10, 2), lambda: rows(10, 2, seed=1), "seed=0"),
        (lambda: rows(10, 2), lambda: rows(10, 2, shuffle=True), "shuffle=False"),
    ],
)
def test_state_from_other_data_is_refused(saver, reader, message):
    with reader() as loader, pytest.raises(ValueError, match=message):
        loader.load_state_dict(state_after(saver(), 1))
    with reader() as loader, reader() as twin:
        loader.set_epoch(0)
        with pytest.raises(ValueError, match=r"call set_epoch\(1\)"):
            loader.load_state_dict(state_after(saver(), 1))
        for one in loader, twin:
            one.set_epoch(1)
        loader.load_state_dict(state_after(saver(), 1))
        assert ids(loader) == ids(twin) != []


def test_other_args_of_a_row_source_are_refused_in_mid_epoch_and_warn_after_it():
    def careless(skipped):
        return Loader("fixtures.Careless$Rows", [skipped], batch_size=4)

    with careless(-2) as loader:
        with pytest.raises(ValueError, match="other args.*another data set"):
            loader.load_state_dict(state_after(careless(-1), 1))
        loader.load_state_dict({**state_after(careless(-1), 1), "args": "any"})
        assert ids(loader) == [4, 5, 6, 7, 8, 9]
        with pytest.warns(UserWarning, match="other args.*epoch 1 of its own"):
            loader.load_state_dict(state_after(careless(-1), 99))
        assert ids(loader) == list(range(10))


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("width", [4, 50_000])
def test_the_replay_of_a_sources_own_batches_is_checked(workers, width):
    def make(**options):
        return numbers(12, {"width": width, **options}, workers=workers)

    state = {**state_after(make(), 5), "args": "any"}
    with make() as same, make(shuffle=1) as other:
        same.load_state_dict(state)
        assert ids(itertools.islice(same, 2)) == [5, 6]
        same.load_state_dict(same.state_dict())
        assert ids(same) == list(range(7, 12))
        other.load_state_dict(state)
        with pytest.raises(ShardingError, match="first 5 batches are not the ones"):
            list(other)
        other.load_state_dict({**state, "order": "any"})
        assert len(ids(other)) == 7


def test_other_args_can_be_allowed_but_not_data_that_ends_too_soon():
    state = {**state_after(numbers(10), 5), "args": "any"}
    with numbers(7) as longer, numbers(4) as shorter:
        longer.load_state_dict(state)
        shorter.load_state_dict(state)
        assert ids(longer) == [5, 6]
        with pytest.raises(ValueError, match="after 5 batches.*only 4"):
            list(shorter)


def test_a_secret_leaves_no_trace_in_the_state():
    def secret_args(word):
        return [f"jdbc:x://me:{word}@host/db?password={word}&a=1", {"Password": word, "user": "me"}]

    assert digest(secret_args("one")) == digest(secret_args("two")) != digest(["jdbc:x://other"])


@pytest.mark.parametrize("saved", json.loads(Path(__file__).with_name("format1.json").read_text()))
def test_format_1_opens_for_good(saved):
    with Loader(saved["source"], saved["args"], **saved["settings"]) as loader:
        loader.load_state_dict(saved["state"])
        assert [ids(loader), ids(loader)] == [saved["rest"], saved["next_epoch"]]


@pytest.mark.parametrize(
    ("saved", "other"),
    [({"tokenizer": 1}, {"tokenizer": 2}), ({"passenger_count": 3}, {"passenger_count": 1})],
)
def test_args_that_only_look_like_secrets_are_compared(saved, other):
    state = state_after(numbers(10, saved), 2)
    assert state["format"] == 3
    with numbers(10, other) as loader, pytest.raises(ValueError, match="other args"):
        loader.load_state_dict(state)


def test_a_state_loads_under_another_password():
    with numbers(4, {"password": 2}) as loader:
        loader.load_state_dict(state_after(numbers(4, {"password": 1}), 2))
        assert ids(loader) == [2, 3]


def test_going_back_from_a_loaded_state_is_refused():
    with numbers(3) as loader:
        loader.set_epoch(2)
        loader.load_state_dict(loader.state_dict())
        with pytest.raises(ValueError, match=r"set_epoch\(0\) would discard .* epoch 2"):
            loader.set_epoch(0)
        assert [int(batch["epoch"]) for batch in loader] == [2, 2, 2]
        loader.set_epoch(0)
        assert [int(batch["epoch"]) for batch in loader] == [0, 0, 0]


@pytest.mark.slow
def test_a_killed_job_goes_on_from_its_checkpoint(tmp_path):
    script = """
        import torch
        loader = fixture("Numbers", 20, {"shuffle": 1, "seek": 1}, workers=3)
        seen = []
        if os.path.exists("checkpoint"):
            state, seen = torch.load("checkpoint")
            loader.load_state_dict(state)
        for epoch in range(loader.state_dict()["epoch"], 3):
            for batch in loader:
                seen.append(int(batch["id"]))
                if len(seen) % 5 == 0:
                    torch.save([loader.state_dict(), seen], "checkpoint")
                if len(seen) == int(os.environ["KILL_AT"]):
                    os.kill(os.getpid(), signal.SIGKILL)
        print(seen)
    """
    support.run_script(tmp_path, script, KILL_AT=27, status=-signal.SIGKILL)
    result = support.run_script(tmp_path, script, KILL_AT=0)
    with numbers(20, {"shuffle": 1}, workers=3) as loader:
        assert json.loads(result.stdout) == ids(loader) + ids(loader) + ids(loader)
