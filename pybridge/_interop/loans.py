"""Loans: Python's memory, lent to Java without a copy. (A lease goes the other way.)

``examine`` checks that a tensor can be shared as it is. It is then kept alive here under a key,
until Java gives that key back.
"""

import functools
import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

import jpype
import numpy as np
import torch

from .. import _torch
from .._cuda import captures, releases
from .._data import dtypes, strings
from .._data.ragged import Ragged
from .._errors import BridgeTypeError, BridgeValueError, ClosedError
from .._jvm import runtime
from . import failures
from .failures import translated

_DLPACK_CPU = 1
_NUMPY_ORDINALS = {
    dtypes.NUMPY[name]: ordinal for ordinal, name in enumerate(dtypes.NAMES) if name != "BFLOAT16"
}
_BFLOAT16 = dtypes.NAMES.index("BFLOAT16")

#: The memory that Java has on loan, by key.
kept: dict[int, "Lendable"] = {}

_keys = itertools.count(1)
_connected = False


def to_java(tensor: Any) -> AbstractContextManager[Any]:
    """Lends a torch, NumPy or DLPack tensor for a ``with`` block, as an ``org.pybridge.Tensor``.

    Java reads and writes the same bytes, from any thread. After the block its handle throws, and
    the memory lives until an access that is under way has ended. What cannot be shared is refused.

    A CUDA tensor is lent as an ``org.pybridge.DeviceTensor``, with torch's current stream. Work
    that Java queues on that stream during the block is in order with torch's, and the memory lives
    until that work is done.

    A mapping of CPU tensors, ``Ragged`` rows and text (lists of strings, or lists of those) is lent
    as an ``org.pybridge.Batch``, by the same rules. Only the text is copied.
    """
    if isinstance(tensor, Mapping):
        return _BatchLoan(tensor)
    is_cuda = isinstance(tensor, torch.Tensor) and tensor.is_cuda
    return _DeviceLoan(tensor) if is_cuda else _Loan(tensor)


class _Handle:
    """Java's handle on lent memory, which ends with the ``with`` block."""

    __slots__ = ("_handle", "_key", "_loans")

    def _open(self, lender: str, lendable: "Lendable", *more: int) -> Any:
        """``lender`` is the method of Java's ``Loans``, which gets ``more`` after the terms."""
        self._loans = runtime.java_class("org.pybridge.internal.python.Loans")
        self._key = new_key()
        try:
            self._handle = getattr(self._loans, lender)(lendable.lend(self._key), *more)
        except BaseException:
            give_back(self._key)
            with translated(BridgeValueError):
                raise
        return self._handle

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        if not runtime.unavailable and self._loans.revoke(self._handle, self._key):
            del kept[self._key]


class _Loan(_Handle):
    __slots__ = ("_lendable", "_tensor")

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self._lendable: Lendable | None = examine(tensor)

    def __enter__(self) -> Any:
        lendable, self._lendable = self._lendable, None
        if lendable is None:
            raise _used()
        tensor, self._tensor = self._tensor, None
        if isinstance(tensor, torch.Tensor) and tensor.data_ptr() != lendable.address:
            lendable = examine(tensor)  # It has moved since the call.
        return self._open("lend", lendable)


class _BatchLoan:
    """A loan for each tensor, and Java's batch around them."""

    def __init__(self, fields: Mapping[Any, Any]) -> None:
        self._fields: list[tuple[str, str, list[_Loan]]] | None = []
        for name, value in fields.items():
            with naming("The field", name):
                adder, parts = parts_of(name, value, lambda tensor: tensor)
                self._fields.append((name, adder, list(map(_Loan, parts))))

    def __enter__(self) -> Any:
        fields, self._fields = self._fields, None
        if fields is None:
            raise _used()
        loans = runtime.java_class("org.pybridge.internal.python.Loans")
        batch = runtime.java_class("org.pybridge.Batch")()
        with ExitStack() as stack:
            stack.callback(lambda: runtime.unavailable or loans.revokeBatch(batch))
            for name, adder, parts in fields:
                with naming("The field", name), translated(BridgeValueError):
                    getattr(loans, adder)(batch, name, *map(stack.enter_context, parts))
            self._open = stack.pop_all()
        return batch

    def __exit__(self, *exception: object) -> None:
        self._open.close()


