"""Where a DataFrame is written."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._errors import BridgeExistsError, BridgeTypeError, BridgeValueError, StorageError
from .._exit import at_exit


def temporary() -> Path:
    """Makes a folder that is removed at exit."""
    folder = Path(tempfile.mkdtemp(prefix="pybridge-spark-")).absolute()
    at_exit(lambda: shutil.rmtree(folder, ignore_errors=True))
    return folder


def parse(path: object) -> Path:
    """Checks a ``path`` argument, and makes it absolute."""
    if not isinstance(path, str | os.PathLike):
        raise BridgeTypeError(f"path must be a str or a Path, not {path!r}.")
    text = re.sub("^file:(//)?(?=/)", "", os.fsdecode(path))
    if scheme := re.match(r"(\w[\w+.-]+):/", text):
        raise BridgeValueError(
            f"path is a {scheme[1]}: URL, and trainers map local files. Pass the path at which "
            "executors and trainers both mount that store. Or write there with "
            "df.write.format('pybridge'), and pass a mount or a copy to sources.arrow()."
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
        f"{folder} already exists, and sources.spark() never overwrites. To read what was written "
        f"there, use sources.arrow({str(folder)!r}). Otherwise remove it, or pass another path."
    )
