"""Tensors over Java's memory. This is the only module that turns an address into an object.

Java lends memory under a numbered slot, and takes it back once that slot's flag is set. Each tensor
stands on a NumPy array that only its storage refers to, and that array's death sets the flag. No
Python code and no Java runs then, so it is safe on any thread, inside the collector, in a forked
child and at exit, and it cannot swallow a Ctrl-C.
"""

import ctypes
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import setitem
from typing import Any
from weakref import ref

import numpy as np
import torch

from .._jvm import runtime

#: All of memory from this address on. NumPy would ignore a buffer that starts at 0.
_START = 64
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize - _START)).from_address(_START)).cast("B")


class Templates(dict[int, Any]):
    """Arrays of one shape and dtype by address, since a view is made faster than an array.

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


#: A key for the tensor, the index of its slot and address among the words, and its arrays.
Part = tuple[Any, int, Templates]


class _Enders(dict[int, Callable[[Any], None]]):
    """For each slot a weak reference's callback. It stores its argument, which is truthy."""

    flags: Any = None

    def __missing__(self, slot: int) -> Callable[[Any], None]:
        return self.setdefault(slot, partial(setitem, self.flags, slot))


_enders = _Enders()

#: A weak reference calls back only while it lives. A slot's next lease replaces its last.
_watchers: dict[int, ref[Any]] = {}


def connect() -> None:
    """Must be called before the first lease."""
    if _enders.flags is None:
        address = int(runtime.java_class("org.pybridge.internal.memory.Leases").flagsAddress())
        _enders.flags = _MEMORY[address - _START :].cast("?")


def watch(holder: object, slot: int) -> None:
    """Ends the lease when ``holder`` dies."""
    _watchers[slot] = ref(holder, _enders[slot])


def wrap(
    into: dict[Any, Any],
    parts: Iterable[Part],
    words: Sequence[int],
    from_numpy: Any = torch.from_numpy,
) -> None:
    """Adds a tensor for each part.

    If an exception interrupts it, it may be called again for the missing parts while that exception
    lives: its traceback keeps the half-wrapped array, whose watcher the new one replaces.
    """
    for key, at, templates in parts:
        slot = words[at]
        array = templates[words[at + 1]].view()
        _watchers[slot] = ref(array, _enders[slot])
        tensor = from_numpy(array)
        # share_memory_() moves the storage and drops the array, under any NumPy view of the old.
        tensor.untyped_storage()._pybridge_lease = array
        into[key] = tensor
