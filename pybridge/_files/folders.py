"""Where a DataFrame is written: a new folder of the caller's, or a temporary one."""

import functools
import os
import queue
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._errors import BridgeExistsError, BridgeTypeError, BridgeValueError, StorageError
from .._exit import at_exit

#: For each folder in use, a queue that gets its dead weak reference, or first None to keep it.
_awaited: dict[Path, queue.SimpleQueue[object]] = {}


def temporary(kind: str) -> Path:
    """Makes a folder that is removed at exit."""
    folder = Path(tempfile.mkdtemp(prefix=f"pybridge-{kind}-")).absolute()
    _left_for_exit(os.getpid()).add(folder)
    return folder


class TemporaryFolder:
    """A folder that is removed once this object is dropped. Copies of its holder share it.

    After a pickle or a fork another process may read it, and so it stays until exit.
    """

    def __init__(self, kind: str) -> None:
        self.path = temporary(kind)
        # A thread removes it, since Python ignores a Ctrl-C in a finalizer. The callback is in C.
        self._news: queue.SimpleQueue[object] = queue.SimpleQueue()
        arguments = self.path, self._news, weakref.ref(self, self._news.put)
        _awaited[self.path] = self._news
        threading.Thread(
            None, _remove_if_dropped, f"pybridge-{kind}", arguments, daemon=True
        ).start()

    def __deepcopy__(self, memo: object) -> "TemporaryFolder":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """It is unpickled as None: only the original removes the folder."""
        self._news.put(None)
        return type(None), ()


def parse(path: object, for_url: str) -> Path:
    """Checks a ``path`` argument, and makes it absolute. ``for_url`` is the remedy for a URL."""
    if not isinstance(path, str | os.PathLike):
        raise BridgeTypeError(f"path must be a str or a Path, not {path!r}.")
    text = re.sub("^file:(//)?(?=/)", "", os.fsdecode(path))
    if scheme := re.match(r"(\w[\w+.-]+):/", text):
        raise BridgeValueError(
            f"path is a {scheme[1]}: URL, and trainers map local files. {for_url}"
        )
    # Hadoop drops "a/.." from a path, where the system would follow a link first.
    folder = Path(os.path.abspath(os.path.expanduser(text)))
    if os.path.lexists(folder):
        raise _exists(folder)
    return folder


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes the folder, which only one of several callers can, and removes it after a failure."""
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        if os.path.lexists(folder):
            raise _exists(folder) from None
        raise StorageError(
            f"{folder} cannot be made: {error.strerror}. Pass another path."
        ) from error
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@contextmanager
def left_to_server(folder: Path) -> Iterator[None]:
    """For a server that may run as another user. After a failure it removes an empty folder."""
    try:
        yield
    except BaseException:
        with suppress(OSError):
            folder.rmdir()
        raise


def _exists(folder: Path) -> BridgeExistsError:
    return BridgeExistsError(
        f"{folder} already exists, and pybridge never overwrites. To read what was written there, "
        f"use sources.arrow({str(folder)!r}); of several ranks, let one write while the others "
        "wait at a barrier. Otherwise remove it, or pass another path."
    )


@functools.cache
def _left_for_exit(process: int) -> set[Path]:
    """The temporary folders that this process has made, and has not yet removed."""
    folders: set[Path] = set()

    def remove_all() -> None:
        for folder in folders.copy():
            shutil.rmtree(folder, ignore_errors=True)

    at_exit(remove_all)
    return folders


def _remove_if_dropped(folder: Path, news: queue.SimpleQueue[object], dropped: object) -> None:
    if news.get() is dropped:
        shutil.rmtree(folder, ignore_errors=True)
        _left_for_exit(os.getpid()).discard(folder)
    del _awaited[folder]


def _keep_all() -> None:
    for news in _awaited.copy().values():
        news.put(None)


os.register_at_fork(before=_keep_all)
