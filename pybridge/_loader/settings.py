"""A loader's arguments: checked, and converted for Java and for a saved state."""

import copy
import hashlib
import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import torch

from .. import _machine
from .._data.field import parse_fields
from .._device import backends
from .._distributed.ranks import members_of
from .._errors import BridgeValueError, whole_number
from .._interop.fields import java_field
from .._jvm.runtime import java_class
from .arguments import java_list

JAVA_INT_MAX = (1 << 31) - 1
_MOST_WORKERS = 4096
_MOST_PLACES = 1024


@dataclass
class Settings:
    """The keyword arguments of ``Loader``, under the same names."""

    workers: int = 1
    prefetch: int | None = None
    memory_limit: Any = None
    timeout: float | None = None
    seed: int = 0
    batch_size: int | None = None
    shuffle: bool = False
    drop_last: bool = False
    rank: int | None = None
    world_size: int | None = None
    even: bool = True
    device: Any = None
    shuffle_buffer: int | None = None
    fields: Any = None
    check: bool = False
    interleave: int | None = None
    #: Kept as the job's ranks that are in it.
    group: Any = None

    def __post_init__(self) -> None:
        self.workers = whole_number("workers", self.workers, 1, _MOST_WORKERS)
        self.seed = whole_number("seed", self.seed)
        self.check = bool(self.check)
        self.shuffle, self.drop_last = bool(self.shuffle), bool(self.drop_last)
        for name, least in (("prefetch", 0), ("batch_size", 1), ("rank", 0), ("world_size", 1)):
            if getattr(self, name) is not None:
                setattr(self, name, whole_number(name, getattr(self, name), least, JAVA_INT_MAX))
        if self.shuffle_buffer is not None:
            self.shuffle_buffer = whole_number("shuffle_buffer", self.shuffle_buffer, 1, 1 << 56)
            if not self.shuffle:
                raise BridgeValueError("shuffle_buffer has no effect alone. Pass shuffle=True too.")
        if self.interleave is not None:
            self.interleave = whole_number("interleave", self.interleave, 1, _MOST_PLACES)
            if self.interleave > 1 and not self.shuffle:
                raise BridgeValueError("interleave has no effect alone. Pass shuffle=True too.")
        if self.fields is not None:
            self.fields = parse_fields(self.fields)
        if self.rank is not None and self.world_size is not None and self.rank >= self.world_size:
            raise BridgeValueError(
                f"rank must be below world_size={self.world_size}, not {self.rank}."
            )
        if self.group is not None:
            if self.rank is not None or self.world_size is not None:
                raise BridgeValueError("group decides rank and world_size. Leave those out.")
            self.group = members_of(self.group)
        if self.timeout is not None and not (isinstance(self.timeout, Real) and self.timeout > 0):
            raise BridgeValueError(
                f"timeout must be a number of seconds above 0, or None, not {self.timeout!r}."
            )
        if self.memory_limit is not None:
            self.memory_limit = _machine.parse_memory_limit(self.memory_limit)
        self.device: torch.device | None = backends.parse(self.device)

    @property
    def patience(self) -> float:
        """The timeout in seconds; infinite if there is none."""
        return math.inf if self.timeout is None else float(self.timeout)

    def on_demand(self) -> "Settings":
        """The same batches, of which none is made before it is asked for."""
        twin = copy.copy(self)
        twin.prefetch = 0
        return twin

    def check_fits(self, traits: Any, name: str) -> None:
        """Refuses settings that a source with Java's ``Traits`` cannot use."""
        if self.batch_size is None and not traits.batched():
            how = "is read by row" if traits.byRow() else "gives single examples"
            raise BridgeValueError(f"{name} {how}, so it needs batch_size. Pass one.")
        if self.shuffle_buffer is not None and traits.byRow():
            raise BridgeValueError(
                f"{name} is read by row, and so is shuffled whole. Leave shuffle_buffer out."
            )
        if (self.interleave or 1) > 1 and not traits.isPlanned():
            raise BridgeValueError(
                f"{name} has no splits to interleave. Give it splits=, with sources.java(), or "
                "leave interleave out."
            )
        given = [key for key in ("shuffle", "drop_last") if getattr(self, key)]
        if given and self.batch_size is None:
            raise BridgeValueError(
                f"{' and '.join(given)} can be used only with batch_size. Pass one, and the "
                f"batches of {name} are cut and joined to that many rows."
            )

    def stage(self) -> dict[str, Any] | None:
        """Those that decide which rows the first so many batches hold, for a saved state."""
        if self.batch_size is None and self.fields is None:
            return None
        return {
            "batch_size": self.batch_size,
            "drop_last": bool(self.drop_last),
            "shuffle_buffer": self.shuffle_buffer,
            "fields": _digest(self.fields or {}),
        }

    def ids(self) -> dict[str, str]:
        """For each field with a ``hash`` or a ``vocab``, a digest of those."""
        fields = (self.fields or {}).items()
        return {
            name: _digest({name: (one.hash, one.vocab)})[:8]
            for name, one in fields
            if one.hash or one.vocab
        }

    def to_java(self, label: str, described: bool) -> Any:
        fields = self.fields and java_list(java_field(*pair) for pair in self.fields.items())
        return java_class("org.pybridge.internal.dataset.Settings")(
            label,
            java_class("org.pybridge.internal.column.Selection")(fields),
            self.batch_size or 0,
            self.shuffle,
            self.shuffle_buffer or 0,
            self.interleave or 0,
            bool(self.drop_last),
            bool(self.even),
            (self.seed + (1 << 63)) % (1 << 64) - (1 << 63),
            self.check,
            described,
        )


def _digest(named: dict[str, Any]) -> str:
    """By ``repr``, which for a vocabulary has a digest of its words."""
    return hashlib.sha256(ascii(sorted(named.items())).encode()).hexdigest()[:16] if named else ""
