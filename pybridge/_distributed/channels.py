"""A gloo group of pybridge's own, so that a vote is never matched with a user's collective."""

import ctypes
import hashlib
import itertools
import os
import threading
import weakref
from collections import deque
from datetime import timedelta
from typing import Any

import torch.distributed

from .. import _exit, _torch
from .._errors import ShardingError
from .messages import Message
from .ranks import Ranks

#: torch's type stubs leave out most of its stores and groups.
dist: Any = torch.distributed

#: How long a rank waits for the others at the start of an epoch before it goes on without them.
#: If only this rank looks at a batch, they may be waiting for it in a collective of the user's.
GRACE_SECONDS = 5.0

NETWORK_REMEDY = (
    "set GLOO_SOCKET_IFNAME on every rank to the network interface that joins them (such as eth0, "
    "or lo on one machine), or pass even=False."
)

_LEAST_TIMEOUT = timedelta(minutes=1)


class Channel:
    """The gloo group and its store. There is one for each set of ranks that shares a loader.

    Closing a group waits for messages that a rank which has left will never answer, so it is never
    closed. It connects on a background thread, because connecting waits for every rank.
    """

    def __init__(self, default_store: Any, generation: int, members: tuple[int, ...]) -> None:
        """``members`` are the job's ranks, in their order here; none stands for all."""
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        name = hashlib.sha256(repr(members).encode()).hexdigest()[:16]
        self.store = dist.PrefixStore(f"pybridge/{attempt}/{generation}/{name}", default_store)
        self.timeout = max(default_store.timeout, _LEAST_TIMEOUT)
        self.rank = members.index(dist.get_rank()) if members else dist.get_rank()
        self.size = len(members) or dist.get_world_size()
        #: Counts the epochs that have voted, so that every rank has the same number for each.
        self.passes = itertools.count()
        self._failure: Exception | None = None
        self._group: Any = None
        self._lock = threading.Lock()
        self._unsent: list[Message] = []
        # Kept, because a gloo thread that freed a tensor would need the GIL, even during exit.
        self._recent: deque[Message] = deque(maxlen=256)
        self._exiting = threading.Event()
        self._connecting: threading.Thread | None = None
        # Never freed, not even at exit: that would close the group.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def send(self, message: Message) -> None:
        """Starts a message once, or queues it until the group is connected. It never waits."""
        with self._lock:
            if self._group is not None:
                self._recent.append(message)
                message.start(self._group)
                return
            if message not in self._unsent:
                self._recent.append(message)
                self._unsent.append(message)
            if self._connecting is None:
                self._connecting = threading.Thread(target=self._connect, daemon=True)
                self._connecting.start()
                _exit.at_exit(self._stop_connecting)

    def check_connected(self) -> None:
        """Raises if connecting has failed. It may still be under way."""
        if self._failure is not None:
            raise ShardingError(
                "even=True stops the ranks together through a gloo group, which could not be set "
                f"up: {self._failure}\nUnless another rank has died, {NETWORK_REMEDY}"
            ) from self._failure

    def _connect(self) -> None:
        try:
            # It polls, since a blocking call would lock the user's own calls out of the store.
            arrived = self.store.add("arrived", 1)
            pause = 0.002
            while arrived < self.size:
                if self._exiting.wait(pause):
                    return
                arrived, pause = self.store.add("arrived", 0), min(2 * pause, 0.1)
            store = dist.PrefixStore("gloo", self.store)
            group = dist.ProcessGroupGloo(store, self.rank, self.size, self.timeout)
            with self._lock:
                for message in self._unsent:
                    message.start(group)
                self._group, self._unsent = group, []
        except Exception as error:
            self._failure = error

    def _stop_connecting(self) -> None:
        self._exiting.set()
        if self._connecting is not None:
            self._connecting.join(0.5)


_generations = itertools.count()
#: The default process group, its generation, and the channel for each set of its ranks.
_current: tuple[Any, int, dict[tuple[int, ...], Channel | None]] | None = None


def current(members: tuple[int, ...] = ()) -> Channel | None:
    """The channel among some ranks of the default process group, which must be initialised, or all.

    None if that group has no store. MPI's has a bare ``Store``, all of whose methods raise.
    """
    global _current
    if _current is None or _current[0]() is not dist.group.WORLD:
        _current = (weakref.ref(dist.group.WORLD), next(_generations), {})
    _, generation, known = _current
    if members not in known:
        store = inner = _torch.default_store()
        while isinstance(inner, dist.PrefixStore):
            inner = inner.underlying_store
        usable = type(inner) is not dist.Store
        known[members] = Channel(store, generation, members) if usable else None
    return known[members]


def among(ranks: Ranks) -> Channel | None:
    """None unless the loader is shared out among exactly the ranks of a process group."""
    return current(ranks.members) if ranks.can_talk() else None


def required(ranks: Ranks) -> Channel:
    channel = current(ranks.members)
    if channel is None:
        raise ShardingError(
            "even=True stops the ranks together through the store of the default process group, "
            f"and its backend, {dist.get_backend()}, has none. Start the default group with gloo "
            "or nccl (torch.distributed.new_group can add one for MPI), or pass even=False."
        )
    return channel
