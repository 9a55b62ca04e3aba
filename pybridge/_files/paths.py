"""From what users write as ``paths`` to a list of files.

It needs no JVM, and only finds them. Java's ``Listing`` judges what it found, for every format.
"""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .._errors import BridgeFileError, BridgeTypeError, BridgeValueError

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

#: A format's say on a folder. It gets the folder and the sorted names in it that are not hidden,
#: of files and folders, and returns those to read, in order. It may raise.
Chooser = Callable[[Path, list[str]], list[str]]

#: The files that one folder or glob gave, and the folders that it took whole. It is pickled.
Search = tuple[list[Path], list[Path]]


def find(paths: Paths, choose: Chooser) -> tuple[list[Path], list[Search]]:
    """Returns absolute paths, in the order given, and sorted within a folder or a glob.

    A file that is named outright is in no search.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    if isinstance(paths, bytes) or not isinstance(paths, Iterable):
        raise BridgeTypeError(
            f"paths must be a file, a folder, a glob or a list of those, not {paths!r}."
        )
    searches: list[Search] = []
    items = sorted(paths, key=str) if isinstance(paths, set | frozenset) else paths
    found = [file for item in items for file in _expand(item, choose, searches)]
    if not found:
        raise BridgeFileError("paths is empty. Name a file, a folder or a glob.")
    return found, searches


def is_hidden(name: str) -> bool:
    """Writers name their own records so. ``_day=1`` is a partition, as it is to Spark."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def without(endings: tuple[str, ...], folder: Path, names: list[str]) -> list[str]:
    """Leaves out the files with these endings. A folder such as ``kind=.json`` stays."""
    return [name for name in names if not name.endswith(endings) or (folder / name).is_dir()]


def _expand(item: object, choose: Chooser, searches: list[Search]) -> list[Path]:
    if not isinstance(item, str | os.PathLike):
        raise BridgeTypeError(f"An item of paths must be a str or a Path, not {item!r}.")
    text = os.fsdecode(item)
    if re.match(r"\w[\w+.-]+://", text):
        raise BridgeValueError(
            f"paths has a {text.partition(':')[0]}:// URL, and only local files can be read. Copy "
            "or mount the data, and pass its path."
        )
    path = Path(text).expanduser().absolute()
    # Brackets are common in real names, so a path that exists is never a glob.
    matches = [] if not text else [path] if path.exists() else _glob(path)
    folders: list[Path] = []
    walks = (_walk(match, choose, (), folders) for match in matches)
    files = list(dict.fromkeys(file for walk in walks for file in walk))
    if not files:
        raise BridgeFileError(
            f"No data file matches {text!r} (looked for {path}). Pass a file, a folder or a glob; "
            "in those two, names that start with '.' or '_' are passed over."
        )
    if files != [path]:
        searches.append((files, folders))
    return files


def _glob(pattern: Path) -> list[Path]:
    base = next(parent for parent in pattern.parents if parent.exists())
    rest = pattern.relative_to(base)
    spelt = [part for part in rest.parts if is_hidden(part)]
    matches = map(Path, glob.glob(str(rest), root_dir=base, recursive=True))
    # A hidden name counts only where the pattern asks for one.
    return sorted(base / one for one in matches if sum(map(is_hidden, one.parts)) <= len(spelt))


def _walk(
    path: Path, choose: Chooser, above: tuple[Path, ...], folders: list[Path]
) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif not path.is_dir():
        raise BridgeFileError(
            f"{path} is missing, is a link to nothing, or is not a regular file. Restore it, or "
            "name the other files in paths."
        )
    elif (real := path.resolve()) not in above:  # Else it is a link to a folder that holds it.
        folders.append(path)
        names = sorted(name for name in os.listdir(path) if not is_hidden(name))
        for name in choose(path, names):
            yield from _walk(path / name, choose, (*above, real), folders)
