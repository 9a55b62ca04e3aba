"""Rows of varying length."""

from typing import Any, cast

import numpy as np
import torch

from .. import _torch
from .._errors import BridgeIndexError, BridgeTypeError, whole_number
from .stored import readable

#: Of its pickles. Those with no state are from before they had one.
_FORMAT = 1


class Ragged:
    """Row ``i`` is ``values[offsets[i]:offsets[i + 1]]``. The two tensors keep their own memory.

    >>> rows = Ragged(torch.tensor([7, 8, 9]), torch.tensor([0, 2, 2, 3]))
    >>> rows.padded(-1).tolist()
    [[7, 8], [-1, -1], [9, -1]]
    >>> rows[-1].tolist(), rows[:2].lengths.tolist()
    ([9], [2, 0])
    """

    __module__ = "pybridge"

    def __init__(self, values: torch.Tensor, offsets: torch.Tensor) -> None:
        self.values = values
        #: int64, one more than there are rows, as ``include_last_offset=True`` takes them.
        self.offsets = offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"Ragged({len(self)} rows, {len(self.values)} values, {self.values.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self.values, self.offsets), {"format": _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        readable(state, _FORMAT)

    # Loops use this too. With an __iter__, Lightning would take a row's length for the batch size.
    def __getitem__(self, index: Any) -> Any:
        """Returns one row as a view, or a ``Ragged`` of several whose offsets start at 0.

        A slice with step 1 shares the values. Any other slice, a list of rows and a mask copy them.
        """
        if isinstance(index, slice):
            rows = range(len(self))[index]
            if rows.step != 1:
                return self._select(list(rows))
            offsets = self.offsets[rows.start : rows.start + len(rows) + 1]
            return Ragged(self.values[int(offsets[0]) : int(offsets[-1])], offsets - offsets[0])
        if isinstance(index, list) or getattr(index, "ndim", 0) == 1:
            return self._select(index)
        row = index.item() if getattr(index, "ndim", None) == 0 else index
        if isinstance(row, bool) or not isinstance(row, int):
            raise BridgeTypeError(
                "A Ragged takes a whole number, a slice, or a 1-d tensor or list of rows or of "
                f"bools, not {index!r}. For a value in a row, write rows[i][j]."
            )
        if not -len(self) <= row < len(self):
            raise BridgeIndexError(f"There is no row {row}: this Ragged has {len(self)}.")
        row %= len(self)
        return self.values[int(self.offsets[row]) : int(self.offsets[row + 1])]

    @property
    def lengths(self) -> torch.Tensor:
        """The number of values in each row."""
        return self.offsets[1:] - self.offsets[:-1]

    def mask(self, length: int | None = None) -> torch.Tensor:
        """Returns bools shaped as ``padded`` of that length, which are true at a row's values."""
        return self._like_values(self._mask(length))

    def padded(self, fill: float = 0, length: int | None = None) -> torch.Tensor:
        """Returns a copy with each row filled up, or cut, to ``length``; by default the longest."""
        values, offsets = self._tensors()
        present = self._mask(length)
        result = values.new_full((*present.shape, *values.shape[1:]), fill)
        if length is None:
            result[present] = values[int(offsets[0]) : int(offsets[-1])]
        else:
            places = offsets[:-1, None] + torch.arange(length, device=offsets.device)
            result[present] = values[places[present]]
        return self._like_values(result)

    def nested(self) -> torch.Tensor:
        """Returns a jagged nested tensor over the same memory."""
        return torch.nested.nested_tensor_from_jagged(self.values, self.offsets)

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> "Ragged":
        """Returns the rows on a device, sharing them if they are there already."""
        values, offsets = (move(t, device, non_blocking) for t in (self.values, self.offsets))
        return Ragged(values, offsets)

    def pin_memory(self) -> "Ragged":
        """Returns a copy in pinned memory."""
        return Ragged(self.values.pin_memory(), self.offsets.pin_memory())

    def _mask(self, length: int | None) -> torch.Tensor:
        lengths = torch.as_tensor(self.lengths)
        if length is None:
            length = int(lengths.max()) if len(lengths) else 0
        columns = torch.arange(whole_number("length", length, 0), device=lengths.device)
        return columns < lengths[:, None]

    def _select(self, index: Any) -> "Ragged":
        values, offsets = self._tensors()
        if isinstance(index, np.ndarray):
            index = index.copy()  # torch refuses negative strides, as in order[::-1].
        try:
            # torch does the indexing, so that an index picks the same rows as from a dense field.
            rows = torch.as_tensor(index, dtype=None if len(index) else torch.int64)
            starts, ends = offsets[:-1][rows], offsets[1:][rows]
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            raise BridgeIndexError(f"That is no index into {len(self)} rows: {error}") from None
        if starts.ndim != 1:
            raise BridgeTypeError("A Ragged takes a flat list of rows. Flatten the index.")
        lengths = ends - starts
        new = torch.cat([offsets.new_zeros(1), lengths.cumsum(0)])
        places = (starts - new[:-1]).repeat_interleave(lengths)
        places += torch.arange(len(places), device=places.device)
        return Ragged(self._like_values(values[places]), self._like_values(new))

    def _tensors(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The parts as tensors: after ``Batch.numpy()`` they are arrays."""
        return torch.as_tensor(self.values), torch.as_tensor(self.offsets)

    def _like_values(self, result: torch.Tensor) -> torch.Tensor:
        converted: Any = result.numpy() if isinstance(self.values, np.ndarray) else result
        return cast(torch.Tensor, converted)


def move(
    tensor: torch.Tensor, device: torch.device | str | int, non_blocking: bool
) -> torch.Tensor:
    """As ``tensor.to``, but a copy from the CPU blocks unless it goes to CUDA.

    Java may reuse the memory as soon as the tensor is dropped, while an asynchronous copy still
    reads it. CUDA is safe, since it has read unpinned memory by the time that the call returns.
    """
    if non_blocking and tensor.is_cpu and torch.device(device).type != "cuda":
        non_blocking = False
    return tensor.to(device=device, non_blocking=non_blocking)


_torch.register_container(
    Ragged,
    lambda rows: ([rows.values, rows.offsets], ["values", "offsets"]),
    lambda parts, _: Ragged(*parts),
)
torch.serialization.add_safe_globals([Ragged])
