"""The classes that two entries of a class path both hold."""

import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from .._jvm import jdks
from .._jvm.classpath import jars

_NAMES_SHOWN = 3


@dataclass
class Overlap:
    """The classes of ``hidden`` that the JVM takes from ``used``, which comes first."""

    used: str
    hidden: str
    different: list[str] = field(default_factory=list)
    identical: list[str] = field(default_factory=list)


def find(paths: list[Path]) -> list[Overlap]:
    """Looks in the JVM's order: the core's jar, ``CLASSPATH``, the Arrow jar, and then these."""
    import jpype

    inherited = filter(os.path.exists, jpype.getClassPath().split(os.pathsep))
    before = [jdks.own_jar(), *map(Path, inherited), jdks.own_jar(jdks.ARROW_JAR)]
    first: dict[str, tuple[Path, int]] = {}
    found: dict[tuple[Path, Path], Overlap] = {}
    for entry in jars.with_neighbours(path.resolve() for path in [*before, *paths]):
        for file, checksum in sorted(_checksums(entry).items()):
            used, expected = first.setdefault(file, (entry, checksum))
            if used != entry:
                overlap = found.setdefault((used, entry), Overlap(str(used), str(entry)))
                names = overlap.identical if checksum == expected else overlap.different
                names.append(file.removesuffix(".class").replace("/", "."))
    return sorted(found.values(), key=lambda overlap: not overlap.different)


def describe(entries: int, overlaps: list[Overlap]) -> str:
    counted = f"{entries} {'entry' if entries == 1 else 'entries'}"
    if not overlaps:
        return f"{counted}, and no class is held twice"
    lines = [f"{counted}. Where two hold a class, the JVM uses the first:"]
    for overlap in overlaps:
        lines.append(f"  {overlap.used} comes before {overlap.hidden}")
        for kind, names in ("different", overlap.different), ("identical", overlap.identical):
            if names:
                lines.append(f"    {len(names)} {kind}: {_some(names)}")
    if overlaps[0].different:
        lines.append("  Keep one version of each library, or put the one that you want first.")
    return "\n".join(lines)


def _some(names: list[str]) -> str:
    shown = sorted(names, key=lambda name: "$" in name)[:_NAMES_SHOWN]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more, which --json lists" if more else "")


def _checksums(entry: Path) -> dict[str, int]:
    if not entry.is_dir():
        return jars.checksums(entry) if jars.summary(entry).packages else {}
    files = {path.relative_to(entry).as_posix(): path for path in entry.rglob("*.class")}
    return {
        name: zlib.crc32(path.read_bytes())
        for name, path in files.items()
        if jars.is_class(name) and path.is_file()
    }
