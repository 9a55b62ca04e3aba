"""Hugging Face's Trainer: torchrun --nproc-per-node 2 with_transformers.py OUTPUT [CHECKPOINT]"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from points import Regression, make_loader
from transformers import Trainer, TrainerCallback, TrainingArguments

import pybridge


class LoaderTrainer(Trainer):
    """Uses the Loader as it is: the default would batch and shard it a second time."""

    def get_train_dataloader(self) -> pybridge.Loader:
        return self.train_dataset

    def get_resumed_dataloader(self, loader: pybridge.Loader, batches: int) -> pybridge.Loader:
        """The loader's own state has put it in its place, so nothing is skipped."""
        return loader


class SaveLoader(TrainerCallback):
    """Saves the states of all the ranks, so that any number of ranks can resume."""

    def __init__(self, loader: pybridge.Loader) -> None:
        self.loader = loader

    def on_save(self, args: TrainingArguments, state: Any, control: Any, **kwargs: Any) -> None:
        states = gather_object([self.loader.state_dict()])
        if args.should_save:
            path = Path(args.output_dir, f"checkpoint-{state.global_step}", "loader.json")
            path.write_text(json.dumps(states))


def main(output: str, checkpoint: str | None = None) -> None:
    arguments = TrainingArguments(
        output,
        num_train_epochs=2,
        learning_rate=0.2,
        save_steps=4,
        use_cpu=not torch.cuda.is_available(),
        report_to=[],
        disable_tqdm=not sys.stderr.isatty(),
    )
    model = Regression()
    with make_loader() as loader:
        if checkpoint:
            loader.load_state_dict(json.loads(Path(checkpoint, "loader.json").read_text()))
        trainer = LoaderTrainer(
            model, arguments, train_dataset=loader, callbacks=[SaveLoader(loader)]
        )
        trainer.train(checkpoint)
    Path(output, f"seen-{arguments.process_index}.json").write_text(json.dumps(model.seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
