"""The class path of the running JVM. Only ``runtime`` changes it, and holds its lock to do so."""

import os
from pathlib import Path

import jpype

from ... import __version__
from ..._errors import JVMUnavailableError, warn
from .. import internals, jdks
from ..properties import java_property
from . import drivers

#: The entries that pybridge has added, each jar with its modification time at that moment.
_on_path: dict[Path, float | None] = {}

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
    _on_path[jdks.own_jar()] = None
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
    _on_path[arrow] = None


def extend(paths: list[Path]) -> None:
    """Appends the paths that are not there yet."""
    for path in paths:
        modified = path.stat().st_mtime if path.is_file() else None
        if path in _on_path:
            if _on_path[path] not in (None, modified):
                warn(
                    f"{path} has changed since the JVM opened it. Restart Python to use all of it."
                )
            continue
        internals.append_to_class_path(path, _above_system)
        _on_path[path] = modified
        jpype.JClass("java.lang.System").setProperty(
            "java.class.path", java_property("java.class.path") + os.pathsep + str(path)
        )
        drivers.register(path)
