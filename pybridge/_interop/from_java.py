"""One tensor over Java's memory."""

from collections.abc import Sequence
from typing import Any

import jpype
import numpy as np
import torch

from .._data import dtypes
from .._errors import BridgeTypeError, BridgeValueError, whole_number
from .._jvm.runtime import check_available, java_class
from . import device_tensors, leases
from .failures import translated
from .layout import unpack


def from_java(
    obj: Any, shape: Sequence[int] | int | None = None, dtype: Any = None
) -> torch.Tensor:
    """Returns a tensor over the same bytes as a Java object.

    It takes ownership of an ``org.pybridge.Tensor`` or a JavaCPP pointer, and frees it when the
    last view is gone; closing it afterwards is harmless. It keeps a buffer or a ``MemorySegment``
    reachable, but cannot stop its owner from freeing it.

    An ``org.pybridge.DeviceTensor`` gives a CUDA tensor, and the current stream waits for its
    stream. Its owner is closed once the last view is gone and the GPU has done its work.

    Args:
        obj: Read from its position to its limit.
        shape: One size may be -1. By default a tensor's own shape, or else flat.
        dtype: A torch or NumPy dtype, or its name, for memory of bytes.
    """
    check_available()
    if not (jpype.isJVMStarted() and isinstance(obj, jpype.JObject)):
        raise BridgeTypeError(
            "from_java takes an org.pybridge.Tensor or DeviceTensor, a JavaCPP pointer, a direct "
            f"buffer or a MemorySegment, not a {type(obj).__name__}."
        )
    sizes = None
    if shape is not None:
        given = shape if isinstance(shape, Sequence | np.ndarray) else [shape]
        sizes = [whole_number("A size in shape", size, -1, (1 << 63) - 1) for size in given]
    if isinstance(obj, java_class("org.pybridge.DeviceTensor")):
        return device_tensors.take_over(obj, _java_dtype(dtype), sizes)
    exports = java_class("org.pybridge.internal.python.Exports")
    leases.connect()
    with translated(BridgeValueError):
        chars = dtype is None and exports.holdsChars(obj)
        tensor: torch.Tensor = unpack(exports.export(obj, _java_dtype(dtype), sizes))[""]
    return tensor.view(torch.uint16) if chars else tensor


def _java_dtype(dtype: Any) -> Any:
    if dtype is None:
        return None
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.").upper()
    if name not in dtypes.NAMES:
        raise BridgeTypeError(f"dtype={dtype!r} is not one of {dtypes.SUPPORTED}.")
    return java_class("org.pybridge.DType").valueOf(name)
