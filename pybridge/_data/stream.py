"""A stream of batches, as the loader, the device and the vote all see it."""

import enum
from typing import Protocol

from .batch import Batch


class Head(enum.IntEnum):
    """What is at the head of a stream. The numbers are the ordinals of Java's ``Head``."""

    #: Not known yet: a worker is still making the next batch, or finding that there is none.
    PENDING = 0
    READY = 1
    END = 2
    FAILED = 3
    CANCELLED = 4
    #: Only in a vote: it is pending because an endless source has no rows, so others need not wait.
    QUIET = 5


class Batches(Protocol):
    """Batches in order. Only one thread at a time may use it."""

    #: The result of ``take``. It stays until the caller clears it: Ctrl-C can lose a return value.
    batch: Batch | None

    def take(self) -> bool:
        """Sets ``batch`` if one is ready, and returns whether it is set."""

    def adopt(self) -> None:
        """Makes a waiting ``batch`` ready for use on the calling thread. It takes no other."""

    def peek(self) -> Head:
        """Says what follows ``batch``, without waiting or asking Java to make anything."""

    def wait(self, seconds: float) -> Head:
        """Waits at most this long for the head to be anything but ``PENDING``, and returns it."""
