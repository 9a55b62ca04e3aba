"""What ranks must agree on, and when they compare it. No check here is a collective."""

import hashlib
import itertools
import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from .._errors import ShardingError
from . import channels, meetings
from .differences import EXAMPLES, FILES, SETTINGS, TYPES, Terms, difference
from .ranks import Ranks

#: How many loaders this process has made and read, by several keys.
_counts: Counter[tuple[object, ...]] = Counter()

#: The batches after which ranks that vote compare again, for a stream that is not read to its end.
LATER_STEPS = frozenset(8**power for power in range(2, 16))


class Agreement:
    """Compares one loader with the same loader on the other ranks.

    A loader has no name across processes. The vote shows which ones belong together. Those that do
    not vote are paired in two ways, of which either is enough: by the lines of code that made them,
    which an extra loader on one rank does not upset; and as the n-th that their process made and
    the m-th that it read, for ranks that run different lines. A loader counts as read when it is
    asked for a second batch, so that looking at only the first (a peek) never waits.
    """

    def __init__(self, even: bool, sharded: bool) -> None:
        self._even, self._site = even, _call_site() if sharded else ""
        self._made = self._count("made") if sharded else (0, 0)
        self._read: tuple[int, int] | None = None
        self.epochs = itertools.count()
        self.is_settled = False
        #: Whether every rank has turned out to have this loader, and to read it at the same time.
        self.is_attended = False
        #: Where a rank that was late would have told of a difference.
        self.unattended: list[str] = []

    @property
    def name(self) -> str:
        """By its lines of code, once it is read. With even=False the order of reading is free."""
        _, count = self._read if self._even and self._read else self._made
        return f"terms/{self._even}/{self._site}/{count}"

    def settle(self, channel: channels.Channel, terms: Terms) -> str | None:
        """Compares the settings of a loader that does not vote, and returns any problem."""
        self._read = self._read or self._count("read")
        own = {**terms, "name": self.name, "site": self._site}
        own |= {"made": list(self._made), "read": list(self._read)}
        keys, problem, doubt = [], None, None
        first = meetings.first_at(channel, self.name, own)
        # Equal arguments cannot be required, since a path may differ between machines.
        if first["args"] == own["args"] or first["made"][1] == self._made[1]:
            keys, problem = [self.name], difference(SETTINGS, first, own)

        turn = f"terms/read/{self._read[0]}" if self._even else f"terms/made/{self._made[0]}"
        first = meetings.first_at(channel, turn, own)
        if self._has_turn_of(first, own):
            if first["name"] == self.name or not channel.store.check([f"{turn}/over"]):
                keys, problem = [*keys, turn], problem or difference(SETTINGS, first, own)
            elif meetings.arrivals(channel, first["name"]) < channel.size:
                doubt = difference(SETTINGS, first, own)  # This rank is late, or that one is extra.

        problem, self.is_attended = meetings.meet(channel, keys, problem, channels.GRACE_SECONDS)
        if first["rank"] == channel.rank:
            channel.store.set(f"{turn}/over", "")
        if not (problem or self.is_attended):
            problem, self.unattended = doubt, keys
        if problem:
            self._read = None  # The user may correct the positions, and try again.
        return problem

    def _has_turn_of(self, first: Terms, own: Terms) -> bool:
        """Whether the order of making and reading pairs two loaders, and their lines allow it."""
        if first["site"] == own["site"] and first["name"] != own["name"]:
            return False
        same = {name for name in ("source", "args") if first[name] == own[name]}
        same |= {name for name in ("made", "read") if first[name][0] == own[name][0]}
        return same >= {"source", "made"} and (
            "read" in same or (not self._even and "args" in same)
        )

    def _count(self, event: str) -> tuple[int, int]:
        """Counts it among all loaders with its ``even``, and among those of its lines of code."""
        keys = (event, self._even), (event, self._even, self._site)
        _counts.update(keys)
        return _counts[keys[0]], _counts[keys[1]]


