"""What a loader reads: a class name, a ``.java`` file or a live object."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jpype

from . import _arguments, _classpath, _internals, _jvm
from ._errors import BridgeFileError, BridgeTypeError, BridgeValueError, JVMUnavailableError
from ._failure import translated
from ._jvm import java_class


class Source:
    """Checks at once all that needs no JVM. It pickles unless it holds Java objects."""

    def __init__(self, source: Any, args: Iterable[Any], classpath: _classpath.ClassPath) -> None:
        self.args = _arguments.snapshot(args)
        self._entries = _classpath.parse(classpath)
        self._source = source
        self.live = False
        if _arguments.is_java(source) and not isinstance(source, jpype.JString):
            is_class = isinstance(source, jpype.JClass | jpype.JClass("java.lang.Class"))
            self.live = not is_class
            self.label = type(source).__name__ if self.live else str(_class_of(source).getName())
            if self.live and self.args:
                raise BridgeValueError(
                    "args go to a constructor, and this source is already constructed. Leave "
                    "args out, or pass the class's name."
                )
        elif isinstance(source, os.PathLike) or str(source).endswith(".java"):
            self._source = Path(source).expanduser().resolve()
            self.label = self._source.name
            if self._source.suffix != ".java" or not self._source.is_file():
                raise BridgeFileError(
                    f"There is no .java file {self._source}. Pass a source file's path, or a class "
                    "name with its jar in classpath."
                )
        elif isinstance(source, str | jpype.JString):
            self._source = self.label = str(source)
        else:
            raise BridgeTypeError(
                f"A source is a Java class name, a .java file or a live Java object, not a "
                f"{type(source).__name__}. For data made in Python, use torch's DataLoader."
            )

    def load(self) -> Any:
        """Starts the JVM, finds or compiles the class, and returns Java's ``Recipe``."""
        paths = _classpath.resolve(self._entries)
        _jvm.start(paths)
        recipes = java_class("org.pybridge.Recipe")
        with translated(BridgeValueError):
            found = None if self.live else self._find_class(paths)
        with translated(BridgeTypeError):
            if self.live:
                return recipes.ofObject(self._source)
            return recipes.ofClass(found, _arguments.to_java(self.args))

    def _find_class(self, paths: list[Path]) -> Any:
        shared = _internals.shared_class_loader()
        if isinstance(self._source, Path):
            if not _jvm.has_compiler():
                raise JVMUnavailableError(
                    f"{self.label} must be compiled, and {_jvm.java_property('java.home')} is a "
                    "JRE with no javac. Set JAVA_HOME to a full JDK, or compile the source "
                    "elsewhere and pass its class name and classpath."
                )
            compiler = java_class("org.pybridge.internal.SourceCompiler")
            return compiler.compile(str(self._source), _jvm.class_path(), shared)
        if not isinstance(self._source, str):
            return _class_of(self._source)
        finder = java_class("org.pybridge.internal.ClassFinder")
        found = finder.find(self._source, list(map(str, paths)), shared)
        if found is None:
            searched = "".join(f"\n  {entry}" for entry in _jvm.class_path())
            raise BridgeValueError(
                f"The class {self._source} was not found. Give its full name, with the package, "
                f"and its jar or folder in classpath. The classpath searched:{searched}"
            )
        return found


def _class_of(source: Any) -> Any:
    return source.class_ if isinstance(source, jpype.JClass) else source
