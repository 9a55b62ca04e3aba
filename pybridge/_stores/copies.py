"""Whole copies of objects, in a folder that all of a machine's processes share.

A copy's name has a hash of the object's URL and version, so it is never out of date. It is written
under a lock as ``NAME.part``, and gets its name once it is whole. A killed process frees its locks.
"""

import asyncio
import errno
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from .._errors import BridgeError, StorageError
from . import loop
from .client import Client, Version

_PIECE_BYTES = 8 << 20
_FILES_AT_ONCE = 16
_PIECES_AT_ONCE = 16
_LONGEST_NAME = 120
_REMEDY = "Make room there, or pass another folder as cache."


def make(client: Client, objects: Mapping[Path, Version], cache: Path) -> list[Path]:
    """Returns each object's copy, once it has made those that no other process makes."""
    copies = {path: _place(path, version, cache) for path, version in objects.items()}
    try:
        missing = {path: one for path, one in objects.items() if _size(copies[path]) != one.size}
        if missing:
            cache.mkdir(parents=True, exist_ok=True)
            _check_room({copies[path]: objects[path].size for path in missing}, cache)
            total = sum(objects[path].size for path in missing)
            with tqdm(
                desc="Copying", total=total, unit="B", unit_scale=True, delay=1, disable=None
            ) as bar:
                loop.run(lambda: _Copier(client, cache, bar.update).run(missing))
    except BridgeError:
        raise
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "its disk is full" if full else error.strerror
        raise StorageError(f"The cache {cache} cannot be written: {cause}. {_REMEDY}") from error
    return list(copies.values())


def _place(path: Path, version: Version, cache: Path) -> Path:
    digest = hashlib.sha256(ascii((str(path), *version.bare())).encode()).hexdigest()[:24]
    name = os.fsencode(path.name)[-_LONGEST_NAME:].decode(errors="ignore")
    return cache / f"{digest}-{name}"


def _part(copy: Path) -> Path:
    return copy.with_name(copy.name + ".part")


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return -1


def _check_room(sizes: Mapping[Path, int], cache: Path) -> None:
    """Other processes may be copying, so what they have written is counted after the room."""
    free = shutil.disk_usage(cache).free
    needed = sum(size - max(_size(_part(copy)), _size(copy), 0) for copy, size in sizes.items())
    if needed > free:
        raise StorageError(
            f"The disk of the cache {cache} is too full: the copies need {needed:,} more bytes, "
            f"and {free:,} are free. {_REMEDY}"
        )


class _Copier:
    def __init__(self, client: Client, cache: Path, advance: Callable[[int], object]) -> None:
        self._client, self._cache, self._advance = client, cache, advance
        self._pieces = asyncio.Semaphore(_PIECES_AT_ONCE)

    async def run(self, objects: Mapping[Path, Version]) -> None:
        """Passes over what another process is copying, and comes back to it."""
        left = dict(objects)

        async def attempt(path: Path) -> None:
            if await self._try(path, objects[path]):
                del left[path]

        while left:
            await loop.each(list(left), attempt, _FILES_AT_ONCE)
            await asyncio.sleep(0.05 * bool(left))

    async def _try(self, path: Path, version: Version) -> bool:
        copy, size = _place(path, version, self._cache), version.size
        part = _part(copy)
        with open(os.open(part, os.O_WRONLY | os.O_CREAT, 0o666), "wb", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have renamed or removed it since it was opened.
                if not os.path.samestat(os.fstat(file.fileno()), part.stat()):
                    return False
            except (BlockingIOError, FileNotFoundError):
                return False
            try:
                if _size(copy) == size:
                    self._advance(size)
                    part.unlink()
                else:
                    file.truncate(0)
                    await self._fill(path, version, file.fileno())
                    await asyncio.to_thread(_sync, part)
                    part.rename(copy)
            except BaseException:
                with suppress(OSError):
                    part.unlink()
                raise
        return True

    async def _fill(self, path: Path, version: Version, file: int) -> None:
        async def copy(start: int) -> None:
            end = min(start + _PIECE_BYTES, version.size)
            async with self._pieces:
                left = memoryview(await self._client.read(path, version, start, end))
                while left:
                    left = left[os.pwrite(file, left, end - len(left)) :]
            self._advance(end - start)

        await loop.each(range(0, version.size, _PIECE_BYTES), copy, _PIECES_AT_ONCE)


def _sync(file: Path) -> None:
    """After a power cut, a copy that has its name must have its bytes."""
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
