"""Files as they were when a description was made."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .._errors import BridgeFileError, BridgeValueError

#: A file of up to four times this is hashed whole. Saved states depend on how files are hashed.
_SAMPLE_BYTES = 8 << 10


class File(NamedTuple):
    path: Path
    size: int
    #: Of the size, and of the bytes at the start, the middle and the end, where formats keep
    #: their schema, index and statistics. Unlike the two below, it is the same for a copy.
    content: int
    inode: int
    modified: int
    #: Only an object has one. It then stands for the content, which is not read.
    tag: str = ""


class Snapshot:
    """Some files, in order. It pickles."""

    #: If the files are temporary, they last as long as this does.
    _keeper: object = None

    def __init__(self, paths: Iterable[Path], keeper: object = None) -> None:
        self._keeper = keeper
        self.files = [_read(path) for path in paths]

    def paths(self) -> list[Path]:
        return [file.path for file in self.files]

    def root(self) -> Path:
        """The innermost folder that holds them all."""
        return Path(os.path.commonpath(list({os.path.dirname(one.path) for one in self.files})))

    def check_unchanged(self, label: str) -> None:
        """Raises if a file is gone or was written to. A copy in its place is as good."""
        for index, file in enumerate(self.files):
            try:
                status = file.path.stat()
            except OSError as error:
                raise _unreadable(file.path, error) from error
            was = file.inode, file.modified, file.size
            if (status.st_ino, status.st_mtime_ns, status.st_size) == was:
                continue
            now = _read(file.path)
            if now.content != file.content or now.inode == file.inode:
                size = f"has {now.size} bytes, not {file.size}"
                raise BridgeValueError(
                    f"{file.path} has changed since {label} was called: it "
                    f"{'was written to' if now.size == file.size else size}. Call that again, and "
                    "make a new Loader."
                )
            self.files[index] = now


def samples_of(size: int) -> list[tuple[int, int]]:
    """Where each part starts that tells a file's content, and its length."""
    sample = _SAMPLE_BYTES
    parts = [(0, sample), (size // 2, sample), (size - 2 * sample, 2 * sample)]
    return parts if size > 4 * sample else [(0, size)]


def content_of(size: int, samples: Iterable[bytes]) -> int:
    digest = hashlib.sha256(b"".join([str(size).encode(), *samples])).digest()
    return int.from_bytes(digest[:8], "big")


def _read(path: Path) -> File:
    try:
        with path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            size = status.st_size
            parts = [os.pread(file.fileno(), length, start) for start, length in samples_of(size)]
    except OSError as error:
        raise _unreadable(path, error) from error
    return File(path, size, content_of(size, parts), status.st_ino, status.st_mtime_ns)


def _unreadable(path: Path, error: OSError) -> BridgeFileError:
    return BridgeFileError(
        f"{path} cannot be read: {error.strerror}. Restore it, or leave it out of paths."
    )
