"""Puts up-to-date jars into the Python package. It needs only the standard library.

A jar's comment holds a digest of its sources, so a stale one is never taken for current.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import fetch_jars
from fetch_jars import PINS, ROOT

OLDEST_GRADLE = (8, 8)


class Module(NamedTuple):
    """One jar. It compiles against the core's jar, and against pinned sets of other jars."""

    #: Of the jar, and of the Gradle project.
    name: str
    #: The Gradle project's folder, and the folder that has ``src/main``.
    project: str
    folder: str
    #: Sets in ``PINS``, which a build with no Gradle compiles against.
    pinned: tuple[str, ...] = ()
    #: Whether it runs in a JVM that is not pybridge's, and so carries the core's classes.
    standalone: bool = False

    @property
    def jar(self) -> Path:
        return ROOT / "pybridge" / f"{self.name}.jar"

    def files(self, kind: str) -> list[Path]:
        """The files of one kind: "java" or "resources"."""
        folder = ROOT / self.folder / "src" / "main" / kind
        found = folder.rglob("*.java" if kind == "java" else "*")
        return sorted(filter(Path.is_file, found), key=Path.as_posix)


CORE = Module("pybridge", ".", "java")
MODULES = [
    CORE,
    Module("pybridge-arrow", "java/formats", "java/formats", ("arrow", "parquet", "kafka")),
    Module("pybridge-spark", "java/spark", "java/spark", ("spark",), standalone=True),
]


def version() -> str:
    found = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text("utf-8"), re.M)
    assert found
    return found[1]


def digest(module: Module) -> bytes:
    sha = hashlib.sha256(version().encode() + (b"" if module == CORE else digest(CORE)))
    # The build scripts hold the compiler's options, which shape the classes too.
    inputs = [ROOT / module.project / "build.gradle.kts", ROOT / "tools" / "build_jar.py"]
    inputs += [PINS / f"{name}.sha256" for name in module.pinned]
    for file in inputs + module.files("java") + module.files("resources"):
        sha.update(file.relative_to(ROOT).as_posix().encode() + b"\0" + file.read_bytes())
    return sha.hexdigest().encode()


def is_current(*modules: Module) -> bool:
    """Whether the jars of these modules, or else of all, are."""
    for module in modules or MODULES:
        if not zipfile.is_zipfile(module.jar):
            return False
        with zipfile.ZipFile(module.jar) as jar:
            if jar.comment != digest(module):
                return False
    return True


def recent_gradle() -> str | None:
    """The PATH's Gradle, if it runs and is recent enough."""
    gradle = shutil.which("gradle")
    if gradle is None:
        return None
    output = subprocess.run([gradle, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"^Gradle (\d+)\.(\d+)", output, re.M)
    return gradle if found and (int(found[1]), int(found[2])) >= OLDEST_GRADLE else None


def add_core(jar: Path) -> None:
    """Adds the core's classes under another package, where no other copy can take their place."""

    def moved(content: bytes) -> bytes:
        # A name of the same length leaves a class file valid.
        return re.sub(rb"org([./])pybridge(?![./]spark\b)", rb"org\1pybspark", content)

    with zipfile.ZipFile(jar) as own, zipfile.ZipFile(CORE.jar) as core:
        entries = {name: own.read(name) for name in own.namelist() if not name.endswith("/")}
        entries |= {name: core.read(name) for name in core.namelist() if name.endswith(".class")}
    with zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as both:
        for name, content in entries.items():
            both.writestr(moved(name.encode()).decode(), moved(content))


@contextmanager
def replacing(module: Module, stamp: bytes) -> Iterator[Path]:
    """Yields where to write a jar. A running JVM keeps the old one open, so it is not rewritten."""
    fresh = module.jar.with_suffix(f".{os.getpid()}.tmp")
    try:
        yield fresh
        if module.standalone:
            add_core(fresh)
        with zipfile.ZipFile(fresh, "a") as jar:
            jar.comment = stamp
        fresh.replace(module.jar)
    finally:
        fresh.unlink(missing_ok=True)


def build_with_gradle(command: list[str], stamps: dict[Module, bytes]) -> None:
    tasks = [":jar" if module == CORE else f":{module.name}:jar" for module in stamps]
    subprocess.run([*command, "--quiet", *tasks], cwd=ROOT, check=True)
    for module, stamp in stamps.items():
        built = ROOT / module.project / "build" / "libs" / f"{module.name}-{version()}.jar"
        with replacing(module, stamp) as target:
            shutil.copyfile(built, target)


def build_with_javac(module: Module, target: Path) -> None:
    home = os.environ.get("JAVA_HOME")
    javac = shutil.which("javac", path=os.path.join(home, "bin") if home else None)
    if javac is None:
        sys.exit(
            "Building pybridge needs javac. Install a JDK 17 or later, or set JAVA_HOME to one."
        )
    libraries = [] if module == CORE else [CORE.jar]
    libraries += [jar for name in module.pinned for jar in fetch_jars.fetch(name)]
    with tempfile.TemporaryDirectory() as classes, zipfile.ZipFile(target, "w") as jar:
        flags = ["--release", "17", "-encoding", "UTF-8", "-g", "-proc:none", "-d", classes]
        flags += ["-cp", os.pathsep.join([classes, *map(str, libraries)])]
        subprocess.run([javac, *flags, *module.files("java")], check=True)
        manifest = f"Manifest-Version: 1.0\r\nImplementation-Version: {version()}\r\n\r\n"
        jar.writestr("META-INF/MANIFEST.MF", manifest)
        for path in sorted(Path(classes).rglob("*")):
            jar.write(path, path.relative_to(classes), zipfile.ZIP_DEFLATED)
        resources = ROOT / module.folder / "src" / "main" / "resources"
        for path in module.files("resources"):
            jar.write(path, path.relative_to(resources), zipfile.ZIP_DEFLATED)


def ensure(gradle: str | None = None) -> None:
    """Fetches and builds what is not current: with Gradle where there is one, else with javac."""
    fetch_jars.ensure()
    stamps = {module: digest(module) for module in MODULES if not is_current(module)}
    if not stamps:
        return
    names = ", ".join(module.jar.name for module in stamps)
    print(f"Building {names}. The first build takes about a minute.", file=sys.stderr)
    if gradle:
        build_with_gradle([gradle], stamps)
    elif not os.environ.get(fetch_jars.MIRROR) and (found := recent_gradle()):
        # Gradle knows nothing of the mirror. An install must leave no process behind.
        build_with_gradle([found, "--no-daemon"], stamps)
    else:
        for module, stamp in stamps.items():
            with replacing(module, stamp) as target:
                build_with_javac(module, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gradle", help="the Gradle command to use")
    ensure(parser.parse_args().gradle)
