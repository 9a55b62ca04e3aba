"""The two calls of CUDA's driver that torch does not offer. Without the driver both do nothing."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

_SUCCESS, _INVALID_VALUE = 0, 1
_CAPTURE_MODE_RELAXED = 2
_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9

#: What ``device_of`` returns for an address that CUDA has not allocated.
NO_DEVICE = -1


@functools.cache
def _library() -> Any:
    """None with ROCm's build of torch, whose ``torch.cuda`` has another driver behind it."""
    try:
        return None if torch.version.hip else ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


@contextmanager
def relaxed() -> Iterator[None]:
    """Lets this thread pin memory or wait for an event without spoiling a graph's capture."""
    library, mode = _library(), ctypes.pointer(ctypes.c_int(_CAPTURE_MODE_RELAXED))
    swapped = library is not None and library.cuThreadExchangeStreamCaptureMode(mode) == _SUCCESS
    try:
        yield
    finally:
        if swapped:
            library.cuThreadExchangeStreamCaptureMode(mode)


def device_of(address: int) -> int | None:
    """The index of the GPU that has this address, or None if the driver does not say."""
    library, index = _library(), ctypes.c_int()
    if library is None:
        return None
    status = library.cuPointerGetAttribute(
        ctypes.pointer(index), _POINTER_ATTRIBUTE_DEVICE_ORDINAL, ctypes.c_uint64(address)
    )
    return {_SUCCESS: index.value, _INVALID_VALUE: NO_DEVICE}.get(status)