def parts_of(name: object, value: Any, prepare: Callable[[Any], Any]) -> tuple[str, list[Any]]:
    """The Java method that adds a batch's field, and the tensors to lend it."""
    if not isinstance(name, str):
        raise BridgeTypeError("Its name must be a str.")
    if isinstance(value, Ragged):
        values = prepare(value.values)
        _check_rows(examine(values), value.offsets)
        return "addRagged", [values, value.offsets]
    if isinstance(value, list | tuple):
        if not strings.are_lists(value):
            _check_items(value, str)
            return "addStrings", [strings.encode(value)]
        _check_items(value, list | tuple)
        _check_items((item for row in value for item in row or ()), str)
        return "addStringLists", [strings.encode_lists(value)]
    return "addTensor", [np.asarray(value) if isinstance(value, np.generic) else prepare(value)]


def _check_items(items: Iterable[object], kind: Any) -> None:
    for item in items:
        if not (item is None or isinstance(item, kind)):
            raise BridgeTypeError(
                f"A list for Java holds strings or else lists of strings, and this has a stray "
                f"{type(item).__name__}. Pass numbers as a tensor or a Ragged."
            )


def _check_rows(values: "Lendable", offsets: Any) -> None:
    starts = np.asarray(examine(offsets).holder)
    flat = len(values.shape) == starts.ndim == 1 and starts.dtype == np.int64
    if not (flat and len(starts) and starts[0] == 0 and starts[-1] == values.shape[0]):
        raise BridgeValueError("A Ragged needs 1-d values, and int64 offsets from 0 to their end.")
    if (starts[1:] < starts[:-1]).any():
        raise BridgeValueError("A Ragged's offsets must never decrease.")


@contextmanager
def naming(noun: str, name: object) -> Iterator[None]:
    """Adds a field's name to a refusal."""
    try:
        yield
    except (BridgeTypeError, BridgeValueError) as error:
        raise type(error)(f"{noun} {name!r}: {error}") from None


class _DeviceLoan(_Handle):
    """Keeps the memory under two keys: one for Java's handle, and one for Java's queued work."""

    def __init__(self, tensor: torch.Tensor) -> None:
        _examine_cuda(tensor)
        self._tensor: torch.Tensor | None = tensor
        self._storage: Any = None
        self._work: _Work | None = None

    def __enter__(self) -> Any:
        tensor, self._tensor = self._tensor, None
        if tensor is None:
            raise _used()
        lendable = _examine_cuda(tensor)
        work = _Work(lendable, tensor.device)
        self._open("lendOnDevice", lendable, tensor.device.index, work.stream.cuda_stream)
        self._storage, self._work = lendable.holder, work
        self._start = self._storage.data_ptr()
        return self._handle

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        storage, work, self._storage, self._work = self._storage, self._work, None, None
        super().__exit__(kind, exception, traceback)
        if work and exception is None:  # After a GPU fault, its error would hide the first.
            work.fence(storage.nbytes())
        # torch has no way to forbid this on a GPU.
        if storage.data_ptr() != self._start and exception is None:
            raise BridgeValueError(
                "This tensor was resized while it was lent, so Java's address was no longer its "
                "memory, and any result is wrong. Resize it before to_java(), or after the block."
            )


class _Work:
    """Keeps device memory while it lives, and then until the GPU has done what Java has queued."""

    def __init__(self, lendable: "Lendable", device: torch.device) -> None:
        captures.watch()
        releases.watch()
        self.stream = torch.cuda.current_stream(device)
        self._device, key = device, new_key()
        # Work that is captured does not run, and to wait for it would spoil the capture.
        after = None if self._is_capturing() else device
        self._release = releases.Release(functools.partial(give_back, key), after)
        releases.when_dead(self, self._release)
        kept[key] = lendable

    def fence(self, size: int) -> None:
        """Spares the wait for the whole device, if an event can be put behind Java's work."""
        if torch.cuda.current_stream(self._device) == self.stream and not self._is_capturing():
            releases.fence(self._release, self.stream, size)

    def _is_capturing(self) -> bool:
        with torch.cuda.device(self._device):
            return torch.cuda.is_current_stream_capturing()


