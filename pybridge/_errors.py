"""The exceptions, and warnings that point at the user's code."""

import os
import sys
import warnings
from importlib import import_module
from types import FrameType
from typing import Any


class BridgeError(Exception):
    """The base of pybridge's errors."""

    __module__ = "pybridge"


class JVMUnavailableError(BridgeError):
    """The JVM cannot be started, or cannot be used in this process."""

    __module__ = "pybridge"


class JavaError(BridgeError):
    """Java code threw. ``java_class`` names the throwable, and ``java_trace`` is its stack."""

    __module__ = "pybridge"

    def __init__(self, message: str, java_class: str = "", java_trace: str = "") -> None:
        super().__init__(message)
        self.java_class = java_class
        self.java_trace = java_trace

    def __str__(self) -> str:
        return self.java_trace.rstrip() or super().__str__()


class MemoryLimitError(BridgeError):
    """A batch does not fit under the loader's ``memory_limit``."""

    __module__ = "pybridge"


class ClosedError(BridgeError):
    """A batch or a loader was used after ``close()``."""

    __module__ = "pybridge"


class ShardingError(BridgeError):
    """Going on would repeat or drop samples, or leave the ranks out of step."""

    __module__ = "pybridge"


# Bad input is caught both as a BridgeError and as the built-in error that Python code expects.


class BridgeValueError(BridgeError, ValueError):
    pass


class DataError(JavaError, ValueError):
    """A value of the source cannot become the field that was asked for."""


class OrderError(ShardingError, ValueError):
    """The data does not come in the order that a saved state counted in."""


class BridgeTypeError(BridgeError, TypeError):
    pass


class BridgeIndexError(BridgeError, IndexError):
    pass


class BridgeFileError(BridgeError, FileNotFoundError):
    pass


class BridgeExistsError(BridgeError, FileExistsError):
    pass


class StorageError(BridgeError, OSError):
    """Files cannot be fetched or written, or are not all there."""


class BridgeTimeoutError(BridgeError, TimeoutError):
    pass


def whole_number(name: str, value: Any, least: int | None = None, most: int | None = None) -> int:
    """Returns an argument as an int, or says what it should have been."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise BridgeTypeError(f"{name} must be a whole number, not {value!r}.")
    number = int(value)
    if least is not None and number < least:
        raise BridgeValueError(f"{name} must be at least {least}, not {number}.")
    if most is not None and number > most:
        raise BridgeValueError(f"{name} must be at most {most}, not {number}.")
    return number


def imported(module: str, requirement: str) -> Any:
    """Imports a package that only some sources need, or says what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise BridgeError(
            f"This source needs {package} ({error}). Run: pip install {requirement}"
        ) from error


def warn(message: str) -> None:
    """Warns at the first frame outside this package, so that the user sees their own line."""
    package = os.path.dirname(__file__) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
