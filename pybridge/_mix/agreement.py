"""The checks that all ranks follow one schedule, at one step. Neither is a collective."""

import os
import time
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from .._distributed import channels, meetings
from .._distributed.line import PEEK_ADVICE
from .._distributed.ranks import Ranks
from .._errors import ShardingError
from .._loader.position import Progress

#: How many mixes this process has compared among each set of ranks, which pairs them.
_compared: Counter[channels.Channel] = Counter()


class Agreement:
    """Compares one mix with the same mix on the ranks that read its loaders in step.

    A *look* is an epoch that is left after one batch. The loaders' epochs stay open, so no vote
    learns of it, and a rank that alone has looked would wait for ever for its next batch.
    """

    def __init__(self) -> None:
        self._keys: dict[channels.Channel, str] = {}
        #: The looks that all ranks are known to have had.
        self._looks = 0
        #: The last epoch, and what tells the others if it was a look. Dropping its iterator does.
        self._last: tuple[Progress, Callable[[], object]] | None = None

    def check_same(self, ranks: Ranks, terms: str) -> None:
        """Call it before a mix's first batch. A rank that comes late still finds a difference."""
        if (channel := channels.among(ranks)) is None:
            return
        key, problem = f"mix/{_compared[channel]}", None
        with suppress(RuntimeError):  # The store's host has finished and gone.
            rank, first = meetings.first_at(channel, key, [channel.rank, terms])
            if first != terms:
                problem = (
                    f"The ranks would take batches from different loaders: rank {rank}'s Mix has "
                    f"{first}, and rank {channel.rank}'s has {terms}. Pass the same weights and "
                    "steps on all ranks, and load states of the same step."
                )
            problem, _ = meetings.meet(channel, [key], problem, channels.GRACE_SECONDS)
        _compared[channel] += 1
        self._keys[channel] = key
        if problem:
            raise ShardingError(problem)

    def watch(self, iterator: object, progress: Progress) -> None:
        """Call it as an epoch begins."""
        looks = {channel: f"{key}/look/{self._looks}" for channel, key in self._keys.items()}
        tell = weakref.finalize(iterator, _tell, looks, progress, os.getpid())
        tell.atexit = False
        self._last = progress, tell

    def check_in_step(self) -> None:
        """Call it before each epoch. After a look, it waits for the others to have had it."""
        if self._last and _is_look(self._last[0]):
            self._last[1]()
            for channel, key in self._keys.items():
                with suppress(RuntimeError):
                    self._await_look(channel, key)
            self._looks, self._last = self._looks + 1, None

    def _await_look(self, channel: channels.Channel, key: str) -> None:
        began = since = time.monotonic()
        while meetings.arrivals(channel, f"{key}/look/{self._looks}") < channel.size:
            now = time.monotonic()
            if meetings.arrivals(channel, key) < channel.size:  # Some rank is still starting.
                since = min(now, began + channel.timeout.total_seconds())
            if now - since > 2 * channels.GRACE_SECONDS:
                raise ShardingError(
                    "The ranks are out of step: this one left the mix after one batch, as by "
                    f"next(iter(mix)), and another has not within {now - began:.0f} s. If all do, "
                    f"call torch.distributed.barrier() just before the loop. {PEEK_ADVICE}"
                )
            time.sleep(min((now - began) / 8, 0.05))


def _is_look(progress: Progress) -> bool:
    """A trainer's ranks all do the same."""
    return progress.received == 1 != progress.batches and progress.reader is None


def _tell(looks: dict[channels.Channel, str], progress: Progress, process: int) -> None:
    # A forked child shares the store's connection, and must not speak for its parent.
    if _is_look(progress) and process == os.getpid():
        for channel, key in looks.items():
            with suppress(RuntimeError):
                meetings.meet(channel, [key], None, 0)
