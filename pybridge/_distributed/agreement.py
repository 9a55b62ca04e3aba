"""What ranks must agree on, compared through the process group's store.

No check here is a collective, and each waits only a few seconds, so a rank that reads alone is
never stuck.
"""

import itertools
import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from .._errors import ShardingError
from . import channels
from .ranks import Ranks

# Loaders with even=True and with even=False are counted apart.
_made = {True: itertools.count(), False: itertools.count()}
_read = {True: itertools.count(), False: itertools.count()}

#: Among the terms, a hash of the first examples of a stream that every rank reads whole.
FIRST_EXAMPLES = "first_examples"
#: Likewise, the source's maps, filters and slices.
STEPS = "steps"
#: Likewise, a digest of how fields turn values into ids.
IDS = "ids"

_STREAM_REMEDY = (
    "Each rank reads the whole stream and keeps its share, so the stream must give the same "
    "examples in the same order everywhere. Sort its input and seed its random numbers, or take a "
    "Shard as the method's first parameter and split the data by it."
)
_SETTINGS_REMEDY = (
    "Give every rank the same settings and data: each takes its own share of one order. For a "
    "loader that only some ranks read, or whose data is this rank's own, pass world_size=1."
)
_STEPS_REMEDY = (
    "Give every rank the same map(), filter() and slice() calls, with the same args: the loader "
    "shares out the rows itself. An argument that is meant to differ can be a Path, or come from "
    "sources.env(). For data that is this rank's own, pass world_size=1."
)
_FILES_REMEDY = (
    "Give every rank the same files. If each has called sources.frame(), its rows or their order "
    "differ: sort them, or write them once, with a path, and read that with sources.arrow(). For "
    "data that is this rank's own, pass world_size=1."
)
_IDS_REMEDY = (
    "Give each Field the same hash and vocab on every rank. Sort words that come from a set, whose "
    "order differs between processes."
)
_PLACE_REMEDY = (
    "The ranks are out of step. Load the same state and call set_epoch() alike on every rank, and "
    "use loader.peek() to look at a batch."
)


#: What one rank tells the others about a loader. Its ``source`` and the digest of its ``args`` tell
#: one loader from another, and ``shared`` has by name the values that every rank must have.
Terms = dict[str, Any]


class Agreement:
    """Compares one loader's terms with those of the same loader on the other ranks, once.

    A loader has no name across processes, so it is identified by two counts: it is the n-th loader
    that its process made, and the m-th that it read. A loader counts as read when it is asked for a
    second batch, so that looking at only the first (a peek) never waits. If the counts differ
    between ranks, these may be different loaders, and nothing is compared.
    """

    def __init__(self, even: bool, sharded: bool) -> None:
        self._even = even
        self._made = next(_made[even]) if sharded else None
        self._read: int | None = None
        self._settled = False

    def check_for(self, terms: Callable[[], Terms], ranks: Ranks) -> Callable[[], None] | None:
        """Returns the check for an epoch, or None if it is done or the ranks cannot talk."""
        channel = None if self._settled else channels.among(ranks)
        return partial(self._compare, channel, terms) if channel else None

    def _compare(self, channel: channels.Channel, terms: Callable[[], Terms]) -> None:
        if self._read is None:
            self._read = next(_read[self._even])
        # With even=False the ranks may read their loaders in any order.
        key = f"terms/read/{self._read}" if self._even else f"terms/made/{self._made}"
        own = {"rank": channel.rank, "made": self._made, "read": self._read, **terms()}
        problem, _ = compare(channel, key, own, partial(self._judge, own), channels.GRACE_SECONDS)
        if problem:
            self._read = None  # The user may correct the positions, and try again.
            raise ShardingError(problem)
        self._settled = True

    def _judge(self, own: Terms, first: Terms) -> str | None:
        # Equal arguments cannot be required, since a path may differ between machines.
        same = {name for name in own if first[name] == own[name]}
        if same >= {"source", "made"} and ("read" in same or (not self._even and "args" in same)):
            return _difference(first, own)
        return None


def compare(
    channel: channels.Channel,
    key: str,
    own: Any,
    judge: Callable[[Any], str | None],
    patience: float,
) -> tuple[str | None, int]:
    """Has each rank judge what the first one gave for a key.

    Returns a problem that any has found, and how many ranks have come.
    """
    store, deadline = channel.store, time.monotonic() + patience
    with suppress(RuntimeError):  # The store's host has finished and gone.
        if problem := judge(json.loads(store.compare_set(key, "", json.dumps(own)))):
            store.set(f"{key}/problem", problem)
        arrived, pause = store.add(f"{key}/arrived", 1), 0.001
        # A rank that comes after the deadline still sees the first one's value, and judges it.
        while not problem and arrived < channel.size and time.monotonic() < deadline:
            time.sleep(pause)
            arrived, pause = arrivals(channel, key), min(2 * pause, 0.1)
        if not problem and store.check([f"{key}/problem"]):
            problem = store.get(f"{key}/problem").decode()
        return problem, arrived
    return None, 0


def arrivals(channel: channels.Channel, key: str) -> int:
    """How many ranks have come to ``compare`` a key by now."""
    return int(channel.store.add(f"{key}/arrived", 0))


def other_rank_with(key: str, ranks: Ranks) -> int | None:
    """Takes a key for this rank, and returns the rank that had taken it before, if another had."""
    first = ranks.rank
    if channel := channels.among(ranks):
        with suppress(RuntimeError):  # The store's host has finished and gone.
            first = int(channel.store.compare_set(key, "", str(ranks.rank)))
    return None if first == ranks.rank else first


def _difference(first: Terms, own: Terms) -> str | None:
    theirs, ours = first["shared"], own["shared"]
    names = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
    if not names:
        return None
    told = [
        f"rank {side['rank']} has " + ", ".join(f"{name}={values[name]}" for name in names)
        for side, values in ((first, theirs), (own, ours))
    ]
    remedy = _PLACE_REMEDY if {"epoch", "position"}.issuperset(names) else _SETTINGS_REMEDY
    if STEPS in names:  # Other steps also make another size, or other first examples.
        remedy = _STEPS_REMEDY
    elif names == [FIRST_EXAMPLES]:
        remedy = _STREAM_REMEDY
    elif "files" in names:
        remedy = _FILES_REMEDY
    harm = "samples would be repeated and lost"
    if names == [IDS]:
        harm, remedy = "a value would have different ids", _IDS_REMEDY
    return (
        f"The ranks' loaders of {own['source'] or 'a live object'} differ, so {harm}: "
        f"{' and '.join(sorted(told))}. {remedy}"
    )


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
