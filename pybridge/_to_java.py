"""Lending a tensor to Java."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from . import _jvm, _loans
from ._errors import BridgeValueError, ClosedError
from ._failure import translated
from ._lending import Lendable, examine


def to_java(tensor: Any) -> AbstractContextManager[Any]:
    """Lends a torch, NumPy or DLPack tensor for a ``with`` block, as an ``org.pybridge.Tensor``.

    Java reads and writes the same bytes, from any thread. After the block its handle throws, and
    the memory lives until an access that is under way has ended. What cannot be shared is refused.
    """
    return _Loan(tensor)


class _Loan:
    __slots__ = ("_handle", "_key", "_lendable", "_loans", "_tensor")

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self._lendable: Lendable | None = examine(tensor)

    def __enter__(self) -> Any:
        lendable, self._lendable = self._lendable, None
        if lendable is None:
            raise ClosedError("This loan was already used. Call to_java() for each with block.")
        tensor, self._tensor = self._tensor, None
        if isinstance(tensor, torch.Tensor) and tensor.data_ptr() != lendable.address:
            lendable = examine(tensor)  # It has moved since the call.
        self._loans = _jvm.java_class("org.pybridge.Loans")
        self._key = _loans.new_key()
        try:
            self._handle = self._loans.lend(lendable.lend(self._key))
        except BaseException:
            _loans.give_back(self._key)
            with translated(BridgeValueError):
                raise
        return self._handle

    def __exit__(self, *exception: object) -> None:
        if not _jvm.unavailable and self._loans.revoke(self._handle, self._key):
            del _loans.kept[self._key]
