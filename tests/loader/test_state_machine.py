"""Any order of next, close, slice, keep, drop, collect, abandon and close-loader is safe."""

import gc

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from pybridge import ClosedError, Loader, MemoryLimitError, memory_stats

COUNT = 12
WIDTH = 500
BATCH_BYTES = 4 * WIDTH + 12
picks = st.integers(0, 99)


class Lifetimes(RuleBasedStateMachine):
    """No rule has a precondition.

    Timing decides whether a batch fits under the limit, and Hypothesis needs the same rules on
    offer each time that it replays an example.
    """

    def __init__(self):
        super().__init__()
        self.in_use = memory_stats().in_use  # Not 0 only if an earlier test has failed.
        self.loader = self.iterator = None
        self.batches = []  # (batch, id)
        self.views = []  # (view, id)

    @initialize(
        workers=st.integers(1, 4),
        prefetch=st.sampled_from([None, 0, 1, 6]),
        room=st.sampled_from([1, 2, 5]),
    )
    def configure(self, workers, prefetch, room):
        self.limit = room * BATCH_BYTES
        self.settings = {"workers": workers, "prefetch": prefetch, "memory_limit": self.limit}

    @rule(steps=st.integers(1, 4), keep=st.booleans())
    def next(self, steps, keep):
        if self.loader is None:
            options = {"vary": 1, "width": WIDTH, "jitter": 1}
            # A deadlock shows as a TimeoutError.
            self.loader = Loader("fixtures.Numbers", [COUNT, options], timeout=30, **self.settings)
        if self.iterator is None:
            self.iterator, self.expected = iter(self.loader), 0
        for _ in range(steps):
            try:
                batch = next(self.iterator)
            except MemoryLimitError:
                assert self.batches or self.views
                return
            except StopIteration:
                assert self.expected == COUNT
                self.iterator = None
                return
            assert batch["id"] == self.expected
            if keep:
                self.batches.append((batch, self.expected))
            self.expected += 1
            del batch

    @rule(pick=picks)
    def close(self, pick):
        if not self.batches:
            return
        batch, _ = self.batches.pop(pick % len(self.batches))
        batch.close()
        with pytest.raises(ClosedError):
            batch["x"]

    @rule(pick=picks, how=st.sampled_from(["whole", "slice", "numpy", "id"]))
    def keep(self, pick, how):
        if not self.batches:
            return
        batch, number = self.batches[pick % len(self.batches)]
        x = batch["x"]
        view = {"whole": x, "slice": x[1::3], "numpy": x.numpy(), "id": batch["id"]}[how]
        self.views.append((view, number))

    @rule(pick=picks, of_batches=st.booleans(), in_cycle=st.booleans())
    def drop(self, pick, of_batches, in_cycle):
        if things := self.batches if of_batches else self.views:
            garbage = [things.pop(pick % len(things))]
            if in_cycle:
                garbage.append(garbage)

    @rule()
    def collect(self):
        gc.collect()

    @rule()
    def abandon(self):
        self.iterator = None

    @rule()
    def close_loader(self):
        if self.loader is not None:
            self.loader.close()
        self.loader = self.iterator = None

    @invariant()
    def kept_values_never_change(self):
        assert all((batch["x"] == number).all() for batch, number in self.batches)
        assert all((view == number).all() for view, number in self.views)

    def teardown(self):
        if self.loader is not None:
            self.loader.close()
        self.batches = self.views = self.iterator = None
        gc.collect()
        assert memory_stats().in_use <= self.in_use


def test_any_sequence_of_uses_keeps_held_values_and_leaks_nothing():
    gc.collect()
    gc.freeze()  # Keeps the many collections quick, whatever earlier tests have imported.
    run_state_machine_as_test(
        seed(20261225)(Lifetimes),
        settings=settings(
            max_examples=60,
            stateful_step_count=40,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
