"""Gives Java a ``Field``, and numbers."""

from decimal import Decimal
from typing import Any

from .._data.field import Field, members
from .._jvm.runtime import java_class

_FIELD = "org.pybridge.internal.column.Field"


def boxed(value: Any) -> Any:
    """Gives a number its Java class. JPype converts None and strings."""
    if isinstance(value, bool):
        return java_class("java.lang.Boolean")(value)
    if isinstance(value, int):
        fits = -(1 << 63) <= value < 1 << 63
        digits = str(int(value))  # An enum's member would give its name.
        return java_class("java.lang.Long" if fits else "java.math.BigInteger")(digits)
    if isinstance(value, Decimal):
        return java_class("java.math.BigDecimal")(str(value))
    return java_class("java.lang.Double")(value) if isinstance(value, float) else value


def java_field(name: str, field: Field) -> Any:
    own = members(name, field)
    return java_class(_FIELD)(
        name,
        _list(own["columns"]),
        own["stacked"],
        _dtype(own["dtype"]),
        boxed(own["fill"]),
        _list(own["shape"]),
        boxed(own["pad"]),
        java_class(_FIELD + "$Cut").valueOf(own["cut"]),
        own["ids"] and _ids(own["ids"]),
    )


def _ids(ids: dict[str, Any]) -> Any:
    vocab = ids["vocab"] and java_class("org.pybridge.internal.column.Vocabulary").of(ids["vocab"])
    return java_class(_FIELD + "$Ids")(_list(ids["hash"]), vocab, _dtype(ids["dtype"]))


def _dtype(name: str | None) -> Any:
    return name and java_class("org.pybridge.DType").valueOf(name)


def _list(items: list[Any] | None) -> Any:
    return None if items is None else java_class("java.util.ArrayList")([*map(boxed, items)])
