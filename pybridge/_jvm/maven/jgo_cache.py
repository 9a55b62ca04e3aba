"""Keeps a cache that jgo filled usable on a machine that cannot fetch Maven's resolver."""

from pathlib import Path
from typing import Any


def cached(coordinates: list[str], local: Path) -> list[Path] | None:
    """The jars, if jgo is installed and needs nothing that is not in the local repository."""
    try:
        from jgo.maven import Dependency, MavenContext, PythonResolver

        resolver = PythonResolver()
        resolver.download = _give_up
        context = MavenContext(resolver, local, remote_repos={})
        asked = []
        for text in coordinates:
            group, name, version, *classifier = text.split(":")
            artifact = context.project(group, name).at_version(version).artifact(*classifier)
            # Unless it is raw, jgo also imports it as a BOM.
            asked.append(Dependency(artifact, scope="compile", raw=True))
        direct, indirect = resolver.resolve(asked)
        needed = [*direct, *(one for one in indirect if one.scope in ("compile", "runtime"))]
        return [one.artifact.resolve() for one in needed if _has_jar(one.artifact)]
    except Exception:
        return None  # The caller's error says how to get the resolver.


class _UnresolvedError(Exception):
    """Not a built-in error: jgo would catch that, and treat the POM as having no dependencies."""


def _give_up(artifact: Any) -> Path:
    raise _UnresolvedError


def _has_jar(artifact: Any) -> bool:
    pom = artifact.component.pom()
    if pom.element("distributionManagement/relocation") is not None:
        raise _UnresolvedError
    is_listing = not artifact.classifier and pom.value("packaging") == "pom"
    return artifact.packaging == "jar" and not is_listing
