"""The iterator that a ``for`` loop over a loader gets."""

import gc
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import torch
from jpype import JException

from .. import _torch
from .._data.batch import Batch
from .._data.stream import Batches, Head
from .._distributed.agreement import LATER_STEPS, Comparison
from .._distributed.vote import Vote
from .._errors import BridgeTimeoutError, ClosedError, MemoryLimitError, ShardingError, warn
from .._interop.failures import from_thrown, to_error, translated
from .._jvm import runtime
from .engine import SLICE_SECONDS
from .feed import Feed
from .position import Progress

_NOTHING = nullcontext()


@dataclass
class Run:
    """The parts of an epoch that has begun."""

    progress: Progress
    feed: Feed
    #: The feed itself, or its batches on a device.
    batches: Batches
    #: The loader's timeout in seconds; infinite if it has none.
    patience: float
    vote: Vote | None = None
    #: Compares the loader with those of the other ranks.
    comparison: Comparison | None = None
    #: It may raise once the data has ended.
    last_check: Callable[[], None] | None = None
    #: Called when the epoch ends, for whatever reason.
    on_end: Callable[[], object] | None = None
    #: It may raise once a worker has opened the data, and is called until the first batch is there.
    first_check: Callable[[], None] | None = None

    def has_batch_waiting(self) -> bool:
        """Whether the next batch is taken already, as by a ``next()`` that was interrupted."""
        return self.batches.batch is not None and not (self.vote and self.vote.is_dealing)


