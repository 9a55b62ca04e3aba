"""What a loader reads: a class or a ``.java`` file, a method of either, a live object, or files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jpype

from .._errors import BridgeFileError, BridgeTypeError, BridgeValueError, JVMUnavailableError
from .._files.paths import Paths, Search
from .._files.snapshot import File, Snapshot
from .._files.summary import Summary
from .._interop.failures import translated
from .._jvm import internals, runtime
from .._jvm.classpath import entries
from .._jvm.classpath.running import class_path
from .._jvm.properties import java_property
from .._jvm.runtime import java_class
from . import arguments, files, saved_state

_FORMAT = 1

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


@dataclass(frozen=True, repr=False)
class Source:
    """A source with its args and classpath. It pickles, unless it holds Java objects."""

    __module__ = "pybridge.sources"

    #: Names it in errors, and so holds no password.
    label: str
    #: A class's name, a ``.java`` file, a Java class or a live object.
    target: Any
    args: list[Any]
    #: What follows ``::`` in the source's name.
    method: str | None = None
    classpath: Sequence[Path | str] = ()
    #: Whether the target is an object that the caller constructed.
    live: bool = False
    #: The files of a ready-made source, which states and ranks compare in place of its args.
    files: Snapshot | None = None
    searches: Sequence[Search] = ()

    def __repr__(self) -> str:
        return self.label

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.files:
            state["files"] = [tuple(file) for file in self.files.files]
            state["keeper"] = self.files._keeper  # It must learn that it was pickled.
        return {"format": _FORMAT, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = saved_state.readable(state if "format" in state else _migrated(state), _FORMAT)
        snapshot = Snapshot((), state.pop("keeper", None))
        snapshot.files = [File(*file) for file in state["files"] or ()]
        state["files"] = snapshot if snapshot.files else None
        vars(self).update(state, args=arguments.unpickled(state["args"]))

    @cached_property
    def summary(self) -> Summary | None:
        return Summary(self.files) if self.files else None

    def load(self) -> Any:
        """Starts the JVM, finds or compiles the class, and returns Java's ``SourceFactory``."""
        paths = entries.resolve(list(self.classpath))
        runtime.start_for(self.target if isinstance(self.target, str) else None, paths)
        factory = java_class("org.pybridge.internal.launch.SourceFactory")
        with translated(BridgeValueError):
            found = None if self.live else self._find_class(list(map(str, paths)))
        with translated(BridgeTypeError):
            if self.live:
                return factory.ofObject(self.target)
            return factory.ofClass(found, self.method, arguments.to_java(self.args))

    def _find_class(self, paths: list[str]) -> Any:
        if self.files:
            self.files.check_unchanged(self.label)
            return files.class_for(self.target, self.files.paths(), self.searches)
        shared = internals.shared_class_loader()
        if isinstance(self.target, Path):
            if not runtime.has_compiler():
                raise JVMUnavailableError(
                    f"{self.label} must be compiled, and {java_property('java.home')} is a "
                    "JRE with no javac. Set JAVA_HOME to a full JDK, or compile the source "
                    "elsewhere and pass its class name and classpath."
                )
            compiler = java_class("org.pybridge.internal.launch.SourceCompiler")
            return compiler.compile(str(self.target), class_path(), shared, False)
        if not isinstance(self.target, str):
            return self.target
        # A Scala object within another has only the second class.
        for name in [self.target, self.target + "$"][: 2 if self.method else 1]:
            finder = java_class("org.pybridge.internal.launch.ClassFinder")
            if (found := finder.find(name, paths, shared)) is not None:
                return found
        searched = "".join(f"\n  {entry}" for entry in class_path())
        raise BridgeValueError(
            f"The class {self.target} was not found. Give its full name, with the package, "
            f"and its jar or folder in classpath. The classpath searched:{searched}"
        )


def of(source: Any, args: Iterable[Any], classpath: entries.ClassPath) -> Source:
    """From a ``Loader``'s arguments. It checks all that needs no JVM."""
    if isinstance(source, Source):
        if args:
            raise BridgeValueError(f"{source} takes no args. Pass its settings to that call.")
        return replace(source, classpath=[*source.classpath, *entries.parse(classpath)])
    args = list(args) if isinstance(args, Iterator) else args
    _check_bridges(source, args)
    args, paths = arguments.snapshot(args), entries.parse(classpath)
    (target, method), live = _split_method(source), False
    if arguments.is_java(target) and not isinstance(target, jpype.JString):
        target = target.class_ if isinstance(target, jpype.JClass) else target
        live = not isinstance(target, jpype.JClass("java.lang.Class"))
        label = type(target).__name__ if live else str(target.getName())
        if live and args:
            raise BridgeValueError(
                "args go to a constructor, and this source is already constructed. Leave args "
                "out, or pass the class's name."
            )
    elif _names_a_file(target):
        target = _java_file(Path(target if isinstance(target, os.PathLike) else str(target)))
        label = target.name
    elif isinstance(target, str | jpype.JString):
        target = label = str(target)
    else:
        raise BridgeTypeError(
            "A source is a Java class name, a .java file, a live Java object or one of "
            f"pybridge.sources, not a {type(target).__name__}. For data made in Python, use "
            "torch's DataLoader."
        )
    return Source(f"{label}::{method}" if method else label, target, args, method, paths, live)


def of_files(label: str, face: str, paths: Paths, keeper: object = None) -> Source:
    found, searches = files.find_for(face, paths)
    args = arguments.snapshot([found])
    return Source(label, face, args, files=Snapshot(found, keeper), searches=searches)


def _migrated(old: dict[str, Any]) -> dict[str, Any]:
    """From the attributes of a released loader's source, or of a released description."""
    snapshot = old.get("files")
    snapshot = snapshot.files if isinstance(snapshot, Source) else snapshot
    return {
        "format": 1,
        **{name: old[name] for name in ("label", "args")},
        "target": old.get("_source") or old["java_class"],
        "method": old.get("_method"),
        "classpath": old.get("_entries", ()),
        "files": snapshot and snapshot.files,
    }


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
