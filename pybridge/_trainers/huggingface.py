"""Epochs and steps under Hugging Face's Trainer.

It works out the epoch to resume from the steps taken and the loader's ``len()``. With no ``len()``
it counts from 0 again, and its ``set_epoch(0)`` would discard the state that was loaded.

With a ``len()`` that other ranks or another batch size have changed, it would go on at the wrong
step, or find no epoch left and never call the loader. No callback can change those numbers, so when
it asks for the length, two of its methods are wrapped for one call each.
"""

import math
import sys
import traceback
from collections.abc import Callable
from typing import Any

from .._errors import OrderError

#: The Trainer's method that asks for the length, before those in ``_WRAPPED`` run.
PLANNING = "set_initial_training_values"
_WRAPPED = ("_init_training_state", "_prepare_for_training")


def calling_trainer(method: str | None = None) -> Any:
    """The Trainer on the stack, or None. Anyone else's ``set_epoch(0)`` is obeyed."""
    kind = getattr(sys.modules.get("transformers.trainer"), "Trainer", None)
    for frame, _ in traceback.walk_stack(sys._getframe()) if kind else ():
        is_its_code = str(frame.f_globals.get("__name__")).startswith("transformers.")
        is_its_code &= method in (None, frame.f_code.co_name)
        if is_its_code and kind and isinstance(trainer := frame.f_locals.get("self"), kind):
            return trainer
    return None


class Epochs:
    """Turns the Trainer's epoch numbers into one loader's."""

    def __init__(self) -> None:
        self._offset = 0
        #: The Trainer's state, which each call of ``train()`` makes anew.
        self._run: object = None
        #: The loader's number for that run's first epoch, once ``align`` has found it.
        self._first: int | None = None

    def align(self, trainer: Any, length: int, rest: Callable[[], tuple[int, int]]) -> None:
        """Has the Trainer go on where a loaded state does, and count its steps from there.

        Args:
            rest: Returns the first epoch that has batches left, and how many if it is begun.
        """
        if not all(hasattr(trainer, name) for name in _WRAPPED):
            return  # ``translate`` refuses it.

        def start(original: Any, steps: int, per_epoch: int, epochs: int, *more: Any) -> Any:
            counted = original(steps, per_epoch, epochs, *more)
            if per_epoch != _updates(trainer, length):  # It does not read the loader as it is.
                return counted
            self._first, left = rest()
            if not trainer.state.global_step:
                return counted
            _wrap_once(trainer, "_prepare_for_training", prepare)
            return _go_on(trainer, length, left, epochs)

        def prepare(original: Any, steps: int, *more: Any) -> Any:
            """The learning rate's schedule must end with the last step."""
            return original(trainer.state.max_steps, *more)

        _wrap_once(trainer, "_init_training_state", start)

    def translate(self, trainer: Any, epoch: int, loaded: int | None, told: int | None) -> int:
        """Returns the loader's number for the Trainer's.

        Args:
            loaded: The epoch of a saved state that is loaded and not yet used.
            told: The epoch that the user has given to ``set_epoch``, if it has not begun.
        """
        if loaded is not None:
            _check_can_resume(trainer)
            self._offset = (max(loaded, epoch) if self._first is None else self._first) - epoch
        elif trainer.state is not self._run:
            resumes = trainer.state.global_step > 0
            if resumes and told is None and not trainer.args.ignore_data_skip:
                raise OrderError(
                    f"The Trainer resumes at step {trainer.state.global_step}, and the loader has "
                    "no state, so its data would start again. Save loader.state_dict() with each "
                    "checkpoint, and call loader.load_state_dict() before train(). To start the "
                    "data again on purpose, pass ignore_data_skip=True."
                )
            self._offset = told - epoch if resumes and told is not None else 0
        self._run, self._first = trainer.state, None
        return epoch + self._offset


def _go_on(trainer: Any, length: int, left: int, epochs: int) -> tuple[int, int]:
    """Returns the Trainer's epoch and the batches that it has had of it, and sets its last step.

    ``global_step`` stays, so that later checkpoints have higher numbers.
    """
    state, args, per_epoch = trainer.state, trainer.args, _updates(trainer, length)
    epoch = math.ceil(state.epoch) - bool(left)
    left = left or length
    if args.max_steps > 0:
        # Its last epoch is fixed already, so it counts from a lower number if it needs more.
        later = state.max_steps - state.global_step - _updates(trainer, left)
        epoch = min(epoch, epochs - 1 - max(math.ceil(later / per_epoch), 0))
    else:
        done = (epoch + 1) * per_epoch - _updates(trainer, left)
        state.max_steps += state.global_step - done
    had = 0 if args.ignore_data_skip else length - left
    return epoch, had - had % args.gradient_accumulation_steps


def _updates(trainer: Any, batches: int) -> int:
    return math.ceil(batches / int(trainer.args.gradient_accumulation_steps))


def _wrap_once(trainer: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The next call of that method goes to the wrapper, which gets the method first."""

    def once(*values: Any) -> Any:
        delattr(trainer, name)
        return wrapper(getattr(trainer, name), *values)

    setattr(trainer, name, once)


def _check_can_resume(trainer: Any) -> None:
    """A resume is right only if the Trainer can be kept from skipping batches by its own count."""
    kind = sys.modules["transformers.trainer"].Trainer
    for name in "get_resumed_dataloader", PLANNING, *_WRAPPED:
        if not (hasattr(kind, name) or trainer.args.ignore_data_skip):
            raise OrderError(
                f"This version of transformers has no Trainer.{name}, so it would skip batches "
                "that the loader's state has yet to give. Install transformers 5.27, or pass "
                "ignore_data_skip=True."
            )
