"""Gives Java a ``Field``."""

from typing import Any

from .._data.field import Field, members
from .._jvm.runtime import java_class

_FIELD = "org.pybridge.internal.column.Field"


def java_field(name: str, field: Field) -> Any:
    own = members(name, field)
    return java_class(_FIELD)(
        name,
        _list(own["columns"]),
        own["stacked"],
        _dtype(own["dtype"]),
        _boxed(own["fill"]),
        _list(own["shape"]),
        _boxed(own["pad"]),
        java_class(_FIELD + "$Cut").valueOf(own["cut"]),
        own["ids"] and _ids(own["ids"]),
    )


def _ids(ids: dict[str, Any]) -> Any:
    vocab = ids["vocab"] and java_class("org.pybridge.internal.column.Vocabulary").of(ids["vocab"])
    return java_class(_FIELD + "$Ids")(_list(ids["hash"]), vocab, _dtype(ids["dtype"]))


def _dtype(name: str | None) -> Any:
    return name and java_class("org.pybridge.DType").valueOf(name)


def _list(items: list[Any] | None) -> Any:
    return None if items is None else java_class("java.util.ArrayList")([*map(_boxed, items)])


def _boxed(value: Any) -> Any:
    if isinstance(value, int | float):
        return java_class("java.lang.Long" if isinstance(value, int) else "java.lang.Double")(value)
    return value
