"""What a loader must know of Lightning for its checkpoints to lose no batch.

With no length Lightning reads a batch ahead. With one it never asks for the batch after the last,
and ``limit_train_batches`` shortens it. It never calls ``set_epoch``. It restores a loader's state
only from a checkpoint that was taken in mid-epoch, and not at all if ``estimated_stepping_batches``
has made it set up its data early. It restores its count of the epoch's batches as it was saved,
though other ranks or another batch size give the epoch another length.

A callback cannot make up for that: no hook runs between Lightning's getting the loader and its
first ``iter()`` and read-ahead, which ``FitLoop.setup_data`` does together. So this module looks up
the call stack for Lightning's loops, and raises where they are not as it expects.
"""

import math
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import dropwhile, takewhile
from types import FrameType
from typing import Any

from .._errors import BridgeError

_PACKAGES = ("lightning.pytorch.", "pytorch_lightning.")
_LOOP_PACKAGES = tuple(f"{package}loops." for package in _PACKAGES)
_EVALUATING = {"evaluation_loop", "prediction_loop"}
_FRAMES_SEARCHED = 12


class Evaluation:
    """A loop that never resumes an epoch, and so is done with one as soon as it has begun."""

    def untrained(self, finished: bool) -> int:
        return 0

    def is_over(self) -> bool:
        return True


class Fit:
    """The training loop, as one ``iter()`` on a loader found it. It keeps no loop alive."""

    def __init__(self, loop: Any, fetcher: Any, loader: object) -> None:
        self._loop: Callable[[], Any] = weakref.ref(loop)
        self._fetcher: Any = weakref.proxy(fetcher)
        self._steps = loop.epoch_loop.batch_progress
        #: Whether it reads the loader itself, and not through something of the user's.
        self.is_direct = any(one is loader for one in loop._combined_loader.flattened)
        # With that class, training_step() calls next() itself.
        self._fetches = type(fetcher).__name__ != "_DataLoaderIterDataFetcher"
        #: How many batches it reads ahead of training. ``start`` sets it.
        self.ahead = 0
        #: How many steps it will have begun in all, once it has begun that of the last batch.
        self._due = 0

    def start(self) -> tuple[int | None, int]:
        """Returns the batches in Lightning's epoch, if it knows, and those that it has had.

        Call it at the first ``next()``: at ``iter()`` the fetcher has not yet asked for a length.
        """
        with _as_known():
            if self._fetches and self._fetcher.length is None:
                self.ahead = int(self._fetcher.prefetch_batches)
            return self._fetcher.length if self.is_direct else None, self._fetcher.fetched

    def count_as_had(self, loader: object, batches: int) -> None:
        """Call it where the loader goes on within an epoch, so that both end it at one batch."""
        with _as_known():
            combined = self._loop()._combined_loader
            limits = zip(combined.flattened, combined.limits, strict=True)
            # Of several loaders, the one that is as long as Lightning's epoch decides.
            if any(one is loader and limit == self._fetcher.length for one, limit in limits):
                self._steps.current.increment_by(batches - self._fetcher.fetched)
                self._fetcher.fetched = batches

    def recount(self) -> bool:
        """Call it where the loader starts an epoch, of which Lightning has had batches already.

        Lightning would take only the rest of its count, and the other batches would be lost. That
        happens after ``set_epoch``, with a new loader of another length, and with ``max_steps``.
        Returns false if the count is rightly full, and Lightning has only to end its epoch.
        """
        with _as_known():
            is_full = self._fetcher.fetched >= self._fetcher.length
            if is_full and not getattr(self._loop(), "restarted_on_epoch_end", False):
                return False
            # One of several loaders may start again within Lightning's epoch.
            if is_full or len(self._loop()._combined_loader.flattened) == 1:
                self._steps.reset_on_run()
                self._fetcher.fetched = 0
        return True

    def epoch(self) -> int | None:
        loop = self._loop()
        with _as_known():
            return None if loop is None else int(loop.trainer.current_epoch)

    def take_state(self, loader: object) -> Any:
        """Returns the loader's state in the checkpoint, if Lightning has left it unloaded."""
        loop = self._loop()
        with _as_known():
            if loop is None or not (states := loop._combined_loader_states_to_load):
                return None
            loaders = (one for one in loop._combined_loader.flattened if _is_stateful(one))
            for index, (one, state) in enumerate(zip(loaders, states, strict=False)):
                if one is loader:
                    # It applies once, though each epoch may have a new loader.
                    states[index] = None
                    return state
        return None

    def note_asked(self) -> None:
        """Where it reads ahead, it asks for a batch just before the step for the one before."""
        with _as_known():
            self._due = self._steps.total.ready + (self._fetcher.fetched > 0)

    def note_given(self) -> None:
        self._due += 1

    def held(self) -> int:
        """The batches that it has read ahead: none if an earlier of several loaders has ended."""
        with _as_known():
            return max(self._due - int(self._steps.total.ready), 0) if self.ahead else 0

    def untrained(self, finished: bool) -> int:
        """Of the batches received. A checkpoint within a step, as after Ctrl-C, repeats that."""
        with _as_known():
            within = self._steps.current.ready > self._steps.current.processed
        return (0 if finished else self.held()) + int(within and self._fetches)

    def is_over(self) -> bool:
        """Whether Lightning will take no more of this epoch, whatever is left of it."""
        with _as_known():
            return bool(self._steps.is_last_batch) and not self.untrained(finished=True)


