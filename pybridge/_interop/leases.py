"""Leases: tensors over Java's memory. This is the only module that turns an address into an object.

Java gives each lease a number, its slot, and a flag in an array of bytes that both sides share. It
reuses the memory once the flag is set.

Each tensor is made from a NumPy array, to which only the tensor's storage refers. When the storage
is freed, so is the array, and a weak reference's callback sets the flag. That callback is C code
and runs neither Python nor Java, so it is safe on any thread, inside the collector, in a forked
child and at exit, and it cannot swallow a Ctrl-C.
"""

import ctypes
import sys
from collections.abc import Callable, Sequence
from operator import setitem
from types import MethodType
from typing import Any
from weakref import ref

import numpy as np
import torch

from .._jvm import runtime

#: _MEMORY spans the address space from _START on. NumPy would ignore a buffer that starts at 0.
_START = 64
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize - _START)).from_address(_START)).cast("B")


class Templates(dict[int, Any]):
    """A cache of arrays of one shape and dtype, by address: ``view()`` beats making a new one.

    They hold no lease, and nothing reads through them.
    """

    __slots__ = ("_dtype", "_shape")
    _MOST = 8192

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype

    def __missing__(self, address: int) -> Any:
        if len(self) >= self._MOST:
            self.clear()
        array = self[address] = np.ndarray(self._shape, self._dtype, _MEMORY, address - _START)
        return array


#: One tensor to wrap: its key in the result, the index of its slot in the words that Java wrote
#: (its address is the next word), and the templates for its shape and dtype.
Part = tuple[Any, int, Templates]


#: For each slot, the callback that ends its lease: ``flags[slot] = the weak reference``. The flags
#: are bools, so that stores True.
_enders: list[Callable[[Any], None]] = []

#: Each slot's latest weak reference, which must be kept alive for its callback to run.
_watchers: list[ref[Any] | None] = []

_set_flag: Any = None

#: For up to this many tensors, ``_wrap_many`` costs more to set up than it saves.
_FEW = 4


def connect() -> None:
    """Must be called before the first lease."""
    global _set_flag
    if _set_flag is None:
        address = int(runtime.java_class("org.pybridge.internal.memory.Leases").flagsAddress())
        # A bound method is a third the size of a partial.
        _set_flag = MethodType(setitem, _MEMORY[address - _START :].cast("?"))


def _reach(slot: int) -> None:
    """Lengthens the lists. Another thread, or a signal handler, may be doing the same."""
    start = len(_enders)
    _watchers.extend([None] * (slot + 1 - len(_watchers)))
    _enders[start : slot + 1] = [MethodType(_set_flag, each) for each in range(start, slot + 1)]


def watch(holder: object, slot: int) -> None:
    """Ends the lease when ``holder`` is freed."""
    _reach(slot)
    _watchers[slot] = ref(holder, _enders[slot])


def wrap(
    into: dict[Any, Any],
    parts: Sequence[Part],
    words: Sequence[int],
    from_numpy: Any = torch.from_numpy,
) -> None:
    """Adds a tensor for each part.

    If an exception interrupts it, it may be called again for the missing parts while that exception
    lives: its traceback keeps the half-wrapped arrays, whose watchers the new ones replace.
    """
    if len(parts) > _FEW:
        return _wrap_many(into, parts, words)
    for key, at, templates in parts:
        slot = words[at]
        if slot >= len(_enders):
            _reach(slot)
        array = templates[words[at + 1]].view()
        _watchers[slot] = ref(array, _enders[slot])
        tensor = from_numpy(array)
        # share_memory_() makes torch drop the array, while NumPy views may still use its memory.
        # This dict is half the size of the one that setting an attribute would make.
        tensor.untyped_storage().__dict__ = {"_pybridge_lease": array}
        into[key] = tensor


def _wrap_many(into: dict[Any, Any], parts: Sequence[Part], words: Sequence[int]) -> None:
    """As ``wrap``. torch's code stays in the cache if nothing else runs between its calls."""
    arrays = []
    for _, at, templates in parts:
        slot = words[at]
        if slot >= len(_enders):
            _reach(slot)
        array = templates[words[at + 1]].view()
        _watchers[slot] = ref(array, _enders[slot])
        arrays.append(array)
    for part, array, tensor in zip(parts, arrays, [*map(torch.from_numpy, arrays)], strict=True):
        tensor.untyped_storage().__dict__ = {"_pybridge_lease": array}
        into[part[0]] = tensor
