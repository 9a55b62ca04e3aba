"""The class path of the running JVM. Only ``runtime`` changes it, and holds its lock to do so."""

import os
from pathlib import Path

import jpype

from ... import __version__
from ..._errors import BridgeValueError, JVMUnavailableError
from .. import internals, jdks
from ..properties import java_property
from . import jars

#: The entries that pybridge has added.
_on_path: list[Path] = []

#: Each jar's digest when it joined the class path. Java's ``ClassFolders`` watches the folders.
_digests: dict[Path, int | None] = {}

#: Whether JPype's class loader has pybridge's classes, so that the system's cannot see them.
_above_system = False


def class_path() -> list[str]:
    """Everything that a source can be loaded from or compiled against."""
    told = java_property("java.class.path").split(os.pathsep)
    added = [
        str(jpype.JClass("java.nio.file.Paths").get(url.toURI()))
        for url in internals.shared_class_loader().getURLs()
    ]
    return list(dict.fromkeys(filter(os.path.exists, [*told, *added, *map(str, _on_path)])))


def load_own_jars() -> None:
    """Adds pybridge's jars if the JVM lacks them, and refuses another version of the core."""
    global _above_system
    shared = internals.shared_class_loader()
    if shared.getResource("org/pybridge/internal/engine/Engine.class") is None:
        internals.append_to_class_path(jdks.own_jar(), above_system=False)
    _on_path.append(jdks.own_jar())
    engine = jpype.JClass("org.pybridge.internal.engine.Engine").class_
    # Jars must go where they can see pybridge's classes.
    _above_system = engine.getClassLoader() == shared
    # An older jar has no such Engine, and shows itself by supplying the public classes.
    public = jpype.JClass("org.pybridge.Shard").class_
    where = public.getProtectionDomain().getCodeSource().getLocation()
    mixed = str(where) != str(engine.getProtectionDomain().getCodeSource().getLocation())
    found = public.getPackage().getImplementationVersion()
    # A fat jar's manifest has the application's version.
    named = found is not None and "pybridge" in str(where).rpartition("/")[2]
    other_version = named and not _above_system and str(found) != __version__
    if mixed or other_version:
        what = f"pybridge {found}" if other_version else "another build of pybridge"
        raise JVMUnavailableError(
            f"The JVM has loaded {what} from {where}, and this package is {__version__}. Take "
            "that jar off the class path: the package brings its own."
        )
    arrow = jdks.own_jar(jdks.ARROW_JAR)
    internals.append_to_class_path(arrow, _above_system)
    _on_path.append(arrow)


def watch(paths: list[Path]) -> None:
    """Notes what is in jars that the JVM may open from now on."""
    for path in jars.with_neighbours(paths):
        _digests.setdefault(path, jars.summary(path).digest)


def check_unchanged(paths: list[Path]) -> None:
    """Refuses a jar that has changed since it was first watched."""
    for path in jars.with_neighbours(paths):
        digest = jars.summary(path).digest
        if digest is not None and _digests.get(path) not in (None, digest):
            raise BridgeValueError(
                f"{path} has changed since it joined the class path, and a JVM keeps the classes "
                "that it has loaded. Restart Python."
            )


def extend(paths: list[Path]) -> None:
    """Appends the paths that are not there yet."""
    watch(paths)
    for path in paths:
        if path in _on_path:
            continue
        internals.append_to_class_path(path, _above_system)
        _on_path.append(path)
        jpype.JClass("java.lang.System").setProperty(
            "java.class.path", java_property("java.class.path") + os.pathsep + str(path)
        )
        if jars.summary(path).offers_drivers:  # DriverManager looks for drivers only once.
            finder = jpype.JClass("org.pybridge.internal.launch.ClassFinder")
            finder.registerDrivers(internals.shared_class_loader())
