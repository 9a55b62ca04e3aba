"""Epoch numbers under Hugging Face's Trainer.

It works out the epoch to resume from the steps taken and the loader's ``len()``. With no ``len()``
it counts from 0 again, and its ``set_epoch(0)`` would discard the state that was loaded.
"""

import sys
import traceback

from .._errors import warn


def is_calling() -> bool:
    """Whether the Trainer is on the stack. Anyone else's ``set_epoch(0)`` is obeyed."""
    return "transformers" in sys.modules and any(
        str(frame.f_globals.get("__name__")).startswith("transformers.")
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


class Epochs:
    """Turns the Trainer's epoch numbers into one loader's."""

    def __init__(self) -> None:
        self._offset = 0
        self._last = 0

    def translate(self, epoch: int, loaded: int | None) -> int:
        """``loaded`` is the epoch of a saved state that is loaded and not yet used."""
        if loaded is not None:
            _check_trainer()
            self._offset = max(loaded - epoch, 0)
        elif epoch < self._last:
            self._offset = 0  # Training has started over.
        self._last = epoch
        return epoch + self._offset


def _check_trainer() -> None:
    """A resume is right only if the user can keep the Trainer from skipping batches as well."""
    trainer = getattr(sys.modules.get("transformers.trainer"), "Trainer", None)
    if not hasattr(trainer, "get_resumed_dataloader"):
        warn(
            "This version of transformers has no Trainer.get_resumed_dataloader, so overriding it "
            "has no effect, and this resume may repeat or skip batches. transformers 5.27 is known "
            "to work."
        )
