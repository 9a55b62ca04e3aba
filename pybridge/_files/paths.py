"""From what users write as ``paths`` to a list of files.

It needs no JVM, and only finds them. Java's ``Listing`` judges what it found, for every format.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .._errors import BridgeFileError, BridgeTypeError
from .tree import Tree

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

#: A format's say on a folder. It gets the folder and the sorted names in it that are not hidden,
#: of files and folders, and returns those to read, in order. It may raise.
Chooser = Callable[[Path, list[str]], list[str]]

#: The files that one folder or glob gave, and the folders that it took whole. It is pickled.
Search = tuple[list[Path], list[Path]]


def items_of(paths: Paths) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    if isinstance(paths, bytes) or not isinstance(paths, Iterable):
        raise BridgeTypeError(
            f"paths must be a file, a folder, a glob or a list of those, not {paths!r}."
        )
    items = sorted(paths, key=str) if isinstance(paths, set | frozenset) else list(paths)
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise BridgeTypeError(f"An item of paths must be a str or a Path, not {item!r}.")
    if not items:
        raise BridgeFileError("paths is empty. Name a file, a folder or a glob.")
    return list(map(os.fsdecode, items))


def find(items: list[str], choose: Chooser, tree: Tree) -> tuple[list[Path], list[Search]]:
    """Returns absolute paths, in the order given, and sorted within a folder or a glob.

    A file that is named outright is in no search.
    """
    named = [(text, tree.path_of(text)) for text in items]
    tree.look_at(path for _, path in named)
    searches: list[Search] = []
    found = [file for text, path in named for file in _expand(text, path, choose, tree, searches)]
    return found, searches


def is_hidden(name: str) -> bool:
    """Writers name their own records so. ``_day=1`` is a partition, as it is to Spark."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def without(endings: tuple[str, ...], folder: Path, names: list[str], tree: Tree) -> list[str]:
    """Leaves out the files with these endings. A folder such as ``kind=.json`` stays."""
    return [name for name in names if not name.endswith(endings) or tree.is_folder(folder / name)]


def _expand(
    text: str, path: Path, choose: Chooser, tree: Tree, searches: list[Search]
) -> list[Path]:
    # Brackets are common in real names, so a path that exists is never a glob.
    matches = [] if not text else [path] if tree.exists(path) else _glob(path, tree)
    folders: list[Path] = []
    walks = (_walk(match, choose, tree, (), folders) for match in matches)
    files = list(dict.fromkeys(file for walk in walks for file in walk))
    if not files:
        raise BridgeFileError(
            f"No data file matches {text!r} (looked for {path}). Pass a file, a folder or a glob; "
            "in those two, names that start with '.' or '_' are passed over."
        )
    if files != [path]:
        searches.append((files, folders))
    return files


def _glob(pattern: Path, tree: Tree) -> list[Path]:
    base, matches = tree.glob(pattern)
    spelt = [part for part in pattern.relative_to(base).parts if is_hidden(part)]
    # A hidden name counts only where the pattern asks for one.
    return sorted(base / one for one in matches if sum(map(is_hidden, one.parts)) <= len(spelt))


def _walk(
    path: Path, choose: Chooser, tree: Tree, above: tuple[Path, ...], folders: list[Path]
) -> Iterator[Path]:
    if tree.is_file(path):
        yield path
    elif not tree.is_folder(path):
        raise BridgeFileError(
            f"{path} is missing, is a link to nothing, or is not a regular file. Restore it, or "
            "name the other files in paths."
        )
    elif (real := tree.real(path)) not in above:  # Else it is a link to a folder that holds it.
        folders.append(path)
        names = sorted(name for name in tree.names(path) if not is_hidden(name))
        for name in choose(path, names):
            yield from _walk(path / name, choose, tree, (*above, real), folders)
