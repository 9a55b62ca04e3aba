"""Finding a Java installation, and trying options on it before they can end this process."""

import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ._errors import JVMUnavailableError

OLDEST = 17
OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS")

_REMEDY = f"Install a JDK {OLDEST} or later, and set JAVA_HOME to it or put its java on the PATH."
_LIBRARIES = ("lib/server/libjvm.*", "jre/lib/*/server/libjvm.*", "lib/*/server/libjvm.*")


@dataclass(frozen=True)
class Jdk:
    home: Path
    library: Path
    version: str
    origin: str


def find(java_home: str | os.PathLike[str] | None = None) -> Jdk:
    """The argument wins, then ``JAVA_HOME``, then the PATH. A wrong one is never passed over."""
    if java_home is not None:
        return _examine(Path(java_home).expanduser(), "java_home")
    if os.environ.get("JAVA_HOME"):
        return _examine(Path(os.environ["JAVA_HOME"]).expanduser(), "JAVA_HOME")
    java = shutil.which("java")
    if java is None:
        raise JVMUnavailableError(
            f"No Java was found: JAVA_HOME is not set, and there is no java on the PATH. {_REMEDY}"
        )
    home = Path(java).resolve().parent.parent
    if _library(home) is None:
        # A version manager's shim, or macOS's stub: only running it tells where it leads.
        home = Path(_property(Path(java), "java.home") or home)
    return _examine(home, "the PATH")


def own_jar() -> Path:
    jar = Path(__file__).resolve().with_name("pybridge.jar")
    if not zipfile.is_zipfile(jar):
        raise JVMUnavailableError(
            f"{jar} is missing or damaged. Run 'make jar' in a checkout, or install pybridge again."
        )
    return jar


def try_options(jdk: Jdk, options: Sequence[str]) -> None:
    """Runs ``java -version`` with the options: on some, a JVM exits the process that hosts it."""
    inherited = [f"{name}={os.environ[name]}" for name in OPTION_VARIABLES if os.environ.get(name)]
    # A debugger's agent would wait for its client here.
    tried = [option for option in options if "jdwp" not in option]
    java = jdk.home / "bin" / "java"
    if not (tried or inherited) or "jdwp" in "".join(inherited) or not java.exists():
        return
    result = _run(java, *tried, "-version")
    if result is not None and result.returncode != 0:
        raise JVMUnavailableError(
            f"Java {jdk.version} refuses the options {' '.join([*tried, *inherited])}:\n"
            f"{result.stdout.strip()}\nCorrect or remove them in jvm_args or the environment."
        )


def _examine(home: Path, origin: str) -> Jdk:
    if (home / "Contents/Home").is_dir():
        home = home / "Contents/Home"
    version = _version(home)
    major = re.match(r"(?:1\.)?(\d+)", version)
    if major and int(major[1]) < OLDEST:
        raise JVMUnavailableError(
            f"{origin} leads to Java {major[1]} ({version}) in {home}, and pybridge needs "
            f"{OLDEST} or later. {_REMEDY}"
        )
    library = _library(home)
    if library is None:
        problem = "has no lib/server/libjvm" if home.is_dir() else "is not a folder"
        raise JVMUnavailableError(
            f"{origin} leads to {home}, which {problem}. It must be the folder that holds "
            f"bin/java. {_REMEDY}"
        )
    return Jdk(home.resolve(), library, version, origin)


def _library(home: Path) -> Path | None:
    found = (path for pattern in _LIBRARIES for path in home.glob(pattern))
    return next((path for path in found if path.suffix in (".so", ".dylib")), None)


def _version(home: Path) -> str:
    release = home / "release"
    if release.is_file():
        found = re.search(r'^JAVA_VERSION="(.+)"', release.read_text(errors="replace"), re.M)
        if found:
            return found[1]
    result = _run(home / "bin" / "java", "-version")
    found = re.search(r'version "(.+?)"', result.stdout if result else "")
    return found[1] if found else "of unknown version"


def _property(java: Path, name: str) -> str | None:
    result = _run(java, "-XshowSettings:properties", "-version")
    found = result and re.search(rf"^\s*{re.escape(name)} = (.+)$", result.stdout, re.M)
    return found[1] if found else None


def _run(java: Path, *arguments: str) -> subprocess.CompletedProcess[str] | None:
    try:
        return subprocess.run(
            [java, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
