"""``torch.distributed.checkpoint`` keeps one value for each key, from whichever rank it likes.

That is right for a loader that all ranks share, and for one with ``even=False``, whose state has a
key for its rank. The ranks' states of any other must be equal, which only the saving job can see.
A state that is not known to be equal names its rank, and no other takes it from such a checkpoint.
"""

import sys
import traceback
from collections import Counter
from contextlib import suppress
from typing import Any

from .._errors import ShardingError
from . import channels, meetings

REMEDY = (
    "Where each rank reads data of its own, with world_size=1, pass even=False too: only then does "
    "torch.distributed.checkpoint keep the place of each."
)

_SAVER = "torch.distributed.checkpoint.state_dict_saver"

#: How often each name was saved.
_saves: Counter[str] = Counter()


def is_same_everywhere(loader: object, state: dict[str, Any]) -> bool:
    """Whether this state is on its way into a checkpoint, and every rank has an equal one.

    It raises if they differ and are sure to have the same key, as then one would be lost.
    """
    keys = _keys_in_checkpoint(loader)
    if keys is None or (channel := channels.current()) is None:
        return False
    name = f"saved/{keys}/{state['source']}"
    _saves[name] += 1
    own = ascii(state)
    # Ranks that did not come last time have no such loader, or have it under another key.
    alone = _saves[name] > 1 and meetings.arrivals(channel, f"{name}/{_saves[name] - 1}") == 1
    patience = 0 if alone else channels.GRACE_SECONDS
    key, problem, all_came = f"{name}/{_saves[name]}", None, False
    with suppress(RuntimeError):  # The store's host has finished and gone.
        rank, first = meetings.first_at(channel, key, [channel.rank, own])
        if first != own:
            problem = (
                f"Ranks {rank} and {channel.rank} differ in the data or the place of their loaders "
                f"of {state['source'] or 'a live object'}, and this checkpoint would hold only "
                f"one. {REMEDY}"
            )
        problem, all_came = meetings.meet(channel, [key], problem, patience)
    if problem and keys:
        raise ShardingError(problem)
    return not problem and all_came


def _keys_in_checkpoint(loader: object) -> list[str] | None:
    """Empty if it is within some other object. None unless the whole job is saving it."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        in_saver = frame.f_globals.get("__name__") == _SAVER
        if in_saver and frame.f_code.co_name in ("save", "async_save"):
            given = frame.f_locals
            group = given.get("process_group")
            if given.get("no_dist") or (group and group.size() < channels.dist.get_world_size()):
                return None
            return [key for key, value in given["state_dict"].items() if value is loader]
    return None
