"""Where a DataFrame is written: a new folder of the caller's, or a temporary one."""

import os
import queue
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._errors import BridgeExistsError, BridgeTypeError, BridgeValueError, StorageError
from .._exit import at_exit

#: For each folder in use, a queue that gets its dead weak reference, or first None to keep it.
_awaited: dict[Path, queue.SimpleQueue[object]] = {}


def temporary(kind: str) -> Path:
    """Makes a folder that is removed at exit."""
    folder = Path(tempfile.mkdtemp(prefix=f"pybridge-{kind}-")).absolute()
    at_exit(lambda: shutil.rmtree(folder, ignore_errors=True))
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


def chosen(path: object, kind: str, for_url: str) -> tuple[Path, TemporaryFolder | None]:
    """Returns the absolute folder for a ``path`` argument, and for None also what keeps it.

    ``for_url`` is the remedy for a URL.
    """
    if path is None:
        keeper = TemporaryFolder(kind)
        return keeper.path / "rows", keeper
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
    return folder, None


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


def _exists(folder: Path) -> BridgeExistsError:
    return BridgeExistsError(
        f"{folder} already exists, and pybridge never overwrites. To read what was written there, "
        f"use sources.arrow({str(folder)!r}); of several ranks, let one write while the others "
        "wait at a barrier. Otherwise remove it, or pass another path."
    )


def _remove_if_dropped(folder: Path, news: queue.SimpleQueue[object], dropped: object) -> None:
    if news.get() is dropped:
        shutil.rmtree(folder, ignore_errors=True)
    del _awaited[folder]


def _keep_all() -> None:
    for news in _awaited.copy().values():
        news.put(None)


os.register_at_fork(before=_keep_all)
