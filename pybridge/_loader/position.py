"""Where a loader is: the epoch under way, and where the next one starts."""

from dataclasses import dataclass, field, replace
from typing import Any

from .._distributed.ranks import RowSteps
from .trail import Trail


@dataclass(frozen=True)
class Place:
    """A point between two batches. Its fields are keys of the saved state, and it is pickled."""

    epoch: int
    #: For a ``RowSource``, the rows that all ranks have read; else this rank's batches.
    position: int = 0
    #: How the source was sharded. A count of batches is valid only for the same numbers.
    world_size: int = 1
    workers: int = 1
    #: The rank that was here, if ranks may be at different places; else None.
    rank: int | None = None
    #: For a source that is replayed on resume, what came before this place: see ``Trail``.
    order: str | None = field(default=None, compare=False)


@dataclass(slots=True)
class Progress:
    """How far one epoch has come. It is apart from the iterator, which it outlives."""

    start: Place
    steps: RowSteps | None
    received: int = 0
    finished: bool = False
    #: Under Lightning, how many batches it reads ahead of training; else None.
    ahead: int | None = None
    trail: Trail | None = None
    #: The batches from ``start`` to the epoch's end, if the loader has a length.
    batches: int | None = None

    def place(self) -> Place:
        """The place after the last batch that the trainer has used."""
        used = max(self.received - (self.ahead or 0), 0)
        # Lightning stops at len() without another next(), so ``finished`` is never set.
        counted_out = self.ahead is not None and self.batches is not None and used >= self.batches
        if self.finished or counted_out:
            return Place(self.start.epoch + 1, rank=self.start.rank)
        position = self.start.position + used * (self.steps.step_rows if self.steps else 1)
        if self.steps:
            position = min(position, self.steps.size)
        order = self.trail.order(used) if self.trail and used else self.start.order
        return replace(self.start, position=position, order=order)


class Position:
    """The current epoch, and the place chosen for the next by ``set_epoch`` or a saved state."""

    def __init__(self, start: Place | None = None) -> None:
        self.current: Progress | None = None
        self._chosen = start
        self._received_when_chosen = 0
        #: Whether the chosen place came from a saved state.
        self._loaded = start is not None

    @property
    def is_chosen(self) -> bool:
        """Whether the user said where the next epoch starts."""
        return self._chosen is not None

    @property
    def loaded(self) -> Place | None:
        """The place from a saved state, until an epoch has started there."""
        return self._chosen if self._loaded else None

    def upcoming(self) -> Place:
        return self._chosen or Place(self.current.start.epoch + 1 if self.current else 0)

    def choose(self, place: Place, loaded: bool = False) -> None:
        self._received_when_chosen = self.current.received if self.current else 0
        self._chosen, self._loaded = place, loaded

    def set_epoch(self, epoch: int) -> None:
        if self._chosen is None or self._chosen.epoch != epoch:
            self.choose(Place(epoch))

    def begin(self, progress: Progress, iterator: Any, run: object) -> None:
        """Starts the epoch here and in its iterator at once: no signal handler runs in between."""
        self.current, self._chosen, iterator.run = progress, None, run

    def reached(self) -> Place:
        """The place to save: the chosen one, unless batches were received after the choice."""
        current = self.current
        if current is None or (self._chosen and current.received == self._received_when_chosen):
            return self.upcoming()
        place = current.place()
        return self._chosen if self._chosen and place.epoch > current.start.epoch else place
