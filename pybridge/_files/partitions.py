"""Picks files by their ``name=value`` folders.

A description fixes its files before there is a JVM, so the values are read here as Java's
``Partitions`` reads them. A test compares the two.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from .._errors import BridgeFileError, BridgeTypeError, BridgeValueError
from .paths import Search
from .tree import Tree

Values = dict[str, int | str | None]
Where = Callable[[Values], object]

_NULL = "__HIVE_DEFAULT_PARTITION__"
#: DuckDB's null, which among text may as well be a word.
_NULL_AMONG_NUMBERS = "NULL"
_WHOLE = re.compile(r"-?[0-9]{1,19}")


class Pick:
    """What ``where`` takes of some files."""

    def __init__(self, files: list[Path], where: Where) -> None:
        one_of = {file.parent: file for file in files}
        values = dict(zip(one_of, _values_of(list(one_of)), strict=True))
        first, last = values[files[0].parent], values[files[-1].parent]
        if not first:
            raise BridgeValueError(
                f"where picks files by their name=value folders, and {files[0]} and the others are "
                "in none. To choose rows by a column, use .filter()."
            )
        taken = {folder for folder, own in values.items() if ask(where, own)}
        if not taken:
            span = f"{first}" if first == last else f"from {first} to {last}"
            raise BridgeFileError(
                f"where picks none of the {len(files)} file(s), whose partitions are {span}. "
                "Compare with values of those types: a partition is an int only if all its values "
                "are whole."
            )
        self.files = [file for file in files if file.parent in taken]
        #: One file of each folder that it leaves out.
        self.others = [file for folder, file in one_of.items() if folder not in taken]
        self._where, self._values = where, values
        self._entered = taken.union(*(folder.parents for folder in taken))

    def may_take(self, folder: Path) -> bool:
        """Whether it takes files under a folder, or might once a job has written them."""
        if folder in self._entered or folder in self._values:
            return folder in self._entered
        known: Values = {}
        for name, text in _spellings(folder.parts).items():
            kinds = {type(own[name]) for own in self._values.values() if name in own}
            if kinds:
                known[name] = int(text) if text and int in kinds and _is_whole(text) else text
        try:
            return bool(self._where(known))
        except (KeyError, TypeError):  # It asks about a partition further down.
            return True

    def narrowed(self, searches: list[Search], tree: Tree) -> list[Search]:
        """What Java's ``Listing`` is to judge: a folder that is left out may be unfinished."""

        def counts(folder: Path) -> bool:
            if folder in self._entered:  # A stream's log also has the files that are left out.
                return not tree.is_folder(folder / "_spark_metadata")
            return tree.is_folder(folder / "_temporary") and self.may_take(folder)

        picked = set(self.files)
        return [
            ([file for file in files if file in picked], list(filter(counts, folders)))
            for files, folders in searches
        ]


def ask(where: Where, values: Values) -> bool:
    if not callable(where):
        raise BridgeTypeError(
            "where must be a function of a dict of partition values, such as "
            f"lambda p: p['day'] < 7, not {where!r}."
        )
    try:
        return bool(where(dict(values)))
    except (KeyError, TypeError) as error:
        raise BridgeValueError(
            f"where raised {error!r} for the partition values {values}. It gets only those: to "
            "choose rows by a column within the files, use .filter()."
        ) from error


def _values_of(folders: list[Path]) -> list[Values]:
    """For each folder, every partition's value: None where it is null, or has no such folder."""
    folders = [Path(os.path.normpath(folder)) for folder in folders]
    root = Path(os.path.commonpath(folders))
    while _is_partition(root.name):
        root = root.parent
    spelt = [_spellings(folder.parts[len(root.parts) :]) for folder in folders]
    values: list[Values] = [{} for _ in folders]
    for name in dict.fromkeys(name for own in spelt for name in own):
        texts = [own.get(name) for own in spelt]
        words = {text for text in texts if text is not None}
        is_numeric = words != {_NULL_AMONG_NUMBERS} and all(
            map(_is_whole, words - {_NULL_AMONG_NUMBERS})
        )
        for own, text in zip(values, texts, strict=True):
            if text is None or not is_numeric:
                own[name] = text
            else:
                own[name] = None if text == _NULL_AMONG_NUMBERS else int(text)
    return values


def _spellings(parts: tuple[str, ...]) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in parts if _is_partition(part))
    return {unquote(name): None if text == _NULL else unquote(text) for name, text in pairs}


def _is_partition(name: str) -> bool:
    return name.find("=") > 0


def _is_whole(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text)) and -(1 << 63) <= int(text) < 1 << 63
