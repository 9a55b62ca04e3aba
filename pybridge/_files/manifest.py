"""Keeps a listing from being taken while a Spark write is being committed or copied.

Java's ``Manifests`` checks all the rest. But it runs later, when the folder may be whole and the
listing still short, and only on folders that gave a file.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from .._errors import BridgeValueError
from .tree import Tree

_NAME = "_pybridge_manifest"
_WRITTEN = re.compile(r"part-.*\.([0-9a-f]{16})\.arrow")
_LISTED = re.compile(r"^file \w+ \d+ \d+ ([^\r\n]+)", re.MULTILINE)
_REMEDY = "Write it again, or copy the whole folder."


def check_listing(folder: Path, names: Collection[str], tree: Tree) -> None:
    """Raises unless these names, which were listed before this call, are all of a whole write."""
    try:
        text = tree.text(folder / _NAME)
    except FileNotFoundError:
        text = ""
    writes = {named[1]: name for name in names if (named := _WRITTEN.fullmatch(name))}
    for write, name in writes.items():
        if write not in text:
            raise BridgeValueError(
                f"{folder / name} is from a Spark write that no {_NAME} in its folder lists: the "
                f"job failed or is still running, or the copy is partial. {_REMEDY}"
            )
    if missing := set(_LISTED.findall(text)).difference(names):
        raise BridgeValueError(
            f"{folder} does not match its manifest: {min(missing)} is missing. {_REMEDY}"
        )
    if not names and tree.is_folder(folder / "_temporary"):
        raise BridgeValueError(
            f"{folder} has only _temporary, so the job that writes there failed or is still "
            "running. Wait for it, write it again, or remove the folder."
        )


def check_folders_of(files: Iterable[Path], tree: Tree) -> None:
    """For files that were named one by one or by a glob, and so may be only some of a write."""
    for folder in sorted({file.parent for file in files if _WRITTEN.fullmatch(file.name)}):
        check_listing(folder, tree.names(folder), tree)
