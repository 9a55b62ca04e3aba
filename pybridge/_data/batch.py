"""A batch: a dict that can be closed."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch

from .. import _torch
from .._errors import BridgeTypeError, ClosedError
from . import strings
from .ragged import Ragged, move
from .stored import readable

#: Of its pickles. Those with no state are from before they had one.
_FORMAT = 1


class Batch(dict[str, Any]):
    """Named tensors, ``Ragged`` rows and text: a string or a list of them for each row.

    A batch holds its tensors as any dict does. ``close()`` lets go of them, and the memory of each
    goes back to Java once nothing else refers to its storage.

    >>> with Batch(x=torch.ones(2)) as batch:
    ...     kept = batch["x"]
    >>> batch.closed, kept.tolist()
    (True, [1.0, 1.0])
    """

    __module__ = "pybridge"

    #: Whether ``close()`` was called.
    closed: bool = False

    def close(self) -> None:
        """Drops this batch's tensors; it then refuses use. Those taken out stay valid."""
        # A closed batch gets another class, so that an open one needs no check on each access.
        self.__class__ = _ClosedBatch
        _clear(self)

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        self.close()

    def copy(self) -> "Batch":
        """Returns a batch of the same tensors, which stays open when this one is closed."""
        return Batch(self)

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> "Batch":
        """Returns a new batch on a device, which is closed separately. Strings stay as they are."""
        if isinstance(device, torch.dtype):
            raise BridgeTypeError("Batch.to() takes a device. Convert the dtype of each field.")
        return with_each_tensor(self, lambda tensor: move(tensor, device, non_blocking))

    def numpy(self) -> dict[str, Any]:
        """Returns NumPy views, which keep their memory valid. A ``Ragged`` then holds arrays."""
        return {name: _to_numpy(name, value) for name, value in self.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (dict(self),), {"format": _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        readable(state, _FORMAT)

    def __repr__(self) -> str:
        return f"Batch({', '.join(f'{name}: {describe(value)}' for name, value in self.items())})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython would otherwise print a dict subclass value by value."""
        printer.text(repr(self))


class _ClosedBatch(Batch):
    closed = True

    def __repr__(self) -> str:
        return "Batch(closed)"


def _refuse(self: Batch, *args: object, **kwargs: object) -> NoReturn:
    raise ClosedError(
        "This batch is closed. Use it inside its with block, or take out the tensors that you "
        "need first: those stay valid."
    )


_clear = dict.clear

# ** and dict() read a dict subclass directly, unless it overrides __iter__ and keys.
for _name in (
    *("__getitem__", "__setitem__", "__delitem__", "__contains__", "__iter__", "__reversed__"),
    *("__len__", "__or__", "__ror__", "__ior__", "__enter__", "keys", "values", "items", "get"),
    *("pop", "popitem", "setdefault", "update", "clear"),
):
    setattr(_ClosedBatch, _name, _refuse)


def with_each_tensor(batch: Batch, change: Callable[[torch.Tensor], torch.Tensor]) -> Batch:
    """A new batch, in which each tensor is changed, also those of a ``Ragged``."""
    result = Batch()
    for name, value in batch.items():
        if isinstance(value, Ragged):
            result[name] = Ragged(change(value.values), change(value.offsets))
        else:
            result[name] = change(value) if isinstance(value, torch.Tensor) else value
    return result


def describe(value: object) -> str:
    """A field's type and shape, without its values."""
    if isinstance(value, torch.Tensor):
        device = "" if value.device.type == "cpu" else f" on {value.device}"
        shape = "nested" if value.is_nested else ", ".join(map(str, value.shape))
        return f"{str(value.dtype).removeprefix('torch.')}[{shape}]{device}"
    if isinstance(value, Ragged):
        return f"ragged {describe(value.values)} in {len(value)} rows"
    if not isinstance(value, list):
        return type(value).__name__
    return f"list[str][{len(value)}]" if strings.are_lists(value) else f"str[{len(value)}]"


def _to_numpy(name: str, value: Any) -> Any:
    if isinstance(value, Ragged):
        return Ragged(_to_numpy(name, value.values), _to_numpy(name, value.offsets))
    if not isinstance(value, torch.Tensor):
        return value
    if value.dtype == torch.bfloat16:
        raise BridgeTypeError(
            f"The field {name!r} is bfloat16, which NumPy lacks. Copy it with .float().numpy()."
        )
    return value.numpy()


for _type in (Batch, _ClosedBatch):
    _torch.register_container(
        _type,
        lambda batch: (list(batch.values()), list(batch)),
        lambda values, names: Batch(zip(names, values, strict=True)),
    )
torch.serialization.add_safe_globals([Batch])
