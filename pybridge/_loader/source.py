"""What a loader reads: a class name or a ``.java`` file, a method of either, or a live object."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jpype

from .._errors import BridgeFileError, BridgeTypeError, BridgeValueError, JVMUnavailableError
from .._interop.failures import translated
from .._jvm import internals, runtime
from .._jvm.classpath import entries
from .._jvm.classpath.running import class_path
from .._jvm.properties import java_property
from .._jvm.runtime import java_class
from . import arguments
from .description import Description, FileDescription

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
_OTHER_BRIDGES = {
    "py4j": "a Py4J object, which lives in the JVM of another process",
    "jnius": "a pyjnius object, which lives in a JVM that pybridge cannot join",
}


class Source:
    """A loader's source, args and classpath. The constructor checks all that needs no JVM.

    It is pickled with its loader, unless it holds Java objects. Give each new attribute a default
    in the class body, as ``live`` has: older pickles get that value.
    """

    #: Whether the source is a Java object that the caller constructed.
    live = False
    #: The description, if it is one of files.
    files: FileDescription | None = None
    #: What follows ``::`` in the source's name.
    _method: str | None = None
    _source: Any

    def __init__(self, source: Any, args: Iterable[Any], classpath: entries.ClassPath) -> None:
        if isinstance(source, Description):
            if args:
                raise BridgeValueError(f"{source} takes no args. Pass its settings to that call.")
            self.args, self._source, self.label = source.args, source.java_class, source.label
            self.files = source if isinstance(source, FileDescription) else None
            self._entries = entries.parse(classpath)
            return
        args = list(args) if isinstance(args, Iterator) else args
        _check_bridges(source, args)
        self.args = arguments.snapshot(args)
        self._entries = entries.parse(classpath)
        source, self._method = _split_method(source)
        self._source = source
        if arguments.is_java(source) and not isinstance(source, jpype.JString):
            is_class = isinstance(source, jpype.JClass | jpype.JClass("java.lang.Class"))
            self.live = not is_class
            self.label = type(source).__name__ if self.live else str(_class_of(source).getName())
            if self.live and self.args:
                raise BridgeValueError(
                    "args go to a constructor, and this source is already constructed. Leave "
                    "args out, or pass the class's name."
                )
        elif _names_a_file(source):
            self._source = _java_file(
                Path(source if isinstance(source, os.PathLike) else str(source))
            )
            self.label = self._source.name
        elif isinstance(source, str | jpype.JString):
            self._source = self.label = str(source)
        else:
            raise BridgeTypeError(
                "A source is a Java class name, a .java file, a live Java object or one of "
                f"pybridge.sources, not a {type(source).__name__}. For data made in Python, use "
                "torch's DataLoader."
            )
        if self._method:
            self.label += f"::{self._method}"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, args=arguments.unpickled(state["args"]))

    def load(self) -> Any:
        """Starts the JVM, finds or compiles the class, and returns Java's ``SourceFactory``."""
        paths = entries.resolve(self._entries)
        runtime.start_for(self._source if isinstance(self._source, str) else None, paths)
        factories = java_class("org.pybridge.internal.launch.SourceFactory")
        with translated(BridgeValueError):
            found = None if self.live else self._find_class(paths)
        with translated(BridgeTypeError):
            if self.live:
                return factories.ofObject(self._source)
            if self._method:
                return factories.ofMethod(found, self._method, arguments.to_java(self.args))
            return factories.ofClass(found, arguments.to_java(self.args))

    def _find_class(self, paths: list[Path]) -> Any:
        if self.files:
            return self.files.open()
        shared = internals.shared_class_loader()
        if isinstance(self._source, Path):
            if not runtime.has_compiler():
                raise JVMUnavailableError(
                    f"{self.label} must be compiled, and {java_property('java.home')} is a "
                    "JRE with no javac. Set JAVA_HOME to a full JDK, or compile the source "
                    "elsewhere and pass its class name and classpath."
                )
            compiler = java_class("org.pybridge.internal.launch.SourceCompiler")
            return compiler.compile(str(self._source), class_path(), shared)
        if not isinstance(self._source, str):
            return _class_of(self._source)
        finder = java_class("org.pybridge.internal.launch.ClassFinder")
        found = finder.find(self._source, list(map(str, paths)), shared)
        if found is None and self._method:  # A Scala object within another has only this class.
            found = finder.find(self._source + "$", list(map(str, paths)), shared)
        if found is None:
            searched = "".join(f"\n  {entry}" for entry in class_path())
            raise BridgeValueError(
                f"The class {self._source} was not found. Give its full name, with the package, "
                f"and its jar or folder in classpath. The classpath searched:{searched}"
            )
        return found


def _split_method(source: Any) -> tuple[Any, str | None]:
    """Splits ``"Class::method"``, and likewise a file's name or path."""
    if not isinstance(source, str | jpype.JString | os.PathLike):
        return source, None
    text = os.fsdecode(source) if isinstance(source, os.PathLike) else str(source)
    owner, colons, method = text.rpartition("::")
    if not colons or "/" in method or os.path.isfile(text):
        return source, None
    if not owner or not method.replace("$", "_").isidentifier():
        raise BridgeValueError(
            f"{text!r} names no method of a class. Write it as in 'com.acme.Clicks::read', with no "
            "parentheses, and pass the arguments in args."
        )
    return Path(owner) if isinstance(source, os.PathLike) else owner, method


def _names_a_file(source: Any) -> bool:
    if isinstance(source, str | jpype.JString):
        text, suffixes = str(source), (".java", *_OTHER_FILES)
        # com.acme.Jar is a class, unless there is such a file.
        return "/" in text or (text.lower() if os.path.isfile(text) else text).endswith(suffixes)
    return isinstance(source, os.PathLike)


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


def _check_bridges(source: Any, args: Any) -> None:
    """Refuses Py4J's and pyjnius's objects. Call it first: they claim to have every attribute."""
    if what := _of_another_bridge([source]):
        raise BridgeTypeError(
            f"The source is {what}. Pass its class's name, with the jar in classpath, so that "
            "pybridge constructs it in its own JVM."
        )
    if isinstance(args, Iterable) and (what := _of_another_bridge(args)):
        raise BridgeTypeError(
            f"A value in args is {what}. Pass plain values, such as numbers, strings and lists, "
            "from which the source's constructor can build it."
        )


def _of_another_bridge(values: Iterable[Any]) -> str | None:
    for value in values:
        kind = type(value)
        if kind in (int, float, str):
            continue
        for base in (*kind.__mro__, *type(kind).__mro__):
            if what := _OTHER_BRIDGES.get(str(base.__module__).partition(".")[0]):
                return what
        inner = value.items() if isinstance(value, dict) else value
        if isinstance(value, dict | list | tuple | set) and (what := _of_another_bridge(inner)):
            return what
    return None


def _class_of(source: Any) -> Any:
    return source.class_ if isinstance(source, jpype.JClass) else source
