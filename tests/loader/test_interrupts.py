"""The state counts the batches that arrived, wherever Ctrl-C lands in next()."""

import itertools
import signal

import pytest

from pybridge import Loader
from tests.support import ids


class Interruption(BaseException):
    pass


@pytest.mark.timeout(120, method="thread")
def test_an_interrupted_next_neither_counts_nor_loses_its_batch():
    def interrupt(number, frame):
        if frame.f_code.co_name == "__next__":
            raise Interruption

    kept, interruptions = [], 0
    with Loader("fixtures.Numbers", [10**6, {"width": 1}]) as loader:
        iterator = iter(loader)
        previous = signal.signal(signal.SIGALRM, interrupt)
        try:
            while interruptions < 300:
                signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
                try:
                    for batch in iterator:
                        kept.append(int(batch["id"]))
                except Interruption:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    interruptions += 1
                assert loader.state_dict()["position"] == len(kept)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
    assert kept == list(range(len(kept)))


@pytest.mark.parametrize("received", [0, 1, 2])
def test_ctrl_c_as_next_leaves_its_lock_loses_no_batch(received):
    class Lock:
        def __enter__(self):
            pass

        def __exit__(self, *exception):
            raise KeyboardInterrupt

    with Loader("fixtures.Numbers", [4]) as loader:
        iterator = iter(loader)
        head = ids(itertools.islice(iterator, received))
        lock, iterator._lock = iterator._lock, Lock()
        with pytest.raises(KeyboardInterrupt):
            next(iterator)
        iterator._lock = lock
        assert loader.state_dict()["position"] == received
        assert head + ids(iterator) == [0, 1, 2, 3]