class Comparison:
    """One epoch's checks: the loader's settings until they are settled, and what it finds to read.

    ``terms`` gives this rank's for a topic, and ``vote`` is the name of the epoch's vote, if any.
    """

    def __init__(
        self,
        agreement: Agreement,
        channel: channels.Channel,
        terms: Callable[[str], Terms],
        epoch: int,
        vote: str | None,
    ) -> None:
        self._agreement, self._channel, self._terms = agreement, channel, terms
        self._epoch, self._vote = epoch, vote
        self._key: str | None = None
        #: The last step that was checked; -1 after the end.
        self._checked: int | None = None

    @property
    def has_begun(self) -> bool:
        return self._checked is not None

    def after(self, batches: int) -> None:
        """Call it before each further batch until it ``has_begun``, and always under a vote."""
        if self._checked is None or (
            batches in LATER_STEPS and self._vote and batches != self._checked
        ):
            self._check(batches)

    def at_end(self) -> None:
        if self._checked is None:  # Other ranks may have more batches, and check before the second.
            self._check(0)
        if self._checked != -1:
            self._check(-1)

    def _check(self, step: int) -> None:
        agreement, problem = self._agreement, None
        with suppress(RuntimeError):  # The store's host has finished and gone.
            if not (agreement.is_settled or self._vote):
                problem = agreement.settle(self._channel, self._own(SETTINGS))
            elif step < 0:
                problem = meetings.problem_at(self._channel, agreement.unattended)
            problem = problem or self._compare(step)
        if problem:
            agreement.unattended = []
            raise ShardingError(problem)
        agreement.is_settled, self._checked = True, step

    def _compare(self, step: int) -> str | None:
        agreement, topics = self._agreement, [FILES, EXAMPLES]
        if not agreement.is_settled:
            topics = [SETTINGS, *topics, TYPES] if self._vote else [*topics, TYPES]
        if self._key is None:
            self._key = self._vote or f"{agreement.name}/{next(agreement.epochs)}/{self._epoch}"
        # Ctrl-C may have put off this rank's first check by a step.
        key = f"{self._key}/{step if step < 0 or self.has_begun else 'start'}"
        found = {topic: own for topic in topics if (own := self._own(topic))["shared"]}
        problem = None
        for topic, own in found.items():
            first = meetings.first_at(self._channel, f"{key}/{topic}", own)
            # If it went on, it could be first at a later topic, and timing would pick the error.
            if problem := difference(topic, first, own):
                break
        # Ranks with no vote may run apart, and so wait only where they are likely to be together.
        together = agreement.is_attended and (step < 0 or not agreement.is_settled)
        waits = self._vote or (together and (found or not agreement.is_settled))
        problem, _ = meetings.meet(
            self._channel, [key], problem, channels.GRACE_SECONDS * bool(waits)
        )
        return problem

    def _own(self, topic: str) -> Terms:
        return {"rank": self._channel.rank, **self._terms(topic)}


def _call_site() -> str:
    """A hash of the calls under way. Machines may keep the same files in different folders."""
    calls = [
        (os.path.basename(frame.f_code.co_filename), line)
        for frame, line in traceback.walk_stack(sys._getframe())
    ]
    return hashlib.sha256(ascii(calls).encode()).hexdigest()[:16]


def other_rank_with(key: str, ranks: Ranks) -> int | None:
    """Takes a key for this rank, and returns the rank that had taken it before, if another had."""
    first = ranks.rank
    if channel := channels.among(ranks):
        with suppress(RuntimeError):  # The store's host has finished and gone.
            first = int(channel.store.compare_set(key, "", str(ranks.rank)))
    return None if first == ranks.rank else first


def restarted(ranks: Ranks, epoch: int, size: int) -> Callable[[], None] | None:
    """Notes that this rank abandoned the epoch before, and returns the check that all did.

    A rank that alone looked at a batch would be an epoch ahead from then on, and so shuffle
    differently. For other sources the vote finds that out, but one that is read by row has no vote.
    """
    if (channel := channels.among(ranks)) is None:
        return None
    key = f"restart/{size}/{epoch}"
    channel.store.add(key, 1)

    def check() -> None:
        """Called when the epoch is over, by which time all ranks have begun it."""
        deadline = time.monotonic() + 2 * channels.GRACE_SECONDS
        with suppress(RuntimeError):  # The store's host has finished and gone.
            while channel.store.add(key, 0) % channel.size:
                if time.monotonic() > deadline:
                    raise ShardingError(
                        f"The ranks are out of step: this one abandoned an epoch and read epoch "
                        f"{epoch}, and another did not, so rows were repeated and missed. Call "
                        "set_epoch() on every rank before each epoch, and use loader.peek() to "
                        "look at a batch."
                    )
                time.sleep(0.05)

    return check
