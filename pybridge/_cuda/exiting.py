"""Has Python's exit wait for slow calls on Java's threads.

Pinning a large block can outlast the JVM's shutdown, and a thread that then came back into a
finalising Python would abort the process.
"""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .. import _exit

_EXIT_SECONDS = 10.0
_POLL_SECONDS = 0.002

_calls: set[object] = set()
_has_begun = False


@functools.cache
def watch() -> None:
    """Must be called once the JVM runs, so that the wait comes before its shutdown."""
    _exit.at_exit(_await_calls)


@contextmanager
def delayed() -> Iterator[bool]:
    """Delays exit for the block. It yields false if that is too late, and nothing slow may run."""
    call = object()
    try:
        _calls.add(call)
        yield not _has_begun
    finally:
        _calls.discard(call)


def _await_calls() -> None:
    global _has_begun
    _has_begun, deadline = True, time.monotonic() + _EXIT_SECONDS
    while _calls and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
