"""Trains a small language model on a mix of two packed corpora, stops halfway, and resumes.

The corpora are Python's own help topics and the sources of its ``asyncio`` package, as JSON Lines.
Run 'pip install transformers accelerate' first.
"""

import asyncio
import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

import pybridge
from pybridge import Field, Loader, sources

TEXT = Path(__file__).resolve().parent / "Text.java"
TOKENISER = ["com.knuddels:jtokkit:1.1.0", "com.fasterxml.jackson.core:jackson-databind:2.21.0"]
LENGTH, STEPS, FILES = 64, 20, 4
FIELDS = {"input_ids": Field("tokens", dtype="int64"), "position": Field("position")}


def write_corpus(folder: Path, texts: Iterable[str]) -> list[Path]:
    """Stands in for the job that collects a corpus."""
    folder.mkdir()
    lines = [json.dumps({"text": part}) + "\n" for text in texts for part in text.split("\n\n")]
    for number in range(FILES):
        Path(folder, f"part-{number}.jsonl").write_text("".join(lines[number::FILES]))
    return sorted(folder.glob("*.jsonl"))


def corpus(files: list[Path]) -> Loader:
    rows = (
        sources.java(f"{TEXT}::lines", splits=files).map(f"{TEXT}::tokens").pack("tokens", LENGTH)
    )
    return Loader(rows, batch_size=4, shuffle=True, workers=2, classpath=TOKENISER, fields=FIELDS)


class MixTrainer(Trainer):
    """Uses the Mix as it is: the default would batch and shard it a second time."""

    def get_train_dataloader(self) -> pybridge.Mix:
        return self.train_dataset

    def get_resumed_dataloader(self, mix: pybridge.Mix, batches: int) -> pybridge.Mix:
        return mix

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **options: Any) -> torch.Tensor:
        tokens = inputs["input_ids"]
        self.sums.append(int(tokens.sum()))
        # No loss is taken on padding, nor on the first token of a document.
        labels = tokens.masked_fill(inputs["position"] <= 0, -100)
        loss: torch.Tensor = model(input_ids=tokens, labels=labels).loss
        return loss


class SaveMix(TrainerCallback):
    """For one process. ../trainers/with_transformers.py saves the states of several ranks."""

    def __init__(self, mix: pybridge.Mix) -> None:
        self.mix = mix

    def on_save(self, args: TrainingArguments, state: Any, control: Any, **kwargs: Any) -> None:
        path = Path(args.output_dir, f"checkpoint-{state.global_step}", "mix.json")
        path.write_text(json.dumps(self.mix.state_dict()))


def train(web: list[Path], code: list[Path], output: Path, checkpoint: Path | None) -> list[int]:
    """Returns the sum of each batch's tokens."""
    arguments = TrainingArguments(
        str(output),
        max_steps=STEPS,
        learning_rate=0.01,
        save_steps=STEPS // 2,
        logging_steps=STEPS // 4,
        use_cpu=not torch.cuda.is_available(),
        report_to=[],
        disable_tqdm=not sys.stderr.isatty(),
    )
    model = GPT2LMHeadModel(GPT2Config(n_positions=LENGTH, n_embd=16, n_layer=1, n_head=2))
    with pybridge.Mix([corpus(web), corpus(code)], [0.7, 0.3], steps=STEPS) as mix:
        if checkpoint:
            mix.load_state_dict(json.loads(Path(checkpoint, "mix.json").read_text()))
        trainer = MixTrainer(model, arguments, train_dataset=mix, callbacks=[SaveMix(mix)])
        trainer.sums = []
        trainer.train(checkpoint and str(checkpoint))
    return list(trainer.sums)


with tempfile.TemporaryDirectory() as name:
    folder, programs = Path(name), sorted(Path(asyncio.__file__).parent.glob("*.py"))
    web = write_corpus(folder / "web", topics.values())
    code = write_corpus(folder / "code", (file.read_text("utf-8") for file in programs))
    whole = train(web, code, folder / "run", None)
    rest = train(web, code, folder / "again", folder / "run" / f"checkpoint-{STEPS // 2}")
    print(f"The resumed run had the last {len(rest)} batches: {rest == whole[STEPS // 2 :]}")
