"""A loader's ``fields``, ``batch_size`` and ``shuffle``, as Java's stage takes them."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from .._data import dtypes
from .._data.field import Field
from .._jvm.runtime import java_class
from .settings import Settings

_INTERNAL = "org.pybridge.internal."


def to_java(settings: Settings, kind: str, label: str) -> Any:
    """Returns one epoch's ``Staging``, or None if the source's batches arrive as they are."""
    # A RowSource is asked for the rows of each batch, so they need no cutting or shuffling.
    batched = settings.batch_size is not None and kind != "ROWS"
    if not batched and settings.fields is None:
        return None
    return java_class(_INTERNAL + "pipeline.Staging")(
        label,
        selection(settings.fields),
        settings.batch_size if batched else 0,
        batched and bool(settings.drop_last),
        batched and settings.shuffle,
        settings.shuffle_buffer or 0,
    )


def selection(fields: Mapping[str, Field] | None) -> Any:
    declared = None if fields is None else _list(_field(*pair) for pair in fields.items())
    return java_class(_INTERNAL + "column.Selection")(declared)


def summary(settings: Settings, kind: str) -> dict[str, Any] | None:
    """The settings that decide which rows the first so many batches hold, for a saved state."""
    if kind == "ROWS" or (settings.batch_size is None and settings.fields is None):
        return None
    described = ascii(sorted(settings.fields.items())) if settings.fields else ""
    return {
        "batch_size": settings.batch_size,
        "drop_last": bool(settings.drop_last),
        "shuffle_buffer": settings.shuffle_buffer,
        "fields": described and hashlib.sha256(described.encode()).hexdigest()[:16],
    }


def _field(name: str, field: Field) -> Any:
    stacked = not isinstance(field.columns, str)
    dtype = None
    if field.dtype is not None:
        dtype = java_class("org.pybridge.DType").values()[dtypes.TORCH_ORDINALS[field.dtype]]
    return java_class(_INTERNAL + "column.Field")(
        name,
        _list(field.columns if stacked else [field.columns]),
        stacked,
        dtype,
        _boxed(field.fill),
        None if field.shape is None else _list(map(_boxed, field.shape)),
        _boxed(field.pad),
        field.truncate,
    )


def _boxed(value: Any) -> Any:
    if isinstance(value, int):
        return java_class("java.lang.Long")(str(int(value)))
    if isinstance(value, float):
        return java_class("java.lang.Double")(value)
    return None if value is None else java_class("java.lang.String")(value)


def _list(items: Iterable[Any]) -> Any:
    result = java_class("java.util.ArrayList")()
    for item in items:
        result.add(item)
    return result
