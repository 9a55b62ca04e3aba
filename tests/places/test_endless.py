"""A ``SplitSource`` that grows, and one that never ends."""

import contextlib
import pickle
import random
import time

import jpype
import pytest

from pybridge import Loader, MemoryLimitError, Mix, ShardingError, sources

from .ranks import KEEP, await_lull, ids_of, read, read_all

ENDLESS, FINITE = (sources.java("fixtures.Topic", [endless]) for endless in (True, False))
SHUFFLED = {"shuffle": True, "shuffle_buffer": 70}
each_order = pytest.mark.parametrize("order", [{}, SHUFFLED], ids=["in order", "shuffled"])


@pytest.fixture
def append():
    topic = jpype.JClass("fixtures.Topic")
    topic.reset()
    return lambda partition, rows: [int(one) for one in topic.append(partition, rows)]


def rows_until(batches, count):
    found = []
    while len(found) < count:
        found += next(batches)["id"].tolist()
    return found


def patiently(batches):
    """For a loader whose timeout is too short to rely on."""
    deadline = time.monotonic() + 60
    while True:
        with contextlib.suppress(TimeoutError):
            yield next(batches)
        assert time.monotonic() < deadline


@each_order
@pytest.mark.parametrize("prefetch", [None, 0])
def test_a_quiet_split_or_worker_holds_up_no_other(append, order, prefetch):
    ids = append(0, 7000) + append(1, 0) + append(2, 7000) + append(3, 0) + append(4, 0)
    settings = {"batch_size": 10, "workers": 4, "prefetch": prefetch, "timeout": 60}
    with Loader(ENDLESS, **settings, **order) as loader:
        batches = iter(loader)
        assert sorted(rows_until(batches, len(ids))) == ids
        late = append(3, 70)
        assert sorted(rows_until(batches, 70)) == late


@each_order
def test_after_a_quiet_second_a_worker_gives_what_it_has(append, order):
    ids = append(0, 25)
    with Loader(ENDLESS, batch_size=10, timeout=60, **order) as loader:
        batches = iter(loader)
        found = [next(batches)["id"].tolist() for _ in range(3)]
    assert [len(batch) for batch in found] == [10, 10, 5]
    assert sorted(one for batch in found for one in batch) == ids


