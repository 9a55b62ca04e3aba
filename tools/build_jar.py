"""Puts an up-to-date jar into the Python package. It needs only the standard library.

The jar's comment holds a digest of its sources, so a stale one is never taken for current.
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
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
JAR = ROOT / "pybridge" / "pybridge.jar"
SOURCES = ROOT / "java" / "src" / "main" / "java"
OLDEST_GRADLE = (8, 8)


def version() -> str:
    found = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text("utf-8"), re.M)
    assert found
    return found[1]


def digest() -> bytes:
    sha = hashlib.sha256(version().encode())
    # The two build scripts hold the compiler's options, which shape the classes too.
    scripts = [ROOT / "build.gradle.kts", ROOT / "tools" / "build_jar.py"]
    sources = sorted(SOURCES.rglob("*.java"), key=Path.as_posix)
    for source in scripts + sources:
        sha.update(source.relative_to(ROOT).as_posix().encode() + b"\0" + source.read_bytes())
    return sha.hexdigest().encode()


def is_current() -> bool:
    if not zipfile.is_zipfile(JAR):
        return False
    with zipfile.ZipFile(JAR) as jar:
        return jar.comment == digest()


def recent_gradle() -> str | None:
    """The PATH's Gradle, if it runs and is recent enough."""
    gradle = shutil.which("gradle")
    if gradle is None:
        return None
    output = subprocess.run([gradle, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"^Gradle (\d+)\.(\d+)", output, re.M)
    return gradle if found and (int(found[1]), int(found[2])) >= OLDEST_GRADLE else None


def build_with_gradle(command: list[str], target: Path) -> None:
    subprocess.run([*command, "--quiet", ":jar"], cwd=ROOT, check=True)
    shutil.copyfile(ROOT / "build" / "libs" / f"pybridge-{version()}.jar", target)


def build_with_javac(target: Path) -> None:
    home = os.environ.get("JAVA_HOME")
    javac = shutil.which("javac", path=os.path.join(home, "bin") if home else None)
    if javac is None:
        sys.exit(
            "Building pybridge needs javac. Install a JDK 17 or later, or set JAVA_HOME to one."
        )
    with tempfile.TemporaryDirectory() as classes, zipfile.ZipFile(target, "w") as jar:
        flags = ["--release", "17", "-encoding", "UTF-8", "-g", "-proc:none", "-d", classes]
        subprocess.run([javac, *flags, *sorted(SOURCES.rglob("*.java"))], check=True)
        manifest = f"Manifest-Version: 1.0\r\nImplementation-Version: {version()}\r\n\r\n"
        jar.writestr("META-INF/MANIFEST.MF", manifest)
        for path in sorted(Path(classes).rglob("*")):
            jar.write(path, path.relative_to(classes), zipfile.ZIP_DEFLATED)


def ensure(gradle: str | None = None) -> None:
    """Builds the jar unless it is current: with Gradle where there is one, else with javac."""
    if is_current():
        return
    stamp = digest()
    fresh = JAR.with_suffix(f".{os.getpid()}.tmp")
    try:
        if gradle:
            build_with_gradle([gradle], fresh)
        elif found := recent_gradle():
            # An install must leave no process behind.
            build_with_gradle([found, "--no-daemon"], fresh)
        else:
            build_with_javac(fresh)
        with zipfile.ZipFile(fresh, "a") as jar:
            jar.comment = stamp
        # A running JVM keeps the old file open, so it is replaced rather than overwritten.
        fresh.replace(JAR)
    finally:
        fresh.unlink(missing_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gradle", help="the Gradle command to use")
    ensure(parser.parse_args().gradle)
