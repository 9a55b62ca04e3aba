"""The user's classes: found on the class path by name, or compiled from a ``.java`` file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jpype

from .._errors import BridgeFileError, BridgeTypeError, BridgeValueError, JVMUnavailableError
from .._jvm import internals, runtime
from .._jvm.classpath import entries
from .._jvm.classpath.running import class_path
from .._jvm.properties import java_property
from .failures import translated

_COMPILE = "Compile it with {}, pass the class's name, and put the output and {} in classpath."
_KOTLIN = "Kotlin, and pybridge compiles only Java. " + _COMPILE.format("kotlinc", "kotlin-stdlib")
_OTHER_FILES = {
    ".scala": "Scala, and pybridge compiles only Java. "
    + _COMPILE.format("scalac or sbt", "scala-library"),
    ".kt": _KOTLIN,
    ".kts": _KOTLIN,
    ".groovy": "Groovy, and pybridge compiles only Java. "
    + _COMPILE.format("groovyc", "Groovy's jar"),
    ".class": "compiled already. Pass the class's full name, such as 'com.acme.Clicks', and put "
    "the folder above its package's folders in classpath.",
    ".jar": "a jar. Pass the full name of a class in it, such as 'com.acme.Clicks', and put this "
    "jar in classpath.",
}


def java_class(source: str | os.PathLike[str], *, classpath: entries.ClassPath = ()) -> Any:
    """Returns the JPype class for a class's full name or a ``.java`` file, and starts the JVM.

    While a file is unchanged, this is the class that sources, maps and filters get from it, so
    objects and static fields pass between them. Python sees only its public members.

    Args:
        source: As a ``Loader`` takes it, with no method.
        classpath: As a ``Loader``'s.
    """
    if isinstance(source, str) and "::" in source and not os.path.isfile(source):
        raise BridgeValueError(
            f"{source!r} names a method. Pass what is before '::', and call the method on that."
        )
    named = target(source)
    if named is None:
        raise BridgeTypeError(
            f"java_class takes a class's name or a .java file, not a {type(source).__name__}."
        )
    paths = entries.resolve(entries.parse(classpath))
    runtime.start_for(named if isinstance(named, str) else None, paths)
    with translated(BridgeValueError):
        return jpype.JClass(find(named, paths))


def target(source: object) -> Path | str | None:
    """The ``.java`` file or the class's name that a string or a path stands for, else None."""
    if not isinstance(source, str | jpype.JString | os.PathLike):
        return None
    given = source if isinstance(source, os.PathLike) else str(source)
    return _java_file(Path(given)) if _names_a_file(given) else str(given)


def find(
    named: Path | str,
    paths: Sequence[Path | str],
    or_scala_object: bool = False,
    shared: bool = True,
    beside: Any = None,
) -> Any:
    """Returns a ``java.lang.Class``, once the JVM has these paths. Call it within ``translated``.

    Unless a file is ``shared``, it gets static fields of its own: see ``CompiledClasses``.
    A method's class is found ``beside`` the class loader of its source, to get the same libraries.
    """
    finder = runtime.java_class("org.pybridge.internal.launch.ClassFinder")
    own, first = finder.ownOf(beside), list(map(str, paths))
    parent = internals.shared_class_loader() if own is None else own
    if isinstance(named, Path):
        if not runtime.has_compiler():
            raise JVMUnavailableError(
                f"{named.name} must be compiled, and {java_property('java.home')} is a "
                "JRE with no javac. Set JAVA_HOME to a full JDK, or compile the source "
                "elsewhere and pass its class name and classpath."
            )
        compiler = runtime.java_class("org.pybridge.internal.launch.SourceCompiler")
        visible = class_path() if own is None else [*first, *class_path()]
        return compiler.compile(str(named), visible, parent, shared)
    # A Scala object within another has only the second class.
    for name in [named, named + "$"][: 2 if or_scala_object else 1]:
        if (found := finder.find(name, first, parent)) is not None:
            return found
    searched = "".join(f"\n  {entry}" for entry in class_path())
    raise BridgeValueError(
        f"The class {named} was not found. Give its full name, with the package, "
        f"and its jar or folder in classpath. The classpath searched:{searched}"
    )


def _names_a_file(source: str | os.PathLike[str]) -> bool:
    if not isinstance(source, str):
        return True
    # com.acme.Jar is a class, unless there is such a file.
    text = source.lower() if os.path.isfile(source) else source
    return "/" in text or text.endswith((".java", *_OTHER_FILES))


def _java_file(given: Path) -> Path:
    given = given.expanduser()
    path = given.resolve()
    if given.suffix == ".java" and path.suffix.lower() != ".java":
        # A link into a store that names files by their hash. The class is named like the link.
        path = given.parent.resolve() / given.name
    if remedy := _OTHER_FILES.get(path.suffix.lower()):
        raise BridgeValueError(f"The source {path} is {remedy}")
    if path.suffix.lower() != ".java" or not path.is_file():
        raise BridgeFileError(
            f"There is no .java file {path}. Pass a source file's path, or a class name with its "
            "jar in classpath."
        )
    if path.name == "module-info.java":
        raise BridgeValueError(f"{path} describes a module. Pass the file of the source's class.")
    return path