def _used() -> ClosedError:
    return ClosedError("This loan was already used. Call to_java() for each with block.")


def new_key() -> int:
    """Returns a key for ``kept`` or ``failures.causes``. Java may give it back on any thread.

    The caller has the key before anything is kept under it, so no exception can lose it.
    """
    global _connected
    if not _connected:
        loans = runtime.java_class("org.pybridge.internal.python.Loans")
        loans.setLender(jpype.JProxy("java.util.function.LongConsumer", {"accept": give_back}))
        _connected = True
    return next(_keys)


def give_back(key: int) -> None:
    """Keys are never reused, so it is harmless to give one back twice."""
    kept.pop(int(key), None)
    failures.causes.pop(int(key), None)


class Lendable(NamedTuple):
    #: While this object lives, the memory is neither freed nor moved.
    holder: object
    address: int
    ordinal: int
    shape: tuple[int, ...]

    def lend(self, key: int) -> bytes:
        """Keeps the memory until the key is given back, and describes it for Java's ``Loans``."""
        kept[key] = self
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
        "another DLPack tensor. A mapping of those may also hold Ragged rows and lists of strings."
    )


def _examine_torch(tensor: torch.Tensor) -> Lendable:
    if not tensor.is_cpu:
        raise _refusal(f"is on {tensor.device}, not the CPU", "tensor.cpu()")
    ordinal = _check_plain(tensor)
    try:
        # A NumPy view keeps the storage even through set_(), and makes resize_() refuse to move it.
        holder = (tensor.view(torch.int16) if ordinal == _BFLOAT16 else tensor).numpy()
    except RuntimeError as error:
        raise _refusal(f"has no plain memory ({error})", "a plain copy") from error
    if not holder.flags.aligned:
        raise _refusal("is misaligned for its dtype", "tensor.clone(), which is a copy")
    return Lendable(holder, tensor.data_ptr(), ordinal, tensor.shape)


def _examine_cuda(tensor: torch.Tensor) -> Lendable:
    ordinal = _check_plain(tensor)
    try:
        storage, address = tensor.untyped_storage(), tensor.data_ptr()
    except RuntimeError as error:
        raise _refusal(f"has no plain memory ({error})", "a plain copy") from error
    if tensor.is_neg() or (tensor.numel() and not (address and storage.nbytes())):
        raise _refusal("has no plain memory", "a plain copy")
    return Lendable(storage, address, ordinal, tensor.shape)


def _check_plain(tensor: torch.Tensor) -> int:
    """Returns the ordinal of its dtype."""
    if tensor.layout != torch.strided or tensor.is_nested:
        raise _refusal("is sparse or nested", "tensor.to_dense(), or its parts one by one")
    if tensor.requires_grad:
        raise _refusal("requires grad, and autograd cannot see Java's writes", "tensor.detach()")
    if not tensor.is_contiguous():
        raise _refusal("is not contiguous", "tensor.contiguous(), which is a copy")
    ordinal = dtypes.TORCH_ORDINALS.get(tensor.dtype)
    if ordinal is None:
        raise _unsupported(tensor.dtype)
    return ordinal


@functools.cache
def _forbid_moving_lent_storage() -> None:
    """Sharing a storage with another process moves it, and would free memory that Java uses."""

    def guarded(share: Any) -> Any:
        @functools.wraps(share)
        def unless_lent(storage: torch.UntypedStorage, *args: Any, **kwargs: Any) -> Any:
            span = range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())
            if (
                any(loan.address in span for loan in tuple(kept.values()))
                and not storage.is_shared()
            ):
                raise BridgeValueError(
                    "This tensor is lent to Java, and sharing it with another process would move "
                    "its memory. Call share_memory_() before lending it, or share a clone()."
                )
            return share(storage, *args, **kwargs)

        return unless_lent

    _torch.guard_storage_sharing(guarded)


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
        raise _refusal("is not in CPU memory", "a copy on the CPU, or torch.from_dlpack(array)")
    try:
        # The unversioned protocol cannot mark memory read-only, so such a producer refuses it.
        capsule = producer.__dlpack__()
    except (BufferError, TypeError) as error:  # An older NumPy raises the second.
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
    return BridgeTypeError(f"Java has no dtype {dtype}. Convert to one of {dtypes.SUPPORTED}.")
