"""``Field``: how a field of a batch is made from a source's columns. Java does the making."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal

import numpy as np
import torch

from .._errors import BridgeTypeError, BridgeValueError, whole_number
from . import dtypes, vocabulary
from .stored import readable

#: Of its pickles. A released one that names no format has this one, less ``hash`` and ``vocab``.
_FORMAT = 1
_MOST_DIMENSIONS = 31
_MOST_ELEMENTS = 1 << 48
_MOST_ID = (1 << 63) - 1
_CUTS = {False: "NONE", True: "RIGHT", "left": "LEFT"}


@dataclass(frozen=True, repr=False)
class Field:
    """One entry of ``Loader(fields=...)``.

    Args:
        columns: A column's name, with dots for a nested one, or a list of scalar columns to stack
            as ``[rows, k]``.
        dtype: A torch or NumPy dtype, or its name. Floats are rounded. A value beyond their
            range, or that any other type cannot hold exactly, is an error.
        fill: The value for a null. Without it a float is NaN, text is ``None``, and any other null
            is an error, as is a column that some files lack. With it a null list is empty, or all
            ``fill`` under ``shape``.
        shape: Makes a list column dense, ``[rows, *shape]``. A row of another length is an error.
        pad: Fills short rows with this value, up to ``shape`` or else to the batch's longest.
        truncate: Cuts rows that are longer than ``shape``. ``True`` or ``"right"`` keeps a row's
            start, and ``"left"`` its end.
        hash: Makes text or integers ids below this number, equal to Spark's
            ``pmod(xxhash64(x), hash)``. A stack may have a list, with one for each column.
        vocab: Makes text or integers ids: their indices in a sequence, or their values in a
            mapping. Any other value is an error, or with ``hash`` gets one of that many ids after
            the highest. The field keeps a copy, as a mapping.

    Ids are int64 unless ``dtype`` says otherwise, and ``fill`` and ``pad`` are then ids too.

    >>> Field("tokens", dtype="int64", shape=128, pad=0, truncate=True)
    Field('tokens', dtype=torch.int64, shape=(128,), pad=0, truncate=True)
    """

    __module__ = "pybridge"

    columns: str | Sequence[str]
    _: KW_ONLY
    dtype: Any = None
    fill: Any = None
    shape: Any = None
    pad: Any = None
    truncate: bool | Literal["left", "right"] = False
    hash: Any = None
    vocab: Any = None

    def __post_init__(self) -> None:
        checked = {
            "columns": _columns(self.columns),
            "dtype": _dtype(self.dtype),
            "fill": _value("fill", self.fill),
            "shape": _shape(self.shape),
            "pad": _value("pad", self.pad),
            "truncate": _truncate(self.truncate),
            "vocab": None if self.vocab is None else vocabulary.parse(self.vocab),
        }
        vars(self).update(checked)
        vars(self)["hash"] = _hash(self.hash, self.columns)
        if self.hash is not None or self.vocab is not None:
            _check_ids(self)
        if self.truncate and self.shape is None:
            raise BridgeValueError("truncate cuts rows to shape, and there is none. Pass a shape.")
        if not isinstance(self.columns, str) and (self.shape, self.pad) != (None, None):
            raise BridgeValueError(
                "shape and pad are for a list column, and this Field stacks scalar columns. Leave "
                "them out, or pass one column's name."
            )

    def __repr__(self) -> str:
        given = ((one.name, getattr(self, one.name), one.default) for one in fields(self)[1:])
        told = "".join(f", {name}={value!r}" for name, value, usual in given if value is not usual)
        columns = self.columns if isinstance(self.columns, str) else list(self.columns)
        return f"Field({columns!r}{told})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format": _FORMAT, "vocab": self.vocab and self.vocab.packed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = readable({"format": 1} | state, _FORMAT)
        packed = state.get("vocab")
        vars(self).update(state, vocab=packed and vocabulary.unpack(packed))


Fields = Mapping[str, str | Field] | Sequence[str]


def parse_fields(given: Fields) -> dict[str, Field]:
    """Checks a ``fields`` argument, and returns a ``Field`` for each name."""
    if isinstance(given, Mapping):
        pairs: list[tuple[Any, Any]] = list(given.items())
    elif isinstance(given, Sequence) and not isinstance(given, str | bytes):
        pairs = [(name, name) for name in given]
    else:
        raise BridgeTypeError(
            f"fields must be a list of names or a dict, not the {type(given).__name__} {given!r}."
        )
    parsed: dict[str, Field] = {}
    for name, field in pairs:
        if not isinstance(name, str):
            raise BridgeTypeError(
                f"A field's name must be a str, not {name!r}. Write fields={{'x': Field(...)}}."
            )
        if not isinstance(field, str | Field):
            raise BridgeTypeError(
                f"fields[{name!r}] must be a column's name or a Field, not {field!r}. To stack "
                "columns, write Field([...])."
            )
        if name in parsed:
            raise BridgeValueError(f"fields has {name!r} twice. Name each column once.")
        parsed[name] = Field(field) if isinstance(field, str) else field
    if not parsed:
        raise BridgeValueError("fields is empty. Name at least one column, or pass None for all.")
    return parsed


def members(name: str, field: Field) -> dict[str, Any]:
    """Those of Java's ``Field`` as plain data, with the names of constants and a vocab's bytes."""
    stacked = not isinstance(field.columns, str)
    columns = list(field.columns) if stacked else [field.columns]
    dtype = field.dtype and dtypes.NAMES[dtypes.TORCH_ORDINALS[field.dtype]]
    ids = None
    if field.hash is not None or field.vocab is not None:
        each = field.hash if isinstance(field.hash, tuple) else [field.hash or 0] * len(columns)
        vocab = field.vocab and field.vocab.packed
        ids, dtype = {"hash": list(each), "vocab": vocab, "dtype": dtype or "INT64"}, None
    return {
        "name": name,
        "columns": columns,
        "stacked": stacked,
        "dtype": dtype,
        "fill": int(field.fill) if isinstance(field.fill, bool) else field.fill,
        "shape": None if field.shape is None else list(field.shape),
        "pad": int(field.pad) if isinstance(field.pad, bool) else field.pad,
        "cut": _CUTS[field.truncate],
        "ids": ids,
    }


def _columns(given: Any) -> str | tuple[str, ...]:
    if isinstance(given, str):
        return str(given)
    names = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise BridgeTypeError(f"A Field needs a column's name or a list of names, not {given!r}.")
    if not names:
        raise BridgeValueError("A Field's list of columns is empty. Name at least one.")
    return tuple(map(str, names))


def _dtype(given: Any) -> torch.dtype | None:
    if given is None:
        return None
    found: Any = given
    if isinstance(given, str):
        found = getattr(torch, given.removeprefix("torch.").lower(), None)
    if not isinstance(found, torch.dtype):
        try:
            found = getattr(torch, np.dtype(given).name, None)
        except (TypeError, ValueError):
            found = None
    if not isinstance(found, torch.dtype) or found not in dtypes.TORCH_ORDINALS:
        raise BridgeValueError(f"dtype must be one of {dtypes.SUPPORTED}, not {given!r}.")
    return found


def _value(name: str, given: Any) -> int | float | str | None:
    value = given.item() if getattr(given, "ndim", None) == 0 else given
    if value is None or (isinstance(value, str) and name == "fill"):
        return value
    if not isinstance(value, int | float):
        also = ", a bool or a str" if name == "fill" else " or a bool"
        raise BridgeTypeError(f"{name} must be a number{also}, not {given!r}.")
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        raise BridgeValueError(f"{name} is {value}, which no integer dtype holds. Pass a float.")
    return value


def _truncate(given: Any) -> bool | str:
    if not isinstance(given, str):
        return bool(given)
    if given not in ("left", "right"):
        raise BridgeValueError(f"truncate must be True, False, 'left' or 'right', not {given!r}.")
    return given == "right" or "left"


def _hash(given: Any, columns: str | Sequence[str]) -> int | tuple[int, ...] | None:
    if given is None:
        return None
    if isinstance(given, str | bytes) or not (isinstance(given, Sequence) or np.ndim(given)):
        return whole_number("hash", given, 1, _MOST_ID)
    if isinstance(columns, str):
        raise BridgeValueError(
            f"A list as hash is for a stack, and this Field has the one column {columns!r}. Pass "
            "one number."
        )
    if len(given) != len(columns):
        raise BridgeValueError(
            f"hash has {len(given)} numbers, and the Field has {len(columns)} columns. Pass one "
            "for each, or one number for all."
        )
    return tuple(whole_number("Each number in hash", size, 1, _MOST_ID) for size in given)


def _check_ids(field: Field) -> None:
    """Refuses a dtype that would change an id, also the one for a null or for padding."""
    dtype = field.dtype or torch.int64
    if dtype.is_floating_point:
        most = round(2 / torch.finfo(dtype).eps)
        least = -most
    elif dtype == torch.bool:
        least, most = 0, 1
    else:
        least, most = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    name = str(dtype).removeprefix("torch.")
    holds = f"{name} holds only the whole numbers from {least} to {most}"
    hashed = max(field.hash) if isinstance(field.hash, tuple) else field.hash or 0
    lowest, highest = map(int, field.vocab.ids[[0, -1]]) if field.vocab else (0, -1)
    if lowest < least or highest + hashed > most:
        raise BridgeValueError(
            f"This Field's ids go from {lowest} to {highest + hashed}, and {holds}. Pass a wider "
            "dtype, or use fewer ids."
        )
    for argument, value in (("fill", field.fill), ("pad", field.pad)):
        if isinstance(value, str):
            raise BridgeTypeError(
                f"With hash or vocab, fill is the id of a null, and {value!r} is text. Pass a "
                "number."
            )
        if value is None or (dtype.is_floating_point and not math.isfinite(value)):
            continue
        if not (least <= value <= most and value == int(value)):
            raise BridgeValueError(
                f"With hash or vocab, {argument} is an id. It is {value}, and {holds}. Pass one "
                "of those."
            )


def _shape(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    sizes = given if isinstance(given, Sequence) or np.ndim(given) else [given]
    shape = tuple(whole_number("Each size in shape", size, 0) for size in sizes)
    if len(shape) > _MOST_DIMENSIONS or math.prod(size or 1 for size in shape) > _MOST_ELEMENTS:
        raise BridgeValueError(f"The shape {shape} is too large for a row. Check its sizes.")
    return shape
