"""Where a loader is: the epoch under way, and where the next one starts."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

from .._distributed.tally import Tally
from .._jvm import runtime

#: As a place's order, the data before it is not checked.
ANY_ORDER = "any"
#: As its leg, its epoch has the order of states of formats 1 and 2.
RELEASED = "released"
#: Starts the leg of a place at the start of an epoch, if it is that of the epoch before.
ENDED = "ended:"
#: Starts the leg, as Java writes it, of a source that never ends.
_ENDLESS = "endless:"
#: As its position, this rank has finished an epoch that others have not.
FINISHED = 1 << 62


@dataclass(frozen=True)
class Place:
    """A point between two batches. Its fields are keys of saved states and of pickles."""

    epoch: int
    #: Java's ``Plan`` says what it counts. It is 0 at the start of an epoch.
    position: int = 0
    #: How the source was sharded. A count of batches is valid only for the same numbers.
    world_size: int = 1
    workers: int = 1
    #: The rank that was here, if ranks may be at different places; else None.
    rank: int | None = None
    #: What Java's ``Trail`` noted of the batches before this place, and checks in a resume.
    order: str | None = field(default=None, compare=False)
    #: What the vote noted of all the ranks: the text of a ``Tally``.
    tally: str | None = field(default=None, compare=False)
    #: Java's ``Leg``, which says what the position counts from and what is left.
    leg: str | None = field(default=None, compare=False)

    @staticmethod
    def unpickled(values: dict[str, Any]) -> "Place":
        """From what ``asdict`` made of one."""
        if "parts" not in values:
            return Place(**values)
        parts = tuple(Place(**part) for part in values["parts"])
        return replace(Places(**values), parts=parts)

    @property
    def next_start(self) -> int:
        """The first epoch that starts here or later."""
        return self.epoch + (self.position > 0)

    @property
    def is_endless(self) -> bool:
        """Whether its source never ends, so that any other epoch would only repeat rows."""
        return (self.leg or "").startswith(_ENDLESS)

    @property
    def owner(self) -> int | None:
        """The rank that was here, if it says."""
        rank, colon, _ = (self.order or "").partition(":")
        return int(rank) if colon else self.rank

    def own_position(self, rank: int) -> int:
        """The position in a rank's own feed, which differs where ranks have sent batches."""
        return self.position + Tally(self.tally).surplus(rank)

    @property
    def own_leg(self) -> str | None:
        """Its leg, unless that is of the epoch before."""
        return None if (self.leg or "").startswith(ENDED) else self.leg

    def anew(self) -> "Place":
        """For a place at the start of an epoch, the same for any rank."""
        return Place(self.epoch, leg=self.leg if self.leg == RELEASED else None)


@dataclass(frozen=True)
class Places(Place):
    """Those of all the ranks, until a loader knows its own rank. Its position is the furthest."""

    parts: tuple[Place, ...] = ()

    @property
    def is_endless(self) -> bool:
        return any(part.is_endless for part in self.parts)


class Reader(Protocol):
    """A trainer whose place is not simply after the last batch that it has received."""

    def untrained(self, finished: bool) -> int:
        """How many of those it would want again after a resume."""

    def is_over(self) -> bool:
        """Whether it will take no more of the epoch."""


