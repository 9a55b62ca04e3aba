"""The endless sequence of a mix's batches, which its epochs only cut into lengths."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from .._data.batch import Batch
from .._loader.loader import Loader
from .._loader.position import Place
from .member import Member, Origin, place_before
from .schedule import Schedule

#: A trainer's place is at most so many batches back: one that it read ahead, and one in a step.
_REMEMBERED = 2


class Given(NamedTuple):
    """What the mix has given out. It is replaced whole, so that Ctrl-C cannot split a change."""

    #: The batches from each loader.
    counts: tuple[int, ...]
    #: The loader of the last batch.
    last: Member | None = None
    #: The epoch's last few batches, each as its loader's index and its origin.
    recent: tuple[tuple[int, Origin], ...] = ()
    #: A copy of the very last, if a trainer has only read that ahead.
    ahead: Batch | None = None


class Blend:
    """Each batch that a loader has given is either in ``given``, or waiting in its ``Member``."""

    def __init__(self, loaders: Sequence[Loader], schedule: Schedule) -> None:
        self.members = [Member(index, loader) for index, loader in enumerate(loaders)]
        self.schedule = schedule
        self.given = Given((0,) * len(loaders))
        self._lock = threading.Lock()

    def offer(self, given: Given, is_ahead: bool) -> tuple[Member, Given] | None:
        """Has the batch that follows ``given`` wait in a member. None if a thread has taken it.

        To take it, remove it from that member, and make the second result the new ``given``.
        """
        with self._lock:
            if given is not self.given:
                return None
            index = self.schedule.next_after(given.counts)
            member = self.members[index]
            batch, origin = member.fetch(given.last is None)
            counts, recent = _added(given.counts, index, 1), (*given.recent, (index, origin))
            ahead = batch.copy() if is_ahead else None
            return member, Given(counts, member, recent[-_REMEMBERED:], ahead)

    def begin_epoch(self, epoch: int, take_back: bool) -> None:
        """With ``take_back``, a batch that was only read ahead is given again."""
        counts, last, recent, ahead = self.given
        if take_back and last and ahead is not None:
            index, origin = recent[-1]
            given = Given(_added(counts, index, -1), last)
            self.given, last.waiting = given, ((ahead, origin), *last.waiting)
        else:
            self.given = Given(counts, last)
        if not any(self.given.counts):
            for member in self.members:
                member.start_at(epoch)

    def before(self, batches: int) -> tuple[list[int], list[Place | None]]:
        """Returns the counts and the loaders' places as they were before the epoch's last batches.

        A place is None where it is the one that the loader has reached.
        """
        counts = list(self.given.counts)
        origins = [one.waiting[0][1] if one.waiting else None for one in self.members]
        for index, origin in self.given.recent[::-1][:batches]:
            counts[index] -= 1
            origins[index] = origin
        return counts, [place_before(origin) if origin else None for origin in origins]

    def go_to(self, counts: Sequence[int], places: Sequence[Place | None]) -> None:
        """The inverse of ``before``."""
        self.given = Given(tuple(counts))
        for member, place in zip(self.members, places, strict=True):
            if place:
                member.go_to(place)

    def close(self, hurried: bool) -> None:
        """Closes every loader, even if one raises. The places stay."""
        self.given = self.given._replace(ahead=None)
        with ExitStack() as stack:
            for member in self.members:
                stack.callback(member.close, hurried)


def _added(counts: tuple[int, ...], index: int, change: int) -> tuple[int, ...]:
    return (*counts[:index], counts[index] + change, *counts[index + 1 :])
