"""The check that all ranks follow one schedule. It is no collective."""

from collections import Counter
from contextlib import suppress

from .._distributed import channels, meetings
from .._distributed.ranks import Ranks
from .._errors import ShardingError

#: How many mixes this process has compared among each set of ranks, which pairs them.
_compared: Counter[channels.Channel] = Counter()


def check_same(ranks: Ranks, terms: str) -> None:
    """Call it before a mix's first batch. A rank that comes late still finds a difference."""
    if (channel := channels.among(ranks)) is None:
        return
    key, problem = f"mix/{_compared[channel]}", None
    with suppress(RuntimeError):  # The store's host has finished and gone.
        rank, first = meetings.first_at(channel, key, [channel.rank, terms])
        if first != terms:
            problem = (
                f"The ranks would take batches from different loaders: rank {rank}'s Mix has "
                f"{first}, and rank {channel.rank}'s has {terms}. Pass the same weights and steps "
                "on all ranks, and load states of the same step."
            )
        problem, _ = meetings.meet(channel, [key], problem, channels.GRACE_SECONDS)
    _compared[channel] += 1
    if problem:
        raise ShardingError(problem)
