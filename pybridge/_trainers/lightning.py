"""What a loader must know of Lightning for its checkpoints to lose no batch.

With no ``len()`` Lightning reads a batch ahead. With one it never asks for the batch after the
last. It never calls ``set_epoch``, and it restores a loader's state only from a checkpoint that was
taken in mid-epoch.

A callback cannot make up for that: no hook runs between Lightning's getting the loader and its
first ``iter()`` and read-ahead, which ``FitLoop.setup_data`` does together. So this module looks up
the call stack for Lightning's loops, and warns where they are not as it expects.
"""

import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from types import FrameType
from typing import Any

from .._errors import warn

_PACKAGES = ("lightning.pytorch.", "pytorch_lightning.")
_LOOP_PACKAGES = tuple(f"{package}loops." for package in _PACKAGES)
_LOOPS = {"fit_loop", "training_epoch_loop", "evaluation_loop", "prediction_loop"}
_FRAMES_SEARCHED = 12


@dataclass
class Caller:
    """The Lightning loop that called ``iter()`` on a loader."""

    #: The object through which the loop reads its data.
    _fetcher: weakref.ref[Any]
    #: The trainer's epoch, if this is its training data.
    epoch: int = 0
    #: This loader's state in the checkpoint, if Lightning has left it unloaded.
    unloaded_state: Any = None

    def batches_ahead(self) -> int:
        """Call it at the first ``next()``: at ``iter()`` the fetcher has not yet asked for len."""
        fetcher = self._fetcher()
        # With that class, training_step() calls next() itself.
        if fetcher is None or type(fetcher).__name__ == "_DataLoaderIterDataFetcher":
            return 0
        try:
            return 0 if fetcher.length is not None else int(fetcher.prefetch_batches)
        except AttributeError as error:
            _warn(str(error))
            return 0


def caller_of(loader: object) -> Caller | None:
    """Call it from ``__iter__``. None if Lightning is not what reads the loader."""
    found = _loop_objects()
    if "fetchers" not in found:
        return None
    caller = Caller(weakref.ref(found["fetchers"]))
    if _LOOPS.isdisjoint(found):
        _warn("none of the known loops reads the data")
    elif "fit_loop" in found and "evaluation_loop" not in found:
        try:
            caller.epoch = found["fit_loop"].trainer.current_epoch
            caller.unloaded_state = _take_unloaded_state(found["fit_loop"], loader)
        except AttributeError as error:
            _warn(str(error))
    return caller


def warn_if_missed() -> None:
    """Call it at the first ``next()`` where ``caller_of`` found nothing.

    ``iter()`` would be too early: Lightning also calls that only to see if a loader is iterable.
    """
    modules = dropwhile(lambda name: name.startswith("pybridge."), map(_module, _stack()))
    callers = takewhile(lambda name: name.startswith(_PACKAGES), modules)
    # A CombinedLoader can be used with no Trainer.
    if any(not name.endswith(".combined_loader") for name in callers):
        _warn("it reads the data through no known fetcher")


def _loop_objects() -> dict[str, Any]:
    """The ``self`` of the nearest fetcher and of the loops that called it, by module name."""
    found: dict[str, Any] = {}
    for depth, frame in enumerate(_stack()):
        module = _module(frame)
        if not module.startswith(_LOOP_PACKAGES):
            if "fetchers" in found or depth >= _FRAMES_SEARCHED:
                break
        elif "self" in frame.f_locals:
            found[module.rpartition(".")[2]] = frame.f_locals["self"]
    return found


def _take_unloaded_state(fit: Any, loader: object) -> Any:
    stateful = [one for one in fit._combined_loader.flattened if hasattr(one, "load_state_dict")]
    states = fit._combined_loader_states_to_load
    for index, (one, state) in enumerate(zip(stateful, states, strict=False)):
        if one is loader:
            states[index] = None  # It applies once, though each epoch may have a new loader.
            return state
    return None


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _warn(problem: str) -> None:
    warn(
        f"This version of Lightning has changed inside ({problem}), so a resume from its "
        "checkpoints may repeat or skip batches. Lightning 2.6 is known to work."
    )
