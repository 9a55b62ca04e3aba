import gc
import inspect
import itertools
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from pybridge import BridgeError, ClosedError, JavaError, Loader, Mix, sources
from pybridge._mix import mix as module

from .corpora import corpus, endless, ids, mixed, saved, table


@pytest.fixture(scope="module")
def whole(_jvm):
    with mixed() as mix:
        return ids(mix, 300)


def test_each_loader_gives_its_own_epochs_in_its_proportion(whole):
    alone = [table(5), corpus(1, 3, 1), corpus(2, 2)]
    for number, (loader, share) in enumerate(zip(alone, [0.5, 0.3, 0.2], strict=True)):
        is_own = [batch[0] // 1000 == number for batch in whole]
        for step, count in enumerate(itertools.accumulate(is_own), 1):
            assert abs(count - share * step) < 1
        with loader:
            assert list(itertools.compress(whole, is_own)) == ids(endless(loader), sum(is_own))


def test_the_next_epoch_takes_up_a_finished_or_an_abandoned_one(whole):
    with mixed(steps=7) as mix:
        assert len(mix) == 7
        epochs = [ids(mix), ids(mix, 3), ids(mix), ids(mix, 7), ids(mix)]
        assert [len(epoch) for epoch in epochs] == [7, 3, 7, 7, 7]
        assert list(itertools.chain(*epochs)) == whole[:31]
        assert mix.state_dict()["epoch"] == 5
    with mixed() as mix:
        assert [ids(mix, 1)[0] for _ in range(12)] == whole[:12]


def test_set_epoch_moves_no_loader_that_has_begun(whole):
    with mixed(steps=4) as mix:
        got = []
        for epoch in 0, 0, 9:
            mix.set_epoch(epoch)
            got += ids(mix)
        assert (got, mix.state_dict()["epoch"]) == (whole[:12], 10)


def test_a_new_mix_starts_new_loaders_at_its_own_epoch():
    with Mix([table(20), table(20)], [1, 0], steps=10) as mix, table(20) as alone:
        mix.set_epoch(3)
        alone.set_epoch(3)
        assert ids(mix) == ids(alone)
        assert [one["epoch"] for one in mix.state_dict()["loaders"].values()] == [3, 3]


def test_a_loader_goes_on_from_an_earlier_mix():
    with corpus(0, 9, 8) as loader, corpus(0, 9, 8) as alone:
        got = [*ids(Mix([loader], [1], steps=4)), *ids(Mix([loader], [1], steps=8))]
        assert got == ids(endless(alone), 12)


def test_a_loader_of_weight_0_is_not_read():
    with Mix([table(0), table(4)], [0, 1], steps=5) as mix:
        assert len(ids(mix)) == 5


@pytest.mark.parametrize("make", [lambda: table(0), lambda: corpus(1, 0, 0)])
def test_an_empty_loader_is_an_error_each_time(make):
    with Mix([table(4), make()], [2, 1]) as mix:
        batches = iter(mix)
        next(batches)
        for _ in range(2):
            with pytest.raises(ValueError, match=r"loaders\[1\] has no batch in its epoch"):
                next(batches)


def test_a_failure_skips_nothing():
    source = sources.java("fixtures.Splits::failing", [4], splits=["0-9"])
    with Mix([Loader(source, batch_size=1)], [1]) as mix:
        batches, got = iter(mix), []
        for _ in range(2):
            with pytest.raises(JavaError, match="a bad line"):
                while True:
                    got += ids(batches, 1)
        assert got == [[n] for n in range(max(len(got), 1))]


def test_bad_arguments_to_a_mix_are_refused_with_the_reason():
    one, two = table(1), table(1)
    for arguments, steps, kind, problem in [
        (([one, two, one], [1, 1, 1]), None, ValueError, r"loaders\[0\] and loaders\[2\] are"),
        (([one, [1]], [1, 1]), None, TypeError, r"loaders\[1\] must be a pybridge.Loader"),
        (([Mix([one], [1])], [1]), None, TypeError, "not a Mix"),
        ((one, [1]), None, TypeError, "list of Loaders"),
        (({one, two}, [1, 2]), None, TypeError, "list of Loaders"),
        (([], []), None, ValueError, "loaders is empty"),
        (([one, two], [1]), None, ValueError, "one for each"),
        (([one], [1]), 0, ValueError, "steps must be at least 1"),
        (([one], [1]), 1e5, TypeError, "steps must be a whole number"),
    ]:
        with pytest.raises(kind, match=problem) as caught:
            Mix(*arguments, steps=steps)
        assert isinstance(caught.value, BridgeError)


def test_a_mix_has_no_len_without_steps_and_is_no_dataset():
    with mixed() as mix:
        assert mix
        with pytest.raises(TypeError, match="only with steps"):
            len(mix)
    with mixed(3) as mix, pytest.raises(TypeError, match="cannot go inside"):
        list(torch.utils.data.DataLoader(mix))


def test_a_new_epoch_a_load_and_close_end_an_iterator(whole):
    with mixed() as mix:
        first, second, third = iter(mix), iter(mix), iter(mix)
        assert ids(first, 1) + ids(second, 1) == whole[:2]
        mix.load_state_dict(mix.state_dict())
        for batches in first, second:
            with pytest.raises(ClosedError, match="new iterator"):
                next(batches)
        kept, state = next(third), saved(mix)
    assert (ids([kept]), saved(mix)) == (whole[2:3], state)
    for use in third.__next__, mix.__iter__, mix.__enter__, lambda: mix.load_state_dict(state):
        with pytest.raises(ClosedError):
            use()
    mix.close()


def test_close_reaches_every_loader_though_one_raises(monkeypatch):
    def fail(hurried):
        raise BridgeError("stuck")

    loaders = [table(1), table(1), table(1)]
    monkeypatch.setattr(loaders[1], "_close", fail)
    with pytest.raises(BridgeError, match="stuck"):
        Mix(loaders, [1, 1, 1]).close()
    for loader in loaders[::2]:
        with pytest.raises(ClosedError):
            iter(loader)


def test_stats_count_the_batches_and_repr_shows_the_weights_and_steps():
    with mixed(steps=10) as mix:
        assert mix.stats().batches == 0
        ids(mix)
        assert (mix.stats().batches, mix.stats().bytes > 0) == (10, True)
        assert repr(mix).endswith("], [5, 3, 2], steps=10)")


def test_a_pickle_goes_on_and_names_no_private_class(whole):
    with mixed(steps=9) as mix:
        for start in 0, 4:
            ids(mix, start)
            data = pickle.dumps(mix)
            assert b"_mix" not in data
            with pickle.loads(data) as copy:
                assert ids(copy) == whole[start:9]


def test_threads_share_an_iterator(whole):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with mixed(steps=150) as mix, ThreadPoolExecutor(3) as pool:
            got = [*itertools.chain(*pool.map(ids, [iter(mix)] * 3)), *ids(mix)]
    finally:
        sys.setswitchinterval(interval)
    assert sorted(got) == sorted(whole)


def test_a_timeout_loses_no_batch():
    slow = Loader("fixtures.Lopsided", [[2], {"sleep": 30}], prefetch=0, timeout=0.005)
    with Mix([slow, corpus(1, 2, shuffle=False)], [2, 1], steps=6) as mix:
        batches, got, timeouts = iter(mix), [], 0
        while len(got) < 6:
            try:
                got += ids(batches, 1)
            except TimeoutError:
                timeouts += 1
                assert mix.state_dict()["position"] == len(got)
    assert timeouts
    assert got == [[0], [1000, 1001], [1]] * 2


def test_ctrl_c_at_any_call_loses_no_batch(whole):
    """A signal handler can run where a function starts, and where a call has returned."""
    folder = os.path.dirname(module.__file__)

    def interrupt_at(left):
        def profile(frame, event, _):
            nonlocal left
            caller = frame.f_back if event == "return" else frame
            # A loop's next() is no call, and Python ignores what a dropped generator raises.
            is_loop = event == "return" and frame.f_code.co_name == "__next__"
            if event == "c_call" or is_loop or frame.f_code.co_flags & inspect.CO_GENERATOR:
                return
            left -= caller.f_code.co_filename.startswith(folder)
            if left == 0:
                raise KeyboardInterrupt

        return profile

    gc.collect()  # Or the finalizer of an earlier test's iterator could get an interrupt.
    got, calls, interrupts = [], 1, 0
    with mixed() as mix:
        batches = iter(mix)
        while len(got) < 25:
            try:
                sys.setprofile(interrupt_at(calls))
                batch = next(batches)
            except KeyboardInterrupt:
                batch = None
            finally:
                sys.setprofile(None)
            if batch is not None:
                got, calls = got + ids([batch]), 1
                continue
            calls, interrupts = calls + 1, interrupts + 1
            if len(got) == 3:
                with mixed() as other:
                    other.load_state_dict(saved(mix))
                    assert ids(other, 3) == whole[3:6]
    assert (got, interrupts > 200) == (whole[:25], True)
