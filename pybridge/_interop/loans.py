"""Checks that Python's memory can be shared with Java as it is. Nothing here copies."""

import functools
import struct
from typing import Any, NamedTuple

import numpy as np
import torch

from . import _dtypes, _loans
from ._errors import BridgeTypeError, BridgeValueError

_DLPACK_CPU = 1
_NUMPY_ORDINALS = {
    _dtypes.NUMPY[name]: ordinal for ordinal, name in enumerate(_dtypes.NAMES) if name != "BFLOAT16"
}
_BFLOAT16 = _dtypes.NAMES.index("BFLOAT16")


class Lendable(NamedTuple):
    #: Keeps the memory where it is.
    holder: object
    address: int
    ordinal: int
    shape: tuple[int, ...]

    def lend(self, key: int) -> bytes:
        """Keeps the memory until the key is given back, and returns ``Loans``'s terms."""
        _loans.kept[key] = self
        words = 3 + len(self.shape)
        return struct.pack(f"{words}q", key, self.address, self.ordinal, *self.shape)


def examine(value: Any) -> Lendable:
    _forbid_moving_lent_storage()
    if isinstance(value, torch.Tensor):
        return _examine_torch(value)
    if isinstance(value, np.ndarray):
        return _examine_numpy(value)
    if hasattr(value, "__dlpack__"):
        return _examine_torch(_import(value))
    raise BridgeTypeError(
        f"A {type(value).__name__} cannot be lent to Java. Pass a torch tensor, a NumPy array or "
        "another DLPack tensor."
    )


def _examine_torch(tensor: torch.Tensor) -> Lendable:
    if not tensor.is_cpu:
        raise _refusal(f"is on {tensor.device}, not the CPU", "tensor.cpu()")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise _refusal("is sparse or nested", "tensor.to_dense(), or its parts one by one")
    if tensor.requires_grad:
        raise _refusal("requires grad, and autograd cannot see Java's writes", "tensor.detach()")
    if not tensor.is_contiguous():
        raise _refusal("is not contiguous", "tensor.contiguous(), which is a copy")
    ordinal = _dtypes.TORCH_ORDINALS.get(tensor.dtype)
    if ordinal is None:
        raise _unsupported(tensor.dtype)
    try:
        # A NumPy view keeps the storage even through set_(), and makes resize_() refuse to move it.
        holder = (tensor.view(torch.int16) if ordinal == _BFLOAT16 else tensor).numpy()
    except RuntimeError as error:
        raise _refusal(f"has no plain memory ({error})", "a plain copy") from error
    if not holder.flags.aligned:
        raise _refusal("is misaligned for its dtype", "tensor.clone(), which is a copy")
    return Lendable(holder, tensor.data_ptr(), ordinal, tensor.shape)


@functools.cache
def _forbid_moving_lent_storage() -> None:
    """Sharing a storage with another process frees its old memory, whatever refers to it."""

    def guarded(share: Any) -> Any:
        @functools.wraps(share)
        def unless_lent(storage: torch.UntypedStorage, *args: Any, **kwargs: Any) -> Any:
            span = range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())
            loans = (loan for loan in tuple(_loans.kept.values()) if isinstance(loan, Lendable))
            if any(loan.address in span for loan in loans) and not storage.is_shared():
                raise BridgeValueError(
                    "This tensor is lent to Java, and sharing it with another process would move "
                    "its memory. Call share_memory_() before lending it, or share a clone()."
                )
            return share(storage, *args, **kwargs)

        return unless_lent

    for name in "_share_fd_cpu_", "_share_filename_cpu_":
        if hasattr(torch.UntypedStorage, name):
            setattr(torch.UntypedStorage, name, guarded(getattr(torch.UntypedStorage, name)))


def _examine_numpy(array: np.ndarray[Any, Any]) -> Lendable:
    flags = array.flags
    if not flags.c_contiguous:
        raise _refusal("is not contiguous", "np.ascontiguousarray(array), which is a copy")
    if not flags.writeable:
        raise _refusal("is read-only, and Java could write to it", "array.copy()")
    if not (flags.aligned and array.dtype.isnative):
        raise _refusal(
            "is misaligned or in the other byte order", "array.astype(array.dtype.name), a copy"
        )
    if hasattr(array, "mask"):
        raise _refusal("has a mask, which Java would not see", "array.filled(value)")
    ordinal = _NUMPY_ORDINALS.get(array.dtype)
    if ordinal is None and array.dtype.name != "bfloat16":
        raise _unsupported(array.dtype)
    ordinal = _BFLOAT16 if ordinal is None else ordinal
    return Lendable(array, array.ctypes.data, ordinal, array.shape)


def _import(producer: Any) -> torch.Tensor:
    if producer.__dlpack_device__()[0] != _DLPACK_CPU:
        raise _refusal("is not in CPU memory", "a copy on the CPU")
    try:
        # The unversioned protocol cannot mark memory read-only, so such a producer refuses it.
        capsule = producer.__dlpack__()
    except BufferError as error:
        raise _refusal(f"is read-only or cannot be shared ({error})", "a writable copy") from error
    try:
        # torch aborts the process on negative strides, so NumPy looks first.
        contiguous = np.from_dlpack(producer).flags.c_contiguous
    except (RuntimeError, BufferError):  # bfloat16
        contiguous = True
    if not contiguous:
        raise _refusal("is not contiguous", "a contiguous copy")
    return torch.from_dlpack(capsule)  # type: ignore[attr-defined]


def _refusal(problem: str, remedy: str) -> BridgeValueError:
    return BridgeValueError(f"Cannot lend Java a tensor that {problem}. Pass {remedy}.")


def _unsupported(dtype: object) -> BridgeTypeError:
    return BridgeTypeError(f"Java has no dtype {dtype}. Convert to one of {_dtypes.SUPPORTED}.")
