"""The epochs of a loader or a mix under Lightning, which decides where they start and end."""

from collections.abc import Callable
from typing import Any, Protocol

from .._data.batch import Batch
from .._trainers.lightning import Fit
from .position import Place, Position


class Epoch(Protocol):
    def __iter__(self) -> "Epoch": ...

    def __next__(self) -> Batch: ...

    def finish(self) -> None: ...

    def end(self, why: str) -> None: ...


def catch_up(loader: Any, position: Position, fit: Fit) -> None:
    """Chooses the place that Lightning is at, as far as it knows that yet."""
    if (state := fit.take_state(loader)) is not None:
        loader.load_state_dict(state)
    elif position.current is None and not position.is_given and (epoch := fit.epoch()):
        position.choose(Place(epoch))


class Following:
    """The iterator that Lightning's training loop gets.

    Lightning may make it, and read a batch ahead, before it has restored its checkpoint or run the
    hook that calls ``set_epoch``. So the place is settled only when training asks for a batch.
    An error in ``iter()`` would also be hidden by another, in Lightning's clean-up.
    """

    def __init__(
        self,
        loader: Any,
        position: Position,
        fit: Fit,
        new_epoch: Callable[[], Epoch],
        batches_before: Callable[[Place], int],
    ) -> None:
        self._loader, self._position, self._fit = loader, position, fit
        self._new_epoch, self._batches_before = new_epoch, batches_before
        self._epoch: Epoch | None = None
        #: The batches that Lightning's epoch has room for, if it has a length.
        self._left: int | None = None
        #: The batch that Lightning has read ahead, until it asks for the next.
        self._waiting: Batch | None = None
        self._told = position.told
        last = position.current
        if last and last.received and last.place() == last.start and not position.is_chosen:
            position.choose(last.start)  # It read ahead into that epoch, and trained on none of it.

    def __iter__(self) -> "Following":
        return self

    def __next__(self) -> Batch:
        self._fit.note_asked()
        batch = self._next()
        self._fit.note_given()
        return batch

    def _next(self) -> Batch:
        if self._epoch is None:
            self._epoch = self._start()
            if self._fit.ahead and self._fit.is_direct:
                self._waiting = next(self._epoch)
                return self._waiting
        elif self._waiting is not None:
            waiting, self._waiting = self._waiting, None
            self._settle(waiting)
        if self._left == 0:
            self._epoch.finish()
        elif self._left is not None:
            self._left -= 1
        return next(self._epoch)

    def _start(self) -> Epoch:
        catch_up(self._loader, self._position, self._fit)
        length, had = self._fit.start()
        place = self._position.upcoming()
        if place.is_endless:  # Its position spans all of Lightning's epochs.
            if length is not None and had >= length and not self._fit.recount():
                raise StopIteration
        elif length is not None:
            before = min(self._batches_before(place), length)
            self._left = length - before
            if place.position and (had or self._left):
                self._fit.count_as_had(self._loader, before)
            if not self._left and place.position > 0:
                self._position.choose(place := Place(place.epoch + 1))
                self._left = length
            if had and not place.position and not self._fit.recount():
                raise StopIteration
        return self._new_epoch()

    def _settle(self, waiting: Batch) -> None:
        """If the epoch has begun at the wrong place, it begins again, and refills that batch."""
        if self._told is not None and not self._position.is_chosen:
            self._position.set_epoch(self._told)  # It still counts against a state that comes now.
        catch_up(self._loader, self._position, self._fit)
        self._position.drop_choice_of_current()
        if self._position.is_chosen:
            waiting.clear()
            self._epoch = self._new_epoch()
            if (first := next(self._epoch, None)) is None:  # The place was its epoch's very end.
                self._epoch = self._new_epoch()
                first = next(self._epoch)
            waiting.update(first)
