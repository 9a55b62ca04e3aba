"""Lightning saves and restores a Loader's place by itself. This stops in mid-epoch and resumes."""

import json
import tempfile
from pathlib import Path

import lightning
import torch
from points import Regression, make_loader

import pybridge


class Module(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model = Regression()

    def training_step(self, batch: pybridge.Batch) -> torch.Tensor:
        return self.model(**batch)["loss"]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.2)


def fit(checkpoint: Path, max_steps: int = -1) -> list[int]:
    module = Module()
    trainer = lightning.Trainer(
        max_epochs=2, max_steps=max_steps, logger=False, enable_checkpointing=False
    )
    with make_loader() as loader:
        trainer.fit(module, loader, ckpt_path=checkpoint if checkpoint.exists() else None)
        trainer.save_checkpoint(checkpoint)
    return module.model.seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "last.ckpt")
        print(json.dumps({"before": fit(path, max_steps=5), "after": fit(path)}))
