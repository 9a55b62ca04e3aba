"""Rows of varying length."""

from typing import Any

import torch
from torch.utils import _pytree


class Ragged:
    """Row ``i`` is ``values[offsets[i]:offsets[i + 1]]``. The two tensors keep their own memory.

    >>> rows = Ragged(torch.tensor([7, 8, 9]), torch.tensor([0, 2, 2, 3]))
    >>> rows.padded(-1).tolist()
    [[7, 8], [-1, -1], [9, -1]]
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
        return Ragged, (self.values, self.offsets)

    def padded(self, fill: float = 0) -> torch.Tensor:
        """Returns a copy with each row filled up to the longest."""
        lengths = self.offsets.diff()
        longest = int(lengths.max()) if len(lengths) else 0
        result = self.values.new_full((len(lengths), longest), fill)
        present = torch.arange(longest, device=lengths.device) < lengths[:, None]
        result[present] = self.values[int(self.offsets[0]) : int(self.offsets[-1])]
        return result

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


_pytree.register_pytree_node(
    Ragged,
    lambda rows: ([rows.values, rows.offsets], None),
    lambda parts, _: Ragged(*parts),
    serialized_type_name="pybridge.Ragged",
    flatten_with_keys_fn=lambda rows: (
        [(_pytree.GetAttrKey(name), getattr(rows, name)) for name in ("values", "offsets")],
        None,
    ),
)
torch.serialization.add_safe_globals([Ragged])
