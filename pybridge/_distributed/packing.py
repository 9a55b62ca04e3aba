"""A batch as bytes for another rank: a header's length, that header in JSON, and the tensors."""

import json
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._data.batch import Batch, with_each_tensor
from .._data.ragged import Ragged

_LENGTH_BYTES = 8


def pack(batch: Batch) -> bytes:
    """Copies a batch, from any device."""
    contents: list[Any] = []

    def describe(tensor: torch.Tensor) -> list[Any]:
        host = torch.zeros_like(tensor, device="cpu") if tensor.is_meta else tensor.cpu()
        contents.append(_bytes_of(host.contiguous()))
        return [str(tensor.dtype).removeprefix("torch."), list(tensor.shape)]

    fields: list[tuple[str, str, Any]] = []
    for name, value in batch.items():
        if isinstance(value, torch.Tensor):
            fields.append((name, "tensor", [describe(value)]))
        elif isinstance(value, Ragged):
            fields.append((name, "ragged", [describe(value.values), describe(value.offsets)]))
        else:
            fields.append((name, "text", value))
    header = json.dumps(fields).encode()
    return b"".join([len(header).to_bytes(_LENGTH_BYTES, "little"), header, *contents])


def unpack(data: NDArray[np.uint8]) -> Batch:
    """Gives each tensor memory of its own, on the CPU. More bytes may follow those of the batch."""
    at = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")

    def read(dtype: str, shape: list[int]) -> torch.Tensor:
        nonlocal at
        tensor = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu")
        _bytes_of(tensor)[:] = data[at : at + tensor.nbytes]
        at += tensor.nbytes
        return tensor

    batch = Batch()
    with torch.inference_mode(False):  # Or the batch could never be trained on.
        for name, kind, value in json.loads(data[_LENGTH_BYTES:at].tobytes()):
            if kind == "text":
                batch[name] = value
            else:
                tensors = [read(*part) for part in value]
                batch[name] = Ragged(*tensors) if kind == "ragged" else tensors[0]
    return batch


def cloned(batch: Batch) -> Batch:
    with torch.inference_mode(False):
        return with_each_tensor(batch, torch.clone)


def _bytes_of(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy()
