"""Trains on a mix and resumes it under each trainer, for ``test_trainers.py``. It is a program."""

import json
import sys
from pathlib import Path

import torch
from accelerate import Accelerator
from lightning import Fabric

from tests import support
from tests.mix.corpora import endless, ids, mixed
from tests.trainers import lightning_matrix as matrix

sys.path.insert(0, str(support.ROOT / "examples/trainers"))
from with_transformers import LoaderTrainer, SaveLoader, TrainingArguments

WHOLE = ids(mixed(), 30)
LIMIT = {"limit_train_batches": 3}
#: The mix's steps, and the settings as ``lightning_matrix`` takes them.
LIGHTNING = [
    (4, {}),
    (5, LIMIT | {"ESTIMATE": True, "SET_EPOCH": True}),
    (None, {"max_steps": 10, "max_epochs": -1}),
    (None, LIMIT),
    (None, {"max_steps": 6, "ESTIMATE": True, "SET_EPOCH": True}),
]


def lightning():
    with mixed() as mix:  # The batch that one run has read ahead is the next one's first.
        seen = [batch for _ in "ab" for [batch] in matrix.fit(lambda _: mix, {"max_steps": 4})]
    if seen != WHOLE[:8]:
        yield f"two runs: {seen}"
    for steps, settings in LIGHTNING:

        def make(_, steps=steps):
            return mixed(steps)

        seen = [batch for [batch] in matrix.fit(make, settings)]
        if seen != WHOLE[: len(seen)]:
            yield f"{steps}, {settings}: {seen}"
        yield from (f"{steps}, {settings}: {one}" for one in matrix.wrong_resumes(make, settings))


class Model(torch.nn.Linear):
    def forward(self, id, **others):
        self.seen.append(id.tolist())
        return {"loss": self.weight.sum()}


def hugging_face():
    def train(steps, checkpoint=None):
        model, output = Model(1, 1), "again" if checkpoint else "whole"
        model.seen = []
        options = {"max_steps": 6, "gradient_accumulation_steps": 2, "save_steps": 1}
        arguments = TrainingArguments(output, use_cpu=True, **options)
        with mixed(steps) as mix:
            if checkpoint:
                mix.load_state_dict(json.loads(Path(checkpoint, "loader.json").read_text()))
            trainer = LoaderTrainer(model, arguments, train_dataset=mix)
            trainer.add_callback(SaveLoader(mix))
            trainer.train(checkpoint)
        return model.seen

    for steps in None, 4:
        for step in range(5):
            seen = train(steps, f"whole/checkpoint-{step}" if step else None)
            if seen != WHOLE[2 * step : 12]:
                yield f"{steps}, {step}: {seen}"


def fabric():
    with mixed(4) as mix, mixed(4) as again:
        ids(endless(mix), 6)
        Fabric(accelerator="cpu").save("fabric", {"mix": mix})
        Fabric(accelerator="cpu").load("fabric", {"mix": again})
        if (seen := ids(endless(again), 9)) != WHOLE[6:15]:
            yield seen


def accelerate():
    """It steps at the end of the mix's epoch, and not at those of the loaders."""
    for steps, expected in (5, [2, 4, 5, 7, 9, 10]), (None, [2, 4, 6, 8, 10]):
        accelerator, synced = Accelerator(cpu=True, gradient_accumulation_steps=2), []
        with mixed(steps) as mix:
            accelerator.register_for_checkpointing(mix)
            for step, _ in zip(range(1, 11), endless(accelerator.prepare(mix)), strict=False):
                with accelerator.accumulate():
                    synced += [step] * accelerator.sync_gradients
                if step == 5:
                    accelerator.save_state("accelerate")
            accelerator.load_state("accelerate")
            if (seen := ids(endless(mix), 9)) != WHOLE[5:14] or synced != expected:
                yield f"{steps}: {seen}, {synced}"


if __name__ == "__main__":
    checks = lightning, fabric, accelerate, hugging_face
    print(json.dumps({check.__name__: list(check()) for check in checks}))
