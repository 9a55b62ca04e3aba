"""Order, epochs, prefetch, timeouts and closing."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import jpype
import pytest
import torch
from torch.utils.data import DataLoader

from pybridge import BridgeError, ClosedError, JavaError, Loader, ShardingError
from pybridge._loader.feed import Feed
from tests.support import eventually, ids


def numbers(count, options=None, **settings):
    return Loader("fixtures.Numbers", [count, {"log": 1, **(options or {})}], **settings)


def open_gate():
    jpype.JClass("fixtures.Events").GATE.release()


@pytest.mark.parametrize("prefetch", [None, 0, 1, 7])
def test_the_order_is_the_rotation_whatever_the_timing(prefetch):
    options = {"jitter": 1, "only1": 2, "only2": 0}
    with numbers(20, options, workers=4, prefetch=prefetch) as loader:
        assert ids(loader) == [0, 1, 3, 4, 5, 7, 8, 11, 12, 15, 16, 19]


def test_the_seed_and_the_epoch_decide_the_order():
    def epochs(seed):
        with numbers(40, {"shuffle": 1, "jitter": 1}, workers=3, seed=seed) as loader:
            return [ids(loader), ids(loader)]

    first, second = epochs(2**64 - 1)
    assert sorted(first) == sorted(second) == list(range(40))
    assert first != second
    assert epochs(2**64 - 1) == [first, second]
    assert first not in epochs(1)


def test_each_worker_keeps_one_source(events):
    with numbers(6, workers=3) as loader:
        assert ids(loader) == ids(loader) == list(range(6))
    counts = [events().count(e) for e in ("construct", "open", "close iterator", "close source")]
    assert counts == [3, 6, 6, 3]


def test_a_live_source_is_shared_and_closed_once(events):
    live = jpype.JClass("fixtures.Numbers")(6, {"log": jpype.JLong(1)})
    with Loader(live, workers=3) as loader:
        assert ids(loader) == ids(loader) == list(range(6))
    assert [events().count("construct"), events().count("close source")] == [1, 1]


def test_a_live_source_is_closed_even_if_never_read(events):
    Loader(jpype.JClass("fixtures.Scripted")("plain")).close()
    assert events() == ["close iterator"]


def test_an_iterator_class_is_constructed_anew_and_a_live_one_is_not(events):
    with Loader("fixtures.Scripted", ["plain"]) as loader:
        assert [len(list(loader)), len(list(loader))] == [1, 1]
    with Loader(jpype.JClass("fixtures.Scripted")("plain")) as loader:
        assert len(list(loader)) == 1
        with pytest.raises(BridgeError, match="one pass"):
            list(loader)
    assert events() == ["close iterator"] * 3


def test_an_epoch_starts_at_the_first_next_and_ends_the_one_before():
    with numbers(5) as loader:
        iter(loader)
        first = iter(loader)
        assert next(first)["epoch"] == 0
        assert next(iter(loader))["epoch"] == 1
        with pytest.raises(ClosedError, match="lost the rest of its epoch"):
            next(first)
        loader.set_epoch(7)
        assert [next(iter(loader))["epoch"] for _ in range(2)] == [7, 8]


@pytest.mark.parametrize(("prefetch", "workers"), [(0, 1), (0, 3), (1, 2), (5, 1), (5, 2)])
def test_prefetch_counts_the_batches_made_ahead(events, prefetch, workers):
    def made():
        return sum(event.startswith("fill") for event in events())

    with numbers(100, prefetch=prefetch, workers=workers) as loader:
        iterator = iter(loader)
        for taken in range(1, 5):
            next(iterator)
            eventually(lambda: made() >= taken + prefetch)  # noqa: B023
            idle = loader.stats().idle_seconds
            eventually(lambda: loader.stats().idle_seconds > idle + 0.02)  # noqa: B023
            assert made() == taken + prefetch


def test_next_may_be_retried_after_a_timeout(events):
    with numbers(4, {"blockAt": 1}, timeout=0.3) as loader:
        iterator = iter(loader)
        run = iterator._begin(iterator)  # Starts the worker, and takes nothing.
        eventually(lambda: "fill 1" in events())
        assert next(iterator)["id"] == 0
        with pytest.raises(TimeoutError, match=r"timeout=0\.3"):
            next(iterator)
        assert "Java is the bottleneck" in str(loader.stats())
        open_gate()
        run.patience = 20  # Only the gate may cause a timeout.
        assert ids(iterator) == [1, 2, 3]


def test_a_worker_that_waits_in_an_abandoned_epoch_does_not_block_the_next(events):
    with numbers(4, {"blockAt": 1}) as loader:
        next(abandoned := iter(loader))
        eventually(lambda: "fill 1" in events())
        del abandoned
        assert ids(loader) == [0, 1, 2, 3]


def test_close_from_another_thread_ends_a_wait(events):
    with numbers(4, {"blockAt": 0}) as loader, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(list, loader)
        eventually(lambda: "fill 0" in events())
        loader.close()
        with pytest.raises(ClosedError):
            waiting.result(20)
        with pytest.raises(ClosedError):
            iter(loader)
    assert events()[-2:] == ["close iterator", "close source"]


@pytest.mark.slow
def test_close_returns_though_a_worker_ignores_it(events):
    loader = numbers(4, {"ignoreInterruptsAt": 1})
    iterator = iter(loader)
    next(iterator)
    eventually(lambda: "fill 1" in events())
    with pytest.warns(UserWarning, match="still busy"):
        loader.close()
    open_gate()
    eventually(lambda: "close source" in events())


def test_threads_that_share_an_iterator_get_each_batch_once():
    with Loader("fixtures.Numbers", [20_000], workers=2) as loader, ThreadPoolExecutor(3) as pool:
        iterator = iter(loader)
        shares = list(pool.map(ids, [iterator] * 3))
    assert sorted(number for share in shares for number in share) == list(range(20_000))


@pytest.mark.timeout(120, method="thread")
@pytest.mark.usefixtures("_either_wrapping")
@pytest.mark.parametrize("vary", [{}, {"vary": 1}])
@pytest.mark.slow
def test_an_exception_from_a_signal_handler_never_spoils_a_hand_off(vary):
    class Interruption(BaseException):
        pass

    def interrupt(number, frame):
        nonlocal raised
        modules = "_loader.feed", "_interop.leases", "_interop.layout"
        # Once for each next(): a second exception inside the recovery is beyond any code.
        if frame.f_globals["__name__"].endswith(modules) and raised == interruptions:
            raised += 1
            raise Interruption

    kept, raised, interruptions = [], 0, 0
    with Loader("fixtures.Numbers", [30_000, vary]) as loader:
        iterator = iter(loader)
        kept.append(next(iterator))
        previous = signal.signal(signal.SIGALRM, interrupt)
        try:
            while len(kept) < 30_000:
                if not signal.getitimer(signal.ITIMER_REAL)[0]:
                    signal.setitimer(signal.ITIMER_REAL, 1e-4)
                try:
                    kept.append(next(iterator))
                except Interruption:
                    interruptions += 1
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
    assert interruptions > 100
    assert ids(kept) == list(range(30_000))
    assert all((batch["x"] == batch["id"]).all() for batch in kept)


def test_a_hand_off_that_is_interrupted_twice_gives_no_further_batch(monkeypatch):
    def interrupted(*args):
        raise KeyboardInterrupt

    with numbers(5, {"seek": 1}) as loader:
        iterator = iter(loader)
        next(iterator)
        eventually(lambda: iterator.run.feed.peek())
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("pybridge._interop.layout.Layout.assemble", interrupted)
            patch.setattr(iterator.run.feed._layout, "plain", False)
            next(iterator)
        for _ in range(2):
            with pytest.raises(BridgeError, match="interrupted twice"):
                next(iterator)
        loader.load_state_dict(loader.state_dict())
        assert ids(loader) == [1, 2, 3, 4]


def test_stats_and_repr_show_a_loaders_progress():
    with numbers(3, workers=2) as loader:
        assert repr(loader) == "Loader(fixtures.Numbers, workers=2): not started"
        iterator = iter(loader)
        next(iterator)
    assert (loader.stats().batches, loader.stats().bytes) == (1, 28)
    assert "closed; epoch 0; 1 batches, 28 B" in repr(loader)


def test_a_slow_trainer_is_named_as_the_bottleneck():
    with numbers(100, prefetch=1) as loader:
        iterator = iter(loader)
        next(iterator)
        eventually(lambda: "the trainer is the bottleneck" in str(loader.stats()))


def test_a_wait_shows_in_the_profiler(monkeypatch):
    def open_and_wait(feed, seconds, wait=Feed.wait):
        open_gate()
        return wait(feed, seconds)

    with numbers(4, {"blockAt": 1}) as loader:
        iterator = iter(loader)
        next(iterator)
        monkeypatch.setattr(Feed, "wait", open_and_wait)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            next(iterator)
    assert "pybridge.wait" in [event.name for event in profile.events()]


def test_a_loader_pickles_with_its_place():
    with numbers(5, {"seek": 1}) as loader:
        with pickle.loads(pickle.dumps(loader)) as fresh:
            assert ids(fresh) == [0, 1, 2, 3, 4]
        next(iter(loader))
        with pickle.loads(pickle.dumps(loader)) as resumed:
            assert ids(resumed) == [1, 2, 3, 4]


def test_a_dataloader_around_a_loader_is_told_what_to_do():
    for loader in numbers(5), Loader("fixtures.Rows", [5], batch_size=2):
        with loader, pytest.raises(TypeError, match="takes the place of a DataLoader"):
            next(iter(DataLoader(loader)))


def test_a_source_that_would_repeat_its_data_is_refused():
    with numbers(5, {"ignoreShard": 1}, workers=2) as loader:
        with pytest.raises(ShardingError, match=r"shard\.index\(\)"):
            next(iter(loader))
    with Loader("fixtures.Scripted", ["plain"], rank=0, world_size=2) as loader:
        with pytest.raises(ShardingError, match="bare BatchIterator"):
            next(iter(loader))


def test_a_failure_to_close_is_raised_but_hides_no_other_error():
    with pytest.raises(JavaError, match="cannot close"), numbers(1, {"failClose": 1}) as loader:
        list(loader)
    with pytest.warns(UserWarning, match="cannot close"), pytest.raises(KeyError):
        with numbers(1, {"failClose": 1}) as loader:
            next(iter(loader))["missing"]


def test_a_first_next_that_was_interrupted_can_be_tried_again(monkeypatch):
    def interrupted(hand_off):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr("pybridge._loader.engine.Feed", interrupted)
    with numbers(3) as loader:
        iterator = iter(loader)
        with pytest.raises(KeyboardInterrupt):
            next(iterator)
        assert [(batch["epoch"], batch["id"]) for batch in iterator] == [(0, 0), (0, 1), (0, 2)]
