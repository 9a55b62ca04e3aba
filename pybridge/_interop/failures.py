"""From Java's throwables to Python's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jpype

from .._errors import (
    BridgeError,
    BridgeValueError,
    DataError,
    JavaError,
    MemoryLimitError,
    OrderError,
    ShardingError,
    StorageError,
)
from .._jvm import native, runtime
from .._jvm.classpath.running import class_path
from .._jvm.properties import java_property

_REFUSALS = {
    "MEMORY_LIMIT": MemoryLimitError,
    "ORDER": OrderError,
    "SHARDING": ShardingError,
    "STATE": BridgeValueError,
    "STORAGE": StorageError,
}
_FIRST_CLASS_FILE_VERSION = 44

#: Python exceptions that are passing through Java, which refers to each by a key from ``loans``.
causes: dict[int, BaseException] = {}


def to_error(failure: Any) -> BridgeError:
    """Converts an ``org.pybridge.internal.wire.Failure``."""
    message = str(failure.message())
    refusal = str(failure.refusal())
    if refusal == "DATA":
        return DataError(message, "java.lang.IllegalArgumentException")
    if refusal:
        return _REFUSALS[refusal](message)
    name, trace = str(failure.className()), str(failure.trace())
    error = JavaError(f"{name}: {message}", name, trace + _advice(trace))
    error.__cause__ = causes.get(int(failure.pythonCause()))
    return error


@contextmanager
def translated(bad_input: type[BridgeError] | None = None, mask: Any = None) -> Iterator[None]:
    """Converts what a call into Java throws; an ``IllegalArgumentException`` to ``bad_input``.

    ``mask`` is Java's ``Mask`` of the secrets that the call was given.
    """
    try:
        yield
    except jpype.JException as thrown:
        if bad_input and isinstance(thrown, jpype.JClass("java.lang.IllegalArgumentException")):
            message = str(thrown.getMessage())
            message = message if mask is None else str(mask.apply(message))
            error = bad_input(message + _advice(message))
        else:
            error = from_thrown(thrown, mask)
        raise error from error.__cause__


def from_thrown(thrown: Any, mask: Any = None) -> BridgeError:
    """Converts a throwable that Python has caught."""
    failures = runtime.java_class("org.pybridge.internal.wire.Failure")
    return to_error(failures.of(thrown) if mask is None else failures.of(thrown, mask))


def _advice(text: str) -> str:
    if newer := re.search(r"(?:class file|has wrong) version (\d+)", text):
        needed = int(newer[1]) - _FIRST_CLASS_FILE_VERSION
        running = java_property("java.specification.version")
        return (
            f"\nThat class was built for Java {needed}, and this JVM is Java {running}. Set "
            f"JAVA_HOME to a JDK {needed} or later, or build it with --release {running}."
        )
    if "OutOfMemoryError: Java heap space" in text:
        return (
            "\nIf the source needs a larger heap, call pybridge.start(jvm_args=['-Xmx8g']) first."
        )
    if re.search(r"NoClassDefFoundError: (?!Could not initialize)", text):
        return f"\nAdd the jar with that class to classpath, which now has: {class_path()}"
    return native.advice(text)