class EpochIterator:
    """An iterator that starts its epoch at the first ``next()``. Dropping it ends the epoch.

    Threads may share it. A signal handler may use its loader, but not call ``next()`` on it.
    """

    def __init__(self, begin: Callable[["EpochIterator"], Run]) -> None:
        self._begin = begin
        self._lock = threading.Lock()
        #: Set by ``begin``, and cleared at the end.
        self.run: Run | None = None
        #: The run, once no vote or check is due before each batch. This is the fast path.
        self._direct: Run | None = None
        #: Once the epoch is over: "ended", "replaced" or "closed".
        self._over: str | None = None
        #: Whether the workers may still be finding the place at which the epoch resumes.
        self._may_replay = False

    def __iter__(self) -> "EpochIterator":
        return self

    def __next__(self) -> Batch:
        if runtime.unavailable:
            runtime.check_available()
        while True:
            try:
                with self._lock:
                    run = self._direct
                    if run is None or not run.batches.take():
                        run = self._take_slowly()
                    batch = run.batches.batch
            except JException as thrown:  # Starting an epoch needs heap.
                raise from_thrown(thrown) from None
            # CPython runs signal handlers and switches threads only at a call or a loop's jump
            # back. There is neither from here to the return, so a batch is counted if and only if
            # exactly one caller gets it.
            if batch is not None and batch is run.batches.batch:
                run.batches.batch = None
                run.progress.received += 1
                return batch
            del batch  # Another thread has it, or has replaced it with one for its own stream.

    def is_at_last_batch(self) -> bool:
        """Waits, if need be, to learn whether another batch follows, and raises as ``next()``."""
        with translated(), self._lock:
            run = self.run
            if run is None or run.has_batch_waiting():
                return False
            if run.progress.batches is not None:
                return run.progress.received == run.progress.batches
            return self._next_head(run) == Head.END

    def finish(self) -> None:
        """Ends the epoch as if its data had."""
        if run := self.run:
            run.progress.finished = True
        self.end("ended")

    def end(self, why: str) -> None:
        """Ends the epoch; ``why`` is as for ``_over``. Any thread may call it."""
        self._over = self._over or why
        run, self.run, self._direct = self.run, None, None
        if run is not None and run.on_end:
            run.on_end()
        if run is not None and not runtime.unavailable:
            run.feed.java.cancel()
            if run.vote:
                run.vote.leave()

    def _take_slowly(self) -> Run:
        """Begins the epoch, waits and votes as needed. It sets ``run.batches.batch`` or raises."""
        run = self.run
        if run is None and self._over is None:
            run = self._begin(self)
            self._may_replay = run.progress.start.own_position(run.progress.rank) > 0
        if run is None or self._over:
            raise self._why_over()
        if left_behind := run.has_batch_waiting():
            run.batches.adopt()
        head = Head.READY if left_behind else self._next_head(run)
        if left_behind or (head == Head.READY and run.batches.take()):
            if run.vote and run.vote.is_decided:
                run.vote.advance()
            elif not (run.vote or self._over) and (not run.comparison or run.comparison.has_begun):
                self._direct = run
            return run
        if head == Head.READY:
            head = run.batches.peek()  # The epoch was cancelled or aborted in between.
            if head == Head.FAILED:
                raise self._failure(run)
        if head == Head.END:
            run.progress.finished = True
            self.end("ended")
            if run.last_check:
                run.last_check()
        runtime.check_available()
        self.end("closed")
        raise self._why_over()

    def _next_head(self, run: Run) -> Head:
        """Waits for the head, and for the vote on it. It hands out nothing, so it can recur."""
        if run.vote and run.progress.received not in LATER_STEPS and run.vote.passes_at_once():
            return Head.READY
        try:
            profiles = _torch.may_be_profiling()
            with torch.profiler.record_function("pybridge.wait") if profiles else _NOTHING:
                head = self._decide(run, time.monotonic() + run.patience)
            if run.comparison and head == Head.END:
                run.comparison.at_end()
            elif run.comparison and head == Head.READY and run.progress.received:
                run.comparison.after(run.progress.received)
        except ShardingError:
            self.end("ended")
            raise
        if head == Head.FAILED:
            raise self._failure(run)
        return head

    def _failure(self, run: Run) -> Exception:
        """Ends the epoch, and returns the source's error.

        Raise it at once. In a local variable it would form a reference cycle with its traceback,
        which keeps the caller's batches alive.
        """
        self.end("ended")
        return to_error(run.feed.java.failure())

    def _decide(self, run: Run, deadline: float) -> Head:
        vote = run.vote
        if vote is None:
            return self._await_head(run, deadline)
        is_news = not vote.is_decided
        head = vote.decide(partial(self._await_head, run, deadline), deadline)
        if is_news and head == Head.END and vote.left_out:
            _warn_of_rest(run.progress, vote.left_out)
        return head

    def _await_head(self, run: Run, deadline: float) -> Head:
        # Batches in reference cycles may be what fills the limit, or one that the vote keeps.
        remedies: list[Callable[[], object]] = [gc.collect]
        remedies += [run.vote.make_room] if run.vote else []
        seconds = 0.001
        while True:
            head = run.batches.wait(max(min(seconds, deadline - time.monotonic()), 0))
            runtime.check_available()
            if run.first_check:
                run.first_check()
            if self._may_replay and run.feed.java.isReplaying():
                self._may_replay = False
                count = run.progress.start.own_position(run.progress.rank)
                warn(
                    f"Resuming replays {count} batches, because the source's iterator does not "
                    "override skip(). Override it to seek instead."
                )
            if head != Head.PENDING:
                self._may_replay, run.first_check = False, None
                return head
            if message := run.feed.java.starvation():
                if not remedies:
                    raise MemoryLimitError(str(message))
                remedies.pop()()
            elif time.monotonic() >= deadline:
                raise BridgeTimeoutError(
                    f"No batch came within timeout={run.patience:g} s. {run.feed.activity()}: call "
                    "next() again, or raise timeout."
                )
            elif run.vote and run.feed.java.isQuiet() and run.vote.may_be_quiet():
                return Head.QUIET
            seconds = min(4 * seconds, SLICE_SECONDS)

    def _why_over(self) -> Exception:
        if self._over == "closed":
            return ClosedError("The loader is closed. Iterate inside its with block.")
        if self._over == "replaced":
            return ClosedError(
                "This iterator lost the rest of its epoch, because another one of the same loader "
                "started a new epoch. To read the data twice at once, as for training and "
                "validation, make a second Loader."
            )
        return StopIteration()


def _warn_of_rest(progress: Progress, batches: int) -> None:
    rows = int(progress.trail.rowsAfter(progress.taken_in(progress.received)))
    amount = f"{rows} row{'s' * (rows != 1)}"
    if rows < 0:
        amount = f"{batches} batch{'es' * (batches != 1)}"
    warn(
        f"Another rank ran out after {progress.start.position + progress.received} batches of "
        f"epoch {progress.start.epoch}, and too few are left to give every rank one, so this "
        f"rank's remaining data ({amount}) is dropped. Pass even=False to get every sample."
    )
