"""Maven coordinates. jgo walks the dependencies, and supplies the cache and the repositories.

A file appears in the cache only once it is whole, so ranks share the cache with no lock, and what
is there is used with no network.
"""

import hashlib
import os
import uuid
from pathlib import Path
from typing import Any

from ._errors import BridgeError, BridgeValueError

_TIMEOUT_SECONDS = 60
_REPOSITORIES = "under [repositories] in jgo's settings (~/.config/jgo.conf)"


def fetch(coordinates: list[str]) -> list[Path]:
    """Returns the jars of ``group:artifact:version[:classifier]``, then those they depend on."""
    coordinates = list(dict.fromkeys(coordinates))
    _check_versions(coordinates)
    wanted = ", ".join(coordinates)
    try:
        context = _context()
        asked = [_dependency(context, text) for text in coordinates]
        direct, indirect = context.resolver.resolve(asked)
        needed = [*direct, *(one for one in indirect if one.scope in ("compile", "runtime"))]
        return [one.artifact.resolve().resolve() for one in needed if _has_jar(one.artifact)]
    except ImportError as error:
        raise BridgeError(
            f"Maven coordinates in classpath ({wanted}) need jgo 3.2 or later: {error}. "
            "Run: pip install 'pybridge-jvm[maven]', or pass the jars' paths."
        ) from error
    except _DownloadError as error:
        raise BridgeError(f"Cannot resolve {wanted}: {error}") from error.__cause__
    except Exception as error:
        raise BridgeError(
            f"Cannot resolve {wanted}: jgo failed with {type(error).__name__}: {error}. Check its "
            "settings and the cached POMs, or fetch the jars with Maven or Gradle and pass their "
            "paths."
        ) from error


class _DownloadError(Exception):
    """Of no built-in kind: jgo takes those for a POM with no dependencies, and goes on."""


def _check_versions(coordinates: list[str]) -> None:
    seen: dict[tuple[str, ...], str] = {}
    for text in coordinates:
        group, name, _, *classifier = text.split(":")
        if (other := seen.setdefault((group, name, *classifier), text)) != text:
            raise BridgeValueError(
                f"classpath has both {other} and {text}, and a JVM can load only one. Remove one."
            )


def _context() -> Any:
    from jgo.config import GlobalSettings
    from jgo.constants import MAVEN_CENTRAL_URL
    from jgo.maven import MavenContext, PythonResolver

    settings = GlobalSettings.load()
    resolver = PythonResolver()
    # jgo's own writes in place and only warns of a wrong checksum, so a second rank, or a run
    # after an interrupted one, would load half a jar.
    resolver.download = _download
    repositories = dict(settings.repositories)
    repositories.setdefault("central", MAVEN_CENTRAL_URL)
    return MavenContext(
        resolver, settings.repo_cache, remote_repos=repositories, timeout=_TIMEOUT_SECONDS
    )


def _dependency(context: Any, text: str) -> Any:
    from jgo.maven import Dependency

    group, name, version, *classifier = text.split(":")
    artifact = context.project(group, name).at_version(version).artifact(*classifier)
    # Unless it is raw, jgo also imports it as a BOM, and picks other versions than Maven does.
    return Dependency(artifact, scope="compile", raw=True)


def _has_jar(artifact: Any) -> bool:
    """False for an artifact that only lists dependencies."""
    if artifact.packaging != "jar":
        return False
    return bool(artifact.classifier) or artifact.component.pom().value("packaging") != "pom"


def _download(artifact: Any) -> Path:
    context, component = artifact.context, artifact.component
    if artifact.version.startswith(("[", "(")) or "${" in artifact.version:
        raise _DownloadError(
            f"a POM asks for {component}, and jgo cannot choose a version from that. Add "
            f"'{component.project}:<version>' to classpath."
        )
    if artifact.version.endswith("-SNAPSHOT") and not component.snapshot_metadata:
        component.update_snapshot_metadata()
    target = Path(artifact.cached_path)
    path = f"{component.path_prefix.as_posix()}/{artifact.filename}"
    failure: tuple[str, OSError] | None = None
    for name, root in context.remote_repos.items():
        try:
            if _save(f"{root.rstrip('/')}/{path}", target):
                return target
        except OSError as error:
            failure = failure or (name, error)
    # Repositories go by name, since their URLs may hold passwords.
    if failure:
        raise _DownloadError(
            f"{artifact.filename} is not in the cache {context.repo_cache}, and fetching it from "
            f"{failure[0]!r} failed: {failure[1]}. Try again where the repository is in reach and "
            f"the cache is writable (M2_REPO moves it), or name a mirror {_REPOSITORIES}."
        ) from failure[1]
    raise _DownloadError(
        f"no repository has {artifact.filename} of {component} (tried "
        f"{', '.join(context.remote_repos)}). Check the spelling and the version, or add its "
        f"repository {_REPOSITORIES}."
    )


def _save(url: str, target: Path) -> bool:
    """Returns False if the repository has no such file."""
    from jgo.util import http

    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex}.part")
    sha1 = hashlib.sha1(usedforsecurity=False)
    with http.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == 404:
            return False
        if response.status_code != 200:
            raise OSError(f"HTTP {response.status_code} {response.reason}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                for chunk in response.iter_content(1 << 16):
                    file.write(chunk)
                    sha1.update(chunk)
            checksum = http.get(f"{url}.sha1", timeout=_TIMEOUT_SECONDS)
            if checksum.status_code == 200 and sha1.hexdigest() not in checksum.text.lower():
                raise OSError("the download does not match its published SHA-1 checksum")
            # Another rank may have the file open already, and NFS would fail it on a replacement.
            if not target.exists():
                os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    return True
