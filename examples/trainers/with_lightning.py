"""Lightning saves and restores a Loader's place by itself. This stops in mid-epoch and resumes."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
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


class SaveAllRanks(lightning.Callback):
    """Saves the states of all the ranks, so that any number of ranks can resume."""

    def on_save_checkpoint(self, trainer: lightning.Trainer, module: Any, checkpoint: dict) -> None:
        loop = checkpoint["loops"]["fit_loop"]["state_dict"]
        if trainer.world_size > 1 and "combined_loader" in loop:
            ranks = [None] * trainer.world_size
            torch.distributed.all_gather_object(ranks, loop["combined_loader"])
            loop["combined_loader"] = [list(states) for states in zip(*ranks, strict=True)]


def fit(folder: str, checkpoint: Path | None = None, max_steps: int = -1) -> list[int]:
    module = Module()
    saver = ModelCheckpoint(folder, "{step}", every_n_train_steps=5)
    trainer = lightning.Trainer(
        max_epochs=2,
        max_steps=max_steps,
        logger=False,
        callbacks=[saver, SaveAllRanks()],
        enable_progress_bar=sys.stdout.isatty(),
    )
    with make_loader() as loader:
        trainer.fit(module, loader, ckpt_path=checkpoint)
    return module.model.seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        before = fit(folder, max_steps=5)
        after = fit(folder, Path(folder, "step=5.ckpt"))
        print(json.dumps({"before": before, "after": after}))
