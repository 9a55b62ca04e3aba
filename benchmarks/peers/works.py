"""The kinds of batch that the peers are compared on, and the values that each must deliver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

Tensors = Sequence[torch.Tensor]


@dataclass(frozen=True)
class Work:
    """``java/Work.java`` makes these batches."""

    rows: int
    columns: int
    mode: str = "rows"
    fields: int = 1
    step: str = "none"

    @property
    def java_args(self) -> tuple[str, int, int, int]:
        return self.mode, self.fields, self.rows, self.columns

    def from_flat(self, flat: Tensors) -> Tensors:
        """Shapes a peer's flat float32 tensors."""
        if self.mode == "ragged":
            return flat[0], flat[1].view(torch.int64)
        return self.converted([tensor.view(-1, self.columns) for tensor in flat])

    def converted(self, shaped: Tensors) -> Tensors:
        return [shaped[0].bfloat16()] if self.mode == "bfloat16" else shaped

    def with_numpy(self, index: int) -> Tensors:
        """The same batch, made by vectorised NumPy. It is also the reference."""
        if self.mode == "ragged":
            lengths = (index + np.arange(self.rows) * 37) % (self.columns + 1)
            offsets = np.concatenate([[0], lengths.cumsum()])
            values = np.arange(offsets[-1], dtype="f4") - offsets[:-1].astype("f4").repeat(lengths)
            return torch.from_numpy(values), torch.from_numpy(offsets)
        least = self.rows // 10
        rows = least + index * 7919 % (self.rows - least) if self.mode == "varying" else self.rows
        across, down = np.arange(self.columns, dtype="f4"), np.arange(rows, dtype="f4")
        batch = []
        for _ in range(self.fields):
            if self.mode == "elements":
                x = across + (down[:, None] + np.float32(index))
            else:
                x = np.empty((rows, self.columns), "f4")
                x[:], x[:, 0], x[:, 1] = across, index, down
            batch.append(torch.from_numpy(x))
        return self.converted(batch)

    def make_step(self) -> Callable[[Any], object]:
        if self.step == "none":
            return id
        if self.step == "sum":
            return lambda tensors: next(iter(tensors)).sum()
        layers = torch.nn.Linear(self.columns, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10)
        model = torch.nn.Sequential(*layers)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
        labels = torch.arange(self.rows) % 10

        def train(tensors: Tensors) -> None:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(next(iter(tensors))), labels).backward()
            optimizer.step()

        return train


WORKS = {
    "2 KB": Work(32, 16),
    "1 MB": Work(1024, 256),
    "1 MB, x.sum()": Work(1024, 256, step="sum"),
    "40 MB": Work(10_000, 1_000),
    "177 MB": Work(100_000, 443),
    "100 fields": Work(32, 16, fields=100),
    "varying": Work(10_000, 1_000, "varying"),
    "ragged": Work(10_000, 200, "ragged"),
    "bfloat16": Work(10_000, 1_000, "bfloat16"),
    "element-wise": Work(1024, 256, "elements"),
    "training step": Work(1024, 256, step="train"),
}