def test_drop_last_keeps_a_short_batch_until_it_is_full_and_a_timeout_names_the_splits(append):
    ids = append(0, 4) + append(1, 0)
    with Loader(ENDLESS, batch_size=10, drop_last=True, timeout=1.5) as loader:
        batches = iter(loader)
        await_lull(batches, "p0", "p1")
        ids += append(1, 6)
        assert next(patiently(batches))["id"].tolist() == ids


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_resumes_on_any_ranks_neither_repeat_nor_lose_a_row(append, seed):
    draw = random.Random(seed)
    order = (SHUFFLED if seed else {}) | {"even": False, "timeout": 60}
    source = ENDLESS.filter(KEEP) if seed == 1 else ENDLESS
    ids, seen, states = [], [], None
    for leg in range(4):
        for partition in range(3 + leg):
            ids += append(partition, draw.randint(200, 300))
        shape = {"workers": draw.randint(1, 3), "batch_size": draw.choice([3, 16])}
        batches, states = read_all(source, draw.randint(1, 3), states, 4, **order, **shape)
        seen += ids_of(*batches)
    ids = [one for one in ids if seed != 1 or (one % 3 and one // 100 % 5 != 2)]
    with Loader(source, batch_size=50, **order) as loader:
        loader.load_state_dict(states)
        seen += rows_until(iter(loader), len(ids) - len(seen))
    assert sorted(seen) == sorted(ids)


def test_a_window_whose_rows_came_in_bursts_is_filled_again_as_it_was(append):
    append(0, 0), append(1, 0), append(2, 0)
    for burst in range(8):
        jpype.JClass("fixtures.Topic").appendAfterLull(-burst % 3, 9)
    with Loader(ENDLESS, batch_size=10, timeout=60, **SHUFFLED) as loader:
        batches = iter(loader)
        first = next(batches)["id"].tolist()
        state = loader.state_dict()
        append(0, 100)
        rest = rows_until(batches, 40)
    assert len(first) == 10
    assert ids_of(read(ENDLESS, state, 4, batch_size=10, **SHUFFLED)[0]) == rest


def test_a_window_whose_rows_have_changed_since_the_state_is_an_error(append):
    append(0, 5000)
    _, state = read(ENDLESS, steps=305, batch_size=10, **SHUFFLED)
    jpype.JClass("fixtures.Topic").shift = 1
    with pytest.raises(ShardingError, match="not the ones that came before"):
        read(ENDLESS, state, 1, batch_size=10, **SHUFFLED)


@each_order
@pytest.mark.slow
def test_a_resume_needs_no_row_that_has_been_given(append, order):
    append(0, 25)
    _, state = read(ENDLESS, steps=3, batch_size=10, **order)
    jpype.JClass("fixtures.Topic").shift = 1000
    late = append(0, 10)
    batches, _ = read(ENDLESS, state, 1, batch_size=10, **order)
    assert sorted(ids_of(batches)) == [one + 1000 for one in late]


@pytest.mark.slow
def test_a_rank_that_has_had_no_batch_keeps_its_splits_when_more_come(append):
    ids, states, seen = append(0, 70) + append(1, 0), [], []
    settings = SHUFFLED | {"batch_size": 10, "world_size": 2, "even": False, "drop_last": True}
    for rank, (split, rows) in enumerate([("p1", 0), ("p0", 70)]):
        with Loader(ENDLESS, rank=rank, timeout=0.1, **settings) as loader:
            batches = iter(loader)
            seen += rows_until(patiently(batches), rows)
            await_lull(batches, split)
            states.append(loader.state_dict())
    assert sorted(state["position"] for state in states) == [0, 7]
    ids += [one for partition in range(6) for one in append(partition, 70)]
    for rank, state in enumerate(states):
        with Loader(ENDLESS, rank=rank, timeout=60, **settings) as loader:
            loader.load_state_dict(state)
            loader.set_epoch(0)
            seen += rows_until(iter(loader), 210)
    assert sorted(seen) == sorted(ids)


def test_more_ranks_each_get_one_of_as_many_splits(append):
    append(0, 700), append(1, 700)
    settings = SHUFFLED | {"batch_size": 10, "timeout": 60}
    _, states = read_all(ENDLESS, 2, steps=2, **settings)
    append(2, 700), append(3, 700)
    batches, _ = read_all(ENDLESS, 4, states, 20, **settings)
    assert sorted(own[19]["id"][0] // 1_000_000 for own in batches) == [0, 1, 2, 3]


def test_a_batch_that_a_quiet_worker_could_not_keep_is_refused_at_once(append):
    append(0, 1_000_000)
    with pytest.raises(MemoryLimitError, match=r"while its splits are quiet.*Lower batch_size"):
        read(ENDLESS, steps=1, batch_size=100_000, workers=4, memory_limit=3_000_000)


@each_order
def test_a_second_loop_over_an_endless_source_goes_on_where_the_first_stopped(append, order):
    ids = append(0, 140) + append(1, 140)
    with Loader(ENDLESS, batch_size=10, workers=2, timeout=60, **order) as loader:
        assert sorted(rows_until(iter(loader), 30) + rows_until(iter(loader), 250)) == ids


@each_order
@pytest.mark.parametrize("mixes", [False, True], ids=["alone", "in a mix"])
def test_set_epoch_never_rewinds_an_endless_source(append, order, mixes):
    ids, seen = append(0, 140) + append(1, 140), []

    def make():
        loader = Loader(ENDLESS, batch_size=10, workers=2, timeout=60, **order)
        return loader, Mix([loader], [1]) if mixes else loader

    def read_epoch(loader, reader, epoch):
        with reader:
            for number in epoch, epoch + 1:
                loader.set_epoch(number)
                reader.set_epoch(number)
                seen.extend(rows_until(iter(reader), 20))
            loader.set_epoch(epoch + 2)
            return reader.state_dict(), pickle.dumps((loader, reader))

    state, _ = read_epoch(*make(), 3)
    for states in (lambda one: one), (lambda one: [one]):
        loader, reader = make()
        reader.load_state_dict(states(state))
        state, pickled = read_epoch(loader, reader, state["epoch"] + 1 if mixes else 0)
    state, _ = read_epoch(*pickle.loads(pickled), 9)
    with make()[1] as reader:
        reader.load_state_dict(state)
        seen += rows_until(iter(reader), len(ids) - len(seen))
    assert sorted(seen) == ids


def test_a_refusal_of_an_endless_state_does_not_advise_set_epoch(append):
    append(0, 50)
    _, state = read(ENDLESS, steps=1, batch_size=10)
    with pytest.raises(ValueError, match=r"from its beginning instead, load no state\.$"):
        read(ENDLESS, state, 1, batch_size=10, seed=1)


def test_fewer_endless_splits_than_ranks_are_an_error(append):
    append(0, 50), append(1, 50)
    with pytest.raises(ShardingError, match=r"2 split.* for 3 ranks"):
        read_all(ENDLESS, 3, steps=1, batch_size=10)


def test_an_endless_source_refuses_a_state_that_it_would_have_to_replay(append):
    append(0, 50), append(1, 50)
    _, states = read_all(ENDLESS, 2, steps=1, batch_size=10)
    with pytest.raises(ShardingError, match=r"Rank 1 has .*own state"):
        read(ENDLESS, states[0], 1, batch_size=10, rank=1, world_size=2)


@each_order
def test_an_endless_source_is_packed_split_by_split(append, order):
    source = ENDLESS.map("fixtures.Splits::tokens").pack("tokens", 16)
    append(0, 200), append(1, 0), append(2, 200)
    whole, _ = read(FINITE.map("fixtures.Splits::tokens").pack("tokens", 16), batch_size=1000)
    rows = zip(whole[0]["tokens"], whole[0]["position"], strict=True)
    expected = sorted(tokens for tokens, positions in rows if positions[-1] >= 0)
    before, state = read(source, steps=30, batch_size=1, timeout=60, **order)
    after, _ = read(source, state, len(expected) - 30, batch_size=1, timeout=60, **order)
    assert sorted(batch["tokens"][0] for batch in before + after) == expected


@pytest.mark.parametrize("ranks", [2, 1])
def test_a_resume_keeps_the_starts_of_splits_that_had_not_begun(append, ranks):
    ids = [one for partition in range(6) for one in append(partition, 30)]
    before, states = read_all(FINITE, 2, steps=1, batch_size=10)
    for partition in range(6):
        append(partition, 5)
    after, _ = read_all(FINITE, ranks, states, batch_size=10)
    assert sorted(ids_of(*before, *after)) == ids