def caller_of(loader: object) -> Fit | Evaluation | None:
    """Call it from ``__iter__``. None if Lightning is not what reads the loader."""
    found = _loop_objects()
    if "fetchers" not in found:
        return None
    if not _EVALUATING.isdisjoint(found):
        return Evaluation()
    if "fit_loop" not in found:
        raise _changed("none of the known loops reads the data")
    with _as_known():
        fit = Fit(found["fit_loop"], found["fetchers"], loader)
        if fit.is_direct and "training_epoch_loop" not in found:
            epochs = found["fit_loop"].epoch_loop
            epochs.reset = partial(_reset_to_length, epochs, type(epochs).reset)
        return fit


def _reset_to_length(epochs: Any, reset: Callable[[Any], None]) -> None:
    """Stands in for the epoch loop's next ``reset``, where a restored count first matters.

    Lightning takes a count that equals the length for a finished epoch, and may then never call the
    loader. So the count is made full if the saved epoch was finished, and only then.
    """
    del epochs.reset
    with _as_known():
        steps, length = epochs.batch_progress, epochs.trainer.num_training_batches
        if epochs.restarting and length != math.inf:
            had = steps.current.processed
            finished = steps.is_last_batch and steps.current.ready == had
            steps.current.increment_by((length if finished else min(had, length - 1)) - had)
    reset(epochs)


def check_not_missed() -> None:
    """Call it at the first ``next()`` where ``caller_of`` found nothing.

    ``iter()`` would be too early: Lightning also calls that only to see if a loader is iterable.
    """
    callers = takewhile(lambda caller: caller[0].startswith(_PACKAGES), _callers())
    # A CombinedLoader can be used with no Trainer.
    if any(not name.endswith(".combined_loader") for name, _ in callers):
        raise _changed("it reads the data through no known fetcher")


def is_restoring() -> bool:
    """Whether the state that is being loaded is from the checkpoint that Lightning resumes."""
    return "fit_loop" in _loop_objects()


def reloads_data() -> bool:
    """While it is restoring, whether epochs may have loaders, and so data, of their own."""
    with _as_known():
        return bool(_loop_objects()["fit_loop"].trainer.reload_dataloaders_every_n_epochs)


def _loop_objects() -> dict[str, Any]:
    """The ``self`` of the nearest fetcher and of the loops that called it, by module name."""
    found: dict[str, Any] = {}
    for depth, (module, frame) in enumerate(_callers()):
        if "fetchers" not in found and depth >= _FRAMES_SEARCHED:
            break
        if module.startswith(_LOOP_PACKAGES) and "self" in frame.f_locals:
            found.setdefault(module.rpartition(".")[2], frame.f_locals["self"])
    return found


def _is_stateful(loader: object) -> bool:
    return hasattr(loader, "state_dict") and hasattr(loader, "load_state_dict")


def _callers() -> Iterator[tuple[str, FrameType]]:
    """The frames from the nearest outside pybridge on, each with its module's name."""
    stack = traceback.walk_stack(sys._getframe())
    frames = ((str(frame.f_globals.get("__name__")), frame) for frame, _ in stack)
    return dropwhile(lambda caller: caller[0].startswith("pybridge."), frames)


@contextmanager
def _as_known() -> Iterator[None]:
    try:
        yield
    except (AttributeError, ReferenceError) as error:
        raise _changed(str(error)) from error


def _changed(problem: str) -> BridgeError:
    return BridgeError(
        f"This version of Lightning has changed inside ({problem}), so a resume from its "
        "checkpoints would repeat or skip batches. Install Lightning 2.6, or upgrade pybridge."
    )
