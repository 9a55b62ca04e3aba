"""Finding a Java installation, and trying options on it before they can end this process."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._errors import JVMUnavailableError

OLDEST = 17
ARROW_JAR = "pybridge-arrow.jar"
SPARK_JAR = "pybridge-spark.jar"
OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS")

_REMEDY = f"Install a JDK {OLDEST} or later, and set JAVA_HOME to it or put its java on the PATH."
_LIBRARIES = ("lib/server/libjvm.*", "jre/lib/*/server/libjvm.*", "lib/*/server/libjvm.*")
_NESTED = ("Contents/Home", "*", "*/Contents/Home")
_PADDING = " \t\r\n\"'"


@dataclass(frozen=True)
class Jdk:
    home: Path
    library: Path
    version: str
    origin: str


def find(java_home: str | os.PathLike[str] | None = None) -> Jdk:
    """The argument wins, then ``JAVA_HOME``, then the PATH. A wrong one is an error."""
    if java_home is not None:
        return _examine(_as_path(os.fspath(java_home)), "java_home")
    if os.environ.get("JAVA_HOME", "").strip(_PADDING):
        return _examine(_as_path(os.environ["JAVA_HOME"]), "JAVA_HOME")
    java = shutil.which("java")
    if java is None:
        raise JVMUnavailableError(
            f"No Java was found: JAVA_HOME is not set, and there is no java on the PATH. {_REMEDY}"
        )
    return _examine(Path(java), "the PATH")


def own_jar(name: str = "pybridge.jar") -> Path:
    jar = Path(__file__).resolve().parents[1] / name
    if not zipfile.is_zipfile(jar):
        raise JVMUnavailableError(
            f"{jar} is missing or damaged. Run 'make jar' in a checkout, or install pybridge again."
        )
    return jar


def try_options(jdk: Jdk, options: Sequence[str]) -> None:
    """Raises unless a JVM can start in this process with these options.

    It runs ``java -version`` with them: on some, a JVM exits the process that hosts it.
    """
    _check_no_jvm_runs()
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


def _check_no_jvm_runs() -> None:
    """JPype can join only a JVM of its own making, and a process can have no second one."""
    maps = Path("/proc/self/maps")
    mapped = os.fsdecode(maps.read_bytes()) if maps.exists() else ""
    # Importing jnius starts a JVM; it is the one sign of that on a system with no /proc.
    pyjnius = "jnius" in sys.modules
    if pyjnius or any(map(_has_jvm, set(re.findall(r"/.*/libjvm\.so$", mapped, re.M)))):
        raise JVMUnavailableError(
            f"{'pyjnius' if pyjnius else 'A library other than JPype'} has started a JVM in this "
            "process. pybridge cannot join it, and a process can have only one. Use that library "
            "and pybridge in separate processes, or call the Java code from your source."
        )


def _has_jvm(library: str) -> bool:
    count = ctypes.c_int()
    ctypes.CDLL(library).JNI_GetCreatedJavaVMs(None, 0, ctypes.byref(count))
    return count.value > 0


def _as_path(text: str) -> Path:
    """Unquotes and expands a value from a .env file, a Dockerfile or a notebook."""
    if not os.path.exists(text):
        text = os.path.expandvars(text.strip(_PADDING))
    return Path(os.path.expanduser(text))


def _home_of(place: Path, origin: str) -> Path:
    """The JDK's folder, from a path to it, into it or just above it; failing that, the path."""
    if _library(place):
        return place
    real = Path(os.path.realpath(place))
    launchers = (place / "bin/java", place / "java", place)
    if java := next((p for p in launchers if p.name == "java" and os.path.isfile(p)), None):
        # Package managers link to the real launcher. A wrapper script must be run to ask it.
        home = java.resolve().parent.parent
        return home if _library(home) else Path(_java_home_of(java) or home)
    for above in real.parents:
        if real.relative_to(above).parts[0] in ("bin", "jre", "lib") and _library(above):
            return above
    inside = (path for pattern in _NESTED for path in place.glob(pattern))
    homes = sorted({path.resolve() for path in inside if _library(path)})
    if len(homes) > 1:
        raise JVMUnavailableError(
            f"{origin} leads to {place}, which holds several installations of Java. Name one of "
            f"them: {', '.join(map(str, homes))}"
        )
    return homes[0] if homes else place


def _examine(place: Path, origin: str) -> Jdk:
    home = _home_of(place, origin)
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


def _java_home_of(java: Path) -> str | None:
    result = _run(java, "-XshowSettings:properties", "-version")
    found = result and re.search(r"^\s*java\.home = (.+)$", result.stdout, re.M)
    return found[1] if found else None


def _run(java: Path, *arguments: str) -> subprocess.CompletedProcess[str] | None:
    try:
        return subprocess.run(
            [java, *arguments],
            # macOS's stub runs $JAVA_HOME/bin/java, which is the stub again if that is /usr.
            env={name: value for name, value in os.environ.items() if name != "JAVA_HOME"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