@dataclass(slots=True)
class Progress:
    """How far one epoch has come. It is apart from the iterator, which it outlives."""

    start: Place
    #: What each batch adds to the position, and where that ends if the source is read by row.
    stride: int
    end: int | None
    #: For such a source, the batches from the start to the end.
    batches: int | None
    #: This rank, and what each has taken from its own feed.
    rank: int
    tally: Tally
    received: int = 0
    finished: bool = False
    reader: Reader | None = None
    #: Java's ``Trail``; None for an epoch of a mix.
    trail: Any = None
    #: The leg as it was at the start, for a process that can no longer ask Java.
    leg: str | None = None

    def taken_in(self, steps: int) -> int:
        """How many batches this rank took from its own feed in so many steps from the start."""
        return steps + self.tally.surplus(self.rank, steps) - self.tally.surplus(self.rank)

    def is_endless(self) -> bool:
        return bool(self.trail and not runtime.unavailable and self.trail.plan.isEndless())

    def place(self) -> Place:
        """The place after the last batch that the trainer has used."""
        untrained = self.reader.untrained(self.finished) if self.reader else 0
        used = max(self.received - untrained, 0)
        ended = (self.finished and not untrained) or (
            used and self.reader and self.reader.is_over()
        )
        if ended and not self.is_endless():
            return self._after_the_end()
        if not used:
            # Other ranks may have begun with the present splits, and there may be more later.
            apart = self.start.rank is not None and not runtime.unavailable
            is_dealt = apart and self.trail.plan.hasRoster()
            return replace(self.start, leg=str(self.trail.leg(0))) if is_dealt else self.start
        position = self.start.position + used * self.stride
        position = min(position, self.end or position)
        order, leg = None, self.leg
        if self.trail is not None and not runtime.unavailable:
            taken = self.taken_in(used)
            order, leg = self.trail.order(taken), leg and self.trail.leg(taken)
        order, leg, tally = order and str(order), leg and str(leg), self.tally.text(used)
        return replace(self.start, position=position, order=order, tally=tally, leg=leg)

    def _after_the_end(self) -> Place:
        """Where other ranks may not have ended, a list of all needs to know how this one read."""
        start = self.start
        if start.rank is None:
            return Place(start.epoch + 1)
        leg = self.leg if runtime.unavailable else self.leg and str(self.trail.plan.text(None))
        return Place(
            start.epoch + 1, 0, start.world_size, start.workers, start.rank, leg=leg and ENDED + leg
        )


class Position:
    """The current epoch, and the place chosen for the next by ``set_epoch`` or a saved state."""

    def __init__(self, start: Place | None, chooser: str = "state") -> None:
        self.current: Progress | None = None
        self._chosen = start
        self._received_when_chosen = 0
        #: Who chose it: a saved ``"state"``, ``"set_epoch"``, or None for the loader itself.
        self._chooser: str | None = chooser
        #: Whether every epoch has the released order. Uneven ranks may have saved their released
        #: states in different epochs, and would not change to the new order in the same one.
        self.stays_released = False

    @property
    def is_chosen(self) -> bool:
        """Whether the next epoch starts elsewhere than after the current one."""
        return self._chosen is not None

    @property
    def is_given(self) -> bool:
        """Whether it was the user, or a checkpoint, that said where."""
        return self.is_chosen and self._chooser is not None

    @property
    def loaded(self) -> Place | None:
        """The place from a saved state, until an epoch has started there."""
        return self._chosen if self._chooser == "state" else None

    @property
    def told(self) -> int | None:
        """The epoch that ``set_epoch`` has chosen, until it has started."""
        return self._chosen.epoch if self._chosen and self._chooser == "set_epoch" else None

    def pickled(self) -> dict[str, Any]:
        """The arguments that make a position which goes on from this one, as plain data."""
        start = self.reached() if self.current or self.is_chosen else None
        from_state = start and (start.position or self.told != start.epoch)
        return {"place": start and asdict(start), "chooser": "state" if from_state else "set_epoch"}

    def upcoming(self) -> Place:
        if self._chosen is None and self.current and self.current.is_endless():
            return self.current.place()
        place = self._chosen or Place(self.current.start.epoch + 1 if self.current else 0)
        return replace(place, leg=RELEASED) if self.stays_released and not place.position else place

    def choose(self, place: Place, chooser: str | None = None) -> None:
        self._received_when_chosen = self.current.received if self.current else 0
        self._chosen, self._chooser = place, chooser

    def set_epoch(self, epoch: int) -> None:
        """A place that is chosen within that epoch stays."""
        if self._chosen is None or self._chosen.epoch != epoch:
            self.choose(Place(epoch), "set_epoch")
        elif not self._chosen.position:
            leg = self._chosen.own_leg
            self.choose(self._chosen if leg else Place(epoch), "set_epoch")

    def drop_choice_of_current(self) -> None:
        """Takes a ``set_epoch`` that came just after its epoch began as if it had come before."""
        if self.current and self.told == self.current.start.epoch:
            self._chosen = None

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
