"""How ranks compare values through the process group's store.

A meeting is no collective, and waits only a few seconds, so a rank that comes alone is never stuck.
Each rank judges its own value by that of the first to come, however late it is itself.
"""

import json
import time
from collections.abc import Sequence
from typing import Any

from .channels import Channel


def first_at(channel: Channel, key: str, own: Any) -> Any:
    """Returns the value of the first rank that has come to a key, which may be this one."""
    return json.loads(channel.store.compare_set(key, "", json.dumps(own)))


def meet(
    channel: Channel, keys: Sequence[str], problem: str | None, patience: float
) -> tuple[str | None, bool]:
    """Tells the others of this rank's problem, if any, and waits until all are at one of the keys.

    Returns a problem that any rank has found, and whether all have come.
    """
    store, deadline = channel.store, time.monotonic() + patience
    for key in keys if problem else ():
        store.set(f"{key}/problem", problem)
    arrived, pause = max((store.add(f"{key}/arrived", 1) for key in keys), default=0), 0.0005
    while keys and not problem and arrived < channel.size and time.monotonic() < deadline:
        time.sleep(pause)
        arrived, pause = max(arrivals(channel, key) for key in keys), min(1.5 * pause, 0.1)
    return problem or problem_at(channel, keys), arrived >= channel.size


def problem_at(channel: Channel, keys: Sequence[str]) -> str | None:
    store = channel.store
    found = (store.get(f"{key}/problem") for key in keys if store.check([f"{key}/problem"]))
    return next(found, b"").decode() or None


def arrivals(channel: Channel, key: str) -> int:
    return int(channel.store.add(f"{key}/arrived", 0))
