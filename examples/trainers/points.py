"""The data and the model that the trainers here share."""

from pathlib import Path

import torch

import pybridge

SOURCE = Path(__file__).with_name("Points.java")


def make_loader(source: str | Path = SOURCE, device: torch.device | None = None) -> pybridge.Loader:
    return pybridge.Loader(source, [64], batch_size=4, shuffle=True, workers=2, device=device)


class Regression(torch.nn.Module):
    """Takes a batch as keywords, and notes the ids that it was trained on."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(2, 1)
        self.seen: list[int] = []

    def forward(
        self, id: torch.Tensor, x: torch.Tensor, y: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        self.seen += id.tolist()
        return {"loss": torch.nn.functional.mse_loss(self.linear(x), y)}
