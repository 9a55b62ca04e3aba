"""Files that pybridge keeps between runs, and that several ranks may make at once."""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pybridge").absolute()


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Yields a path to write, which appears as ``target`` only once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.part")
    try:
        yield partial
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def turn(place: Path) -> Iterator[None]:
    """Lets one process at a time fill a folder, so that the others find the work done.

    The lock only saves repeated work, so where it cannot be taken, all processes go ahead.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            place.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((place / "lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Closing alone would leave it locked by a child that was forked meanwhile.
            stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)
        yield
