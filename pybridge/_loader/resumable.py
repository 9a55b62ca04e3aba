"""What a loader and a mix do alike: give epochs to a loop or a trainer, and close."""

import weakref
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import NoReturn, TypeVar

from .._data.batch import Batch
from .._errors import BridgeTypeError, OrderError, whole_number
from .._trainers import huggingface, lightning
from .engine import close_after
from .following import Epoch, Following, catch_up
from .position import Place, Position, Reader
from .settings import JAVA_INT_MAX

_Self = TypeVar("_Self", bound="Resumable")


class Resumable:
    #: Why it cannot be used as a ``Dataset``, for errors.
    _NOT_A_DATASET: str

    def __init__(self, position: Position) -> None:
        self._position = position
        self._trainer_epochs = huggingface.Epochs()
        #: Lightning's training loop, once that has read this.
        self._fit: lightning.Fit | None = None
        self._iterator: weakref.ref[Epoch] | None = None
        self._closed = False

    def __iter__(self) -> Iterator[Batch]:
        self._check_open()
        caller = lightning.caller_of(self)
        new_epoch = partial(self._new_epoch, caller)
        if not isinstance(caller, lightning.Fit):
            return new_epoch()
        self._fit = caller
        return Following(self, self._position, caller, new_epoch, self._batches_before)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: object) -> NoReturn:
        raise BridgeTypeError(f"It has no items by index. {self._NOT_A_DATASET}")

    def __enter__(self: _Self) -> _Self:
        self._check_open()
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        close_after(exception, self._close)

    def close(self) -> None:
        """Stops the workers and closes the sources. Tensors that Python holds stay valid."""
        self._close(hurried=False)

    def set_epoch(self, epoch: int) -> None:
        """Sets the next epoch's number. A position loaded for that same epoch is kept.

        An endless source has only one epoch, so once that has begun this does nothing. The loaders
        of a mix go on from where they are; before its first batch, new ones get this number too.
        """
        position = self._position
        trainer, loaded = huggingface.calling_trainer(), position.loaded
        # A Trainer that needs one more epoch than it has planned counts from -1.
        epoch = whole_number("epoch", epoch, -1 if trainer and loaded else 0, JAVA_INT_MAX - 1)
        is_endless = position.upcoming().is_endless
        if trainer:
            saved = loaded.epoch if loaded else None
            epoch = self._trainer_epochs.translate(trainer, epoch, saved, position.told)
        elif loaded and epoch < loaded.epoch and not is_endless:
            raise OrderError(
                f"set_epoch({epoch}) would discard the loaded state, which is in epoch "
                f"{loaded.epoch}, and repeat data. Count epochs from loader.state_dict()['epoch']. "
                "To start over, make a new Loader and load no state."
            )
        if not is_endless:
            position.set_epoch(epoch)

    def _align(self, length: int) -> None:
        """Call it from ``__len__``, so that a Trainer that asks goes on where a state does."""

        def rest(place: Place) -> tuple[int, int]:
            """The first epoch with batches from a place on, and how many are left if begun."""
            left = max(length - self._batches_before(place), 0) if place.position else 0
            return place.epoch if left else place.next_start, left

        loaded = self._position.loaded
        if loaded and (trainer := huggingface.calling_trainer(huggingface.PLANNING)):
            self._trainer_epochs.align(trainer, length, partial(rest, loaded))

    def _catch_up(self) -> None:
        """Call it before a state is saved."""
        if self._fit and not self._closed:
            catch_up(self, self._position, self._fit)

    def _turn_to(self, iterator: Epoch) -> None:
        """Ends the epoch of any other iterator."""
        if self._iterator is None or self._iterator() is not iterator:
            self._end_epoch("replaced")
            self._iterator = weakref.ref(iterator)

    def _end_epoch(self, why: str) -> None:
        if iterator := self._iterator and self._iterator():
            iterator.end(why)

    @abstractmethod
    def _new_epoch(self, reader: Reader | None) -> Epoch: ...

    @abstractmethod
    def _batches_before(self, place: Place) -> int:
        """How many batches of its epoch this rank has had at a place."""

    @abstractmethod
    def _check_open(self) -> None: ...

    @abstractmethod
    def _close(self, hurried: bool) -> None: ...
