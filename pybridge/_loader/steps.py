"""The ``map``, ``filter``, ``slice`` and ``pack`` calls of a source, and what identifies them."""

import os
from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import BridgeTypeError, BridgeValueError, whole_number
from .._interop import classes
from .._interop.failures import translated
from .._interop.fields import boxed
from .._jvm.secrets import Absent
from . import arguments

_JAVA_LONG_MAX = (1 << 63) - 1
_MOST_PACKED = 1 << 30


class Step(NamedTuple):
    """It is pickled as a plain dict."""

    #: ``"map"``, ``"filter"``, ``"slice"`` or ``"pack"``, as in Java's ``SourceFactory``.
    verb: str
    #: For a slice, its start and stop; for a pack, its column, length and pad.
    args: list[Any]
    #: The method's class, as a name or a ``.java`` file; None for those two.
    target: str | Path | None = None
    method: str | None = None

    def __str__(self) -> str:
        return self.spelt(self.target.name if isinstance(self.target, Path) else self.target)

    def spelt(self, owner: str | None) -> str:
        inner = f"{owner}::{self.method}" if self.method else ", ".join(map(repr, self.args))
        return f".{self.verb}({inner})"

    def apply(self, factory: Any, paths: list[Path]) -> tuple[Any, str]:
        """Returns the factory with this step, and the step's name in a saved state.

        That has the class's full name, so a ``.java`` file and its compiled class are the same.
        """
        if self.verb == "pack":
            column, length, pad = self.args
            return factory.pack(column, length, boxed(pad)), str(self)
        if self.target is None:
            start, stop = self.args
            with translated(BridgeValueError):
                return factory.slice(start, -1 if stop is None else stop), str(self)
        with translated(BridgeValueError):
            owner = classes.find(
                self.target, paths, or_scala_object=True, beside=factory.classLoader
            )
        with translated(BridgeTypeError):
            chained = getattr(factory, self.verb)(owner, self.method, arguments.to_java(self.args))
        return chained, self.spelt(str(owner.getName()))


def of_slice(start: int, stop: int | None) -> Step:
    start = whole_number("start", start, 0, _JAVA_LONG_MAX)
    stop = None if stop is None else whole_number("stop", stop, start, _JAVA_LONG_MAX)
    return Step("slice", arguments.snapshot([start, stop]))


def of_pack(column: str, length: int, pad: float) -> Step:
    if not isinstance(column, str):
        raise BridgeTypeError(f"pack() takes the name of a column of lists, not {column!r}.")
    if column == "position":
        raise BridgeValueError("pack() adds the column 'position'. Rename yours with a map.")
    length = whole_number("length", length, 1, _MOST_PACKED)
    if isinstance(pad, Real) and not isinstance(pad, Integral):
        return Step("pack", arguments.snapshot([column, length, float(pad)]))
    pad = whole_number("pad", pad, -_JAVA_LONG_MAX - 1, _JAVA_LONG_MAX)
    return Step("pack", arguments.snapshot([column, length, pad]))


def digest(base: str, steps: Sequence[Step]) -> str:
    """Adds the steps to the digest of a source's args or files. With none, that stays as it is."""
    told = [[step.verb, step.method, step.args] for step in steps]
    return arguments.digest([base, told]) if steps else base


def for_ranks(names: str, steps: Sequence[Step]) -> str:
    """What all ranks must have alike."""
    args = [_common(step.args) for step in steps if step.method]
    return f"{names} with args {arguments.digest(args)}" if any(args) else names or "none"


def splits_for_ranks(splits: list[Any]) -> str:
    """What all ranks must have alike. Machines may keep the same files in different folders."""
    paths = [split.parent for split in splits if isinstance(split, Path)]
    root = os.path.commonpath(paths) if paths else ""
    named = [one.relative_to(root) if isinstance(one, Path) else _common(one) for one in splits]
    return f"{len(splits)} with the digest {arguments.digest(named)}"


def _common(value: Any) -> Any:
    """Paths and the environment differ between machines, and workers may change a Java object."""
    if isinstance(value, dict):
        return {key: _common(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_common(item) for item in value]
    return None if isinstance(value, Path | Absent) or arguments.is_java(value) else value
