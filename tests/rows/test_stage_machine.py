"""The loader's state machine, through the stage and with a resume at any point."""

from functools import cache

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule, run_state_machine_as_test

from pybridge import Loader, MemoryLimitError, memory_stats
from tests.loader.test_state_machine import Lifetimes, picks

ARGS = [90, 6, {"vary": 1, "width": 250}]
BATCH_BYTES = 4 * 1100


@cache
def order(workers, buffer, epoch):
    """The batches of a loader that has all the room it wants."""
    with staged(workers, buffer) as loader:
        loader.set_epoch(epoch)
        return [batch["id"].tolist() for batch in loader]


def staged(workers, buffer, **more):
    shuffling = {"shuffle": buffer is not None, "shuffle_buffer": buffer}
    return Loader("fixtures.Slices", ARGS, batch_size=4, workers=workers, **shuffling, **more)


class StagedLifetimes(Lifetimes):
    @initialize(
        workers=st.integers(1, 3),
        buffer=st.sampled_from([None, 3, 10]),
        prefetch=st.sampled_from([None, 0, 1, 6]),
        room=st.sampled_from([3, 6]),
    )
    def configure(self, workers, buffer, prefetch, room):
        self.kind = workers, buffer
        # Each worker keeps its window, and the rest of one of the source's batches.
        self.limit = (workers * ((buffer or 0) + 8) * 1200) + room * BATCH_BYTES
        self.settings = {"prefetch": prefetch, "memory_limit": self.limit, "timeout": 30}
        self.epoch = self.received = 0

    def open(self):
        self.loader = staged(*self.kind, **self.settings)

    @rule(steps=st.integers(1, 9), keep=st.booleans())
    def next(self, steps, keep):
        if self.loader is None:
            self.open()
        if self.iterator is None:
            self.epoch, self.received = (self.epoch + 1) % 3, 0
            self.loader.set_epoch(3)  # Forgets a place that was loaded for this one.
            self.loader.set_epoch(self.epoch)
            self.iterator = iter(self.loader)
        expected = order(*self.kind, self.epoch)
        for _ in range(steps):
            try:
                batch = next(self.iterator)
            except MemoryLimitError:
                assert self.batches or self.views
                return
            except StopIteration:
                assert self.received == len(expected)
                self.iterator = None
                return
            assert batch["id"].tolist() == expected[self.received]
            self.received += 1
            if keep:
                self.batches.append((batch, batch["id"].clone()))
            del batch

    @rule()
    def resume(self):
        if self.iterator is not None:
            state = self.loader.state_dict()
            self.loader.close()
            self.open()
            self.loader.load_state_dict(state)
            self.iterator = iter(self.loader)

    @rule(pick=picks)
    def keep(self, pick):
        if self.batches:
            batch, ids = self.batches[pick % len(self.batches)]
            self.views.append((batch["x"][:, 1::3], ids))

    @invariant()
    def kept_values_never_change(self):
        for batch, ids in self.batches:
            assert batch["tokens"].values.tolist() == ids.repeat_interleave(ids % 5).tolist()
        kept = [*((batch["x"], ids) for batch, ids in self.batches), *self.views]
        assert all((x == ids[:, None]).all() for x, ids in kept)

    def teardown(self):
        super().teardown()
        assert sorted(n for ids in order(*self.kind, 1) for n in ids) == list(range(ARGS[0]))
        assert memory_stats().in_use == 0


def test_any_sequence_of_uses_of_the_stage_keeps_held_values_and_leaks_nothing():
    run_state_machine_as_test(
        seed(20261225)(StagedLifetimes),
        settings=settings(
            max_examples=25,
            stateful_step_count=30,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
