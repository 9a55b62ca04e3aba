"""A source's ``args``: copied, converted for Java's ``Coercion``, and digested for saved state."""

import enum
import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from pathlib import Path
from typing import Any

import jpype

from .._errors import BridgeTypeError
from .._interop.fields import boxed
from .._jvm import secrets
from .._jvm.runtime import java_class

_ONE_VALUE = (str, bytes, os.PathLike, Mapping, secrets.Absent)
_TEXTS = (str, jpype.JString, secrets.Absent)
_ARGUMENTS = "org.pybridge.internal.launch.Arguments"
_SECRETS = "org.pybridge.internal.Secrets"
#: Java classes whose toString() gives their whole value, the same in every process.
_JAVA_VALUES = re.compile(
    r"java\.(lang\.(Boolean|Byte|Character|Class|Double|Float|Integer|Long|Short|String)"
    r"|math\.\w+|time\.\w+|net\.UR[IL]|io\.File|util\.(Locale|UUID|regex\.Pattern))"
)
_URL = re.compile(r"jdbc:|[\w+.-]+://")
_FORMAT1_SECRET = r"pass|pwd|secret|token|credential|access.?key|api.?key"


class _Snapshot(secrets.Guarded):
    """The args, and the working folder of that moment, for strings that are relative paths.

    No pickle has that, since another process has a working folder of its own.
    """

    def __init__(self, values: Iterable[Any]) -> None:
        super().__init__(values)
        self.folder = _working_folder()


def unpickled(values: list[Any]) -> list[Any]:
    """Makes a snapshot again of what a pickle or a copy has of one."""
    return values if isinstance(values, _Snapshot) else _Snapshot(secrets.restored(values))


def is_java(value: object) -> bool:
    return jpype.isJVMStarted() and isinstance(value, jpype.JObject | jpype.JClass)


def java_objects(value: Any) -> list[Any]:
    """Those within a snapshot, at any depth."""
    if is_java(value):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [found for item in inner for found in java_objects(item)]


def snapshot(args: Iterable[Any]) -> list[Any]:
    """Checks the arguments and copies them as plain values, with paths made absolute."""
    if isinstance(args, _ONE_VALUE) or not isinstance(args, Iterable):
        raise BridgeTypeError(
            f"args must be a list with an item for each parameter, not a {type(args).__name__}. "
            "Write args=[value]."
        )
    return _Snapshot(map(_plain, args))


def to_java(values: list[Any]) -> Any:
    """Converts a snapshot to Java's ``Arguments``."""
    assert isinstance(values, _Snapshot)
    hidden: list[str] = []
    converted = _convert(values, hidden)
    return java_class(_ARGUMENTS)(converted, _encodable(str(values.folder)), java_list(hidden))


def digest(values: list[Any]) -> str:
    """A hash of a snapshot. It leaves out passwords and the like, which ``Secrets`` finds."""
    return _hash(_public(values))


def format1_digest(values: list[Any]) -> str:
    """The digest in states of format 1, which leaves out too much. It must never change."""
    return _hash(_format1_public(values))


def _hash(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _is_already_java(value: object) -> bool:
    """Also true of JPype's primitives and proxies, which become Java objects when passed."""
    return is_java(value) or type(value).__module__.startswith("jpype")


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, secrets.Absent) or _is_already_java(value):
        return value
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value, str | int) else value.name
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if hasattr(value, "tolist"):  # NumPy's and torch's arrays and scalars
        return _plain(value.tolist())
    if isinstance(value, bool | int | float | str | Decimal):
        return value
    if isinstance(value, os.PathLike):
        # Java resolves a relative path against the folder that the process had at its start.
        return Path(value).expanduser().absolute()
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, tuple) else _plain(key): _plain(v) for key, v in value.items()
        }
    if isinstance(value, Set):
        # A set's order differs between processes, and ranks must agree on it.
        return sorted(map(_plain, value), key=lambda item: (type(item).__name__, item))
    if isinstance(value, Sequence):
        return [_plain(item) for item in value]
    remedy = "Pass numbers, bools, strings, bytes, paths, Java objects, or lists and dicts of them."
    if callable(value):
        remedy = "Wrap it with pybridge.function()."
    raise BridgeTypeError(f"A {type(value).__name__} in args cannot go to Java. {remedy}")


def _working_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # It was removed, so no relative path can name a file.
        return Path(os.devnull)


