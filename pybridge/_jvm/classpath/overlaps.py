"""The classes that two entries of a class path both hold, of which the JVM uses the first."""

import functools
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..._errors import BridgeValueError, warn
from . import jars

_SHOWN = 5
# The package's own classes are meant to win, and Boot's launcher is never run.
_HARMLESS = ("org.pybridge.", "org.jpype.", "org.springframework.boot.loader.")


@dataclass
class Overlap:
    """The classes of ``hidden`` that the JVM takes from ``used``, which comes first."""

    used: Path
    hidden: Path
    different: list[str]
    identical: list[str]


def find(entries: list[Path], among: Collection[Path]) -> Iterator[Overlap]:
    """Where an entry of ``among`` is hidden, if the JVM searches ``entries`` in their order."""
    checksums = functools.cache(jars.checksums)
    packages = {one: None if one.is_dir() else jars.summary(one).packages for one in entries}
    for place, entry in enumerate(entries):
        taken: set[str] = set()
        for earlier in entries[:place] if entry in among else ():
            overlap = Overlap(earlier, entry, [], [])
            if common := _common_packages(entry, earlier, packages):
                ours, theirs = (_classes(one, common, checksums) for one in (entry, earlier))
                for file in sorted((ours.keys() & theirs.keys()) - taken):
                    names = overlap.identical if ours[file] == theirs[file] else overlap.different
                    names.append(file.removesuffix(".class").replace("/", "."))
                    taken.add(file)
            if overlap.different or overlap.identical:
                yield overlap


def refuse(asked: list[Path], searched: list[Path], source: str | None) -> None:
    """Raises if the JVM's class path gives another class than ``asked`` alone would give.

    Overlaps within ``asked`` are as under ``java -cp``, and are the caller's choice. Two versions
    of one library there get a warning. If the class named ``source`` is hidden itself,
    ``ClassFinder`` gives ``asked`` a class loader of its own, in which nothing is.
    """
    asked = jars.with_neighbours(asked)
    within = find(asked, asked)
    unused = {(one.hidden, name) for one in within for name in one.different + one.identical}
    lines, fatal = [], False
    for one in find(jars.with_neighbours(searched), asked):
        chosen = one.used in asked[: asked.index(one.hidden)]
        names = [name for name in one.different if not name.startswith(_HARMLESS)]
        names = [name for name in names if chosen or (one.hidden, name) not in unused]
        if not names or (chosen and _library(one.used) != _library(one.hidden)):
            continue
        if source and one.used not in asked and _dotted(source) in map(_dotted, names):
            return
        example = _dotted(min(names, key=lambda name: "$" in name))
        count = f"{len(names)} classes differ, such as " if len(names) > 1 else ""
        lines.append(f"\n  {one.hidden} is hidden by {one.used}: {count}{example}")
        fatal |= not chosen
    more = f"\n  and {len(lines) - _SHOWN} more" if len(lines) > _SHOWN else ""
    message = (
        "The JVM has one class path, where the first entry wins, and it has other versions of "
        f"classes in this classpath:{''.join(lines[:_SHOWN])}{more}\nUse one version in the whole "
        "process: take the other out, or put the entry that wins first in this classpath. Loaders "
        "that need different versions need separate processes."
    )
    if fatal:
        raise BridgeValueError(message)
    if lines:
        warn(message)


def _dotted(name: str) -> str:
    return name.replace("$", ".")


def _library(entry: Path) -> str | Path:
    """``jackson-core`` for ``jackson-core-2.17.2.jar``; with no version, the entry itself."""
    found = re.fullmatch(r"(.+?)(?:_\d[\d.]*)?-\d.*\.jar", entry.name, re.I)
    return found[1] if found else entry


def _common_packages(
    one: Path, other: Path, packages: dict[Path, frozenset[str] | None]
) -> Collection[str]:
    """A folder has no list of packages: it may be a whole project, and is never walked whole."""
    match packages[one], packages[other]:
        case frozenset() as ours, frozenset() as theirs:
            return ours & theirs
        case None, None:
            return set(_common_folders(one, other, ""))
    listed, folder = (packages[one], other) if packages[other] is None else (packages[other], one)
    return {name for name in listed or () if os.path.isdir(f"{folder}/{name}")}


def _common_folders(one: Path, other: Path, package: str) -> Iterator[str]:
    with suppress(OSError):
        names = set(os.listdir(one / package)).intersection(os.listdir(other / package))
        yield package
        for name in names:
            if name.isidentifier() and not (one / package / name).is_symlink():
                yield from _common_folders(one, other, os.path.join(package, name))


def _classes(
    entry: Path, packages: Collection[str], checksums: Callable[[Path], dict[str, int]]
) -> dict[str, int]:
    """The CRC of each class of those packages, by its file's name."""
    with suppress(OSError, zipfile.BadZipFile):
        if not entry.is_dir():
            found = checksums(entry).items()
            return {file: crc for file, crc in found if file.rpartition("/")[0] in packages}
        files = (os.path.join(one, name) for one in packages for name in os.listdir(entry / one))
        return {one: zlib.crc32((entry / one).read_bytes()) for one in filter(jars.is_class, files)}
    return {}
