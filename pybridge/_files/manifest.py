"""Keeps a listing from being taken while Spark commits a job, when it would lack some files.

Java's ``Manifests`` checks all the rest, but later, when the write may have been completed.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from .._errors import BridgeValueError

_NAME = "_pybridge_manifest"
_WRITTEN = re.compile(r"part-.*\.([0-9a-f]{16})\.arrow")


def check_committed(files: Iterable[Path]) -> None:
    """Raises if a file has the name of a write that its folder's manifest does not mention."""
    writes = {
        (file.parent, named[1]): file for file in files if (named := _WRITTEN.fullmatch(file.name))
    }
    for (folder, write), file in writes.items():
        try:
            text = (folder / _NAME).read_bytes()
        except FileNotFoundError:
            text = b""
        if write.encode() not in text:
            raise BridgeValueError(
                f"{file} is from a Spark write that no {_NAME} in its folder lists: the job failed "
                "or is still running, or the copy is partial. Write it again, or copy the whole "
                "folder."
            )