def java_list(items: Iterable[Any], kind: str = "java.util.ArrayList") -> Any:
    result = java_class(kind)()
    for item in items:
        result.add(item)
    return result


def _convert(value: Any, hidden: list[str]) -> Any:
    """Adds the values of environment variables to ``hidden``."""
    if _is_already_java(value):
        return value.class_ if isinstance(value, jpype.JClass) else value
    if isinstance(value, secrets.Absent):
        hidden.append(value.read())
        return hidden[-1]
    if isinstance(value, bytes):
        return java_class(_ARGUMENTS + "$Binary")(value.hex())
    if isinstance(value, Path):
        return java_class("java.io.File")(str(value)).toPath()
    if isinstance(value, dict):
        entries = java_class(_ARGUMENTS + "$Entries")()
        for key, item in value.items():
            entries.put(_convert(key, hidden), _convert(item, hidden))
        return entries
    if isinstance(value, list | tuple):
        return java_list((_convert(item, hidden) for item in value), _ARGUMENTS + "$Items")
    return boxed(value)


def _public(value: Any) -> Any:
    """The value without its secrets, in a form whose ``ascii()`` is the same in every process."""
    if _is_already_java(value):
        return _public_java(value)
    if isinstance(value, secrets.Absent):
        # Any other text may be a bare password, so only the variable's name counts.
        text = os.environ.get(value.name, "")
        return _public(text) if _URL.match(text) else tuple(value)
    if isinstance(value, dict):
        kept = (pair for pair in value.items() if not _is_secret(*pair))
        return ("dict", sorted(ascii((_public(key), _public(item))) for key, item in kept))
    if isinstance(value, list | tuple):
        return [_public(item) for item in value]
    if isinstance(value, str) and ("=" in value or "@" in value):
        return str(java_class(_SECRETS).without(_encodable(value)))
    return str(value) if isinstance(value, Path) else value


def _is_secret(name: Any, value: Any) -> bool:
    text = _encodable(str(value)) if isinstance(value, _TEXTS) else None
    named = isinstance(name, str | jpype.JString)
    return named and bool(java_class(_SECRETS).isSecret(_encodable(str(name)), text))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _public_java(value: Any) -> Any:
    """As ``_public``. Java values count by their content, and other objects count as equal."""
    if not is_java(value):
        return str(value) if isinstance(value, int | float | str) else ("object",)
    if isinstance(value, jpype.JClass):
        value = value.class_
    if isinstance(value, java_class("java.util.Map")):
        return _public({entry.getKey(): entry.getValue() for entry in value.entrySet()})
    if isinstance(value, java_class("java.util.Set")):
        return sorted(ascii(_public(item)) for item in value)
    if isinstance(value, jpype.JArray) and value.getClass().getComponentType().isPrimitive():
        return hashlib.sha256(memoryview(value)).hexdigest()
    if isinstance(value, jpype.JArray | java_class("java.util.List")):
        return [_public(item) for item in value]
    if isinstance(value, java_class("java.lang.Enum")):
        return str(value.name())
    if isinstance(value, java_class("java.nio.file.Path")):
        return str(value)
    if isinstance(value, java_class("java.lang.Record")):
        fields = value.getClass().getDeclaredFields()
        own = (
            f
            for f in fields
            if not java_class("java.lang.reflect.Modifier").isStatic(f.getModifiers())
        )
        return _public({str(f.getName()): f.get(value) for f in own if f.trySetAccessible()})
    if _JAVA_VALUES.fullmatch(str(value.getClass().getName())):
        return _public(str(value.toString()))
    return ("object",)


def _format1_public(value: Any) -> Any:
    if isinstance(value, secrets.Absent):
        value = os.environ.get(value.name, "")
    if _is_already_java(value):
        return "a Java object"
    if isinstance(value, dict):
        kept = (
            item for item in value.items() if not re.search(_FORMAT1_SECRET, str(item[0]), re.I)
        )
        return sorted((ascii(key), _format1_public(item)) for key, item in kept)
    if isinstance(value, list):
        return [_format1_public(item) for item in value]
    if isinstance(value, str | Path):
        text = re.sub(rf"(?i)((?:{_FORMAT1_SECRET})\w*\s*=)[^;&\s]*", r"\1", str(value))
        return re.sub(r"(://[^/:@]*:|jdbc:oracle:\w+:[^/@]*/)[^@]*@", r"\1@", text)
    return value
