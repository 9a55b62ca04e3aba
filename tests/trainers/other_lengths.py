"""Resumes both trainers with other batch sizes, which change ``len()``. It is a program."""

import json
import math
import sys
import tempfile
from pathlib import Path

import torch

import pybridge
from tests import support
from tests.trainers import lightning_matrix as matrix

sys.path.insert(0, str(support.ROOT / "examples/trainers"))
from with_transformers import LoaderTrainer, SaveLoader, TrainingArguments

ROWS, EPOCHS = 23, 2
#: Their lengths are 6, 3 and 12, so a saved count may be below, at or above the new length.
SAVED, OTHERS = 4, (8, 2)


def make(batch_size):
    return pybridge.Loader("fixtures.Rows", [ROWS], batch_size=batch_size, shuffle=True)


def order(epochs):
    with make(SAVED) as loader:
        return [one for _ in range(epochs) for one in support.ids(loader)]


def flat(batches):
    return [one for batch in batches for one in batch]


class Ends(matrix.lightning.Callback):
    """Counts the epochs whose last batch Lightning knew for the last."""

    count = 0

    def on_train_batch_end(self, trainer, *_):
        self.count += trainer.is_last_batch


def wrong_in_lightning(settings):
    def fit(size, *more):
        seen = matrix.fit(lambda _: make(size), {"max_epochs": EPOCHS} | settings, *more)
        return [parts[0] for parts in seen]

    with tempfile.TemporaryDirectory() as folder:
        saver = matrix.Saver(folder)
        whole = fit(SAVED, None, [saver])
        for path, step in saver.saved.items():
            for size in OTHERS if step < len(whole) else ():
                found, left = flat(fit(size, path, [ends := Ends()])), flat(whole[step:])
                if found != left or ends.count != math.ceil(len(left) / ROWS):
                    yield f"{path.name}, size {size}: {found} for {left}, {ends.count} ends"


class Model(torch.nn.Linear):
    def forward(self, id, **others):
        self.seen.append(id.reshape(-1).tolist())
        return {"loss": self.weight.sum()}


def train(size, output, checkpoint=None, **settings):
    """Returns the batches, and the Trainer."""
    model = Model(1, 1)
    model.seen = []
    options = {"num_train_epochs": EPOCHS, "save_steps": 1, "use_cpu": True, "disable_tqdm": True}
    with make(size) as loader:
        if checkpoint:
            loader.load_state_dict(json.loads(Path(checkpoint, "loader.json").read_text()))
        arguments = TrainingArguments(output, **options | settings)
        parts = {"train_dataset": loader, "callbacks": [SaveLoader(loader)]}
        trainer = LoaderTrainer(model, arguments, **parts)
        trainer.train(checkpoint and str(checkpoint))
    return model.seen, trainer


def wrong_in_transformers(settings):
    rows = order(9 if "max_steps" in settings else EPOCHS)
    together = settings.get("gradient_accumulation_steps", 1)

    def had(batches, steps):
        """The rows of so many steps, none of which spans two epochs."""
        count, batches = 0, iter(batches)
        for _ in range(steps):
            for _ in range(together):
                count += len(next(batches))
                if count % ROWS == 0:
                    break
        return count

    def problems(name, seen, trainer, start):
        found, state = flat(seen), trainer.state
        left = rows[start:][: len(found) if "max_steps" in settings else None]
        if found != left or state.global_step != state.max_steps:
            yield f"{name}: {found} for {left}, to step {state.global_step} of {state.max_steps}"
        rates = [trainer.lr_scheduler.lr_lambdas[0](state.max_steps - n) for n in (1, 0)]
        if not rates[0] > rates[1] == 0:
            yield f"{name}: the learning rate ends with {rates}"

    with tempfile.TemporaryDirectory() as folder:
        whole, first = train(SAVED, f"{folder}/whole", **settings)
        for step in range(1, first.state.global_step):
            for size in OTHERS:
                name, start = f"{folder}/{step}-{size}", had(whole, step)
                saved = Path(folder, "whole", f"checkpoint-{step}")
                seen, trainer = train(size, name, saved, **settings)
                yield from problems(name, seen, trainer, start)
                if step % 3 == 1 and trainer.state.global_step > step + 1:
                    # Once more with that size, for which global_step no longer gives the place.
                    saved = Path(name, f"checkpoint-{step + 1}")
                    [state] = json.loads((saved / "loader.json").read_text())
                    start = state["epoch"] * ROWS + state["position"]
                    again = train(size, f"{name}-again", saved, **settings)
                    yield from problems(f"{name}-again", *again, start)


LIGHTNING = [
    {},
    {"ESTIMATE": True, "VALIDATE": True, "val_check_interval": 0.5},
    {"accumulate_grad_batches": 2, "COMBINE": "min_size"},
]
TRANSFORMERS = [
    {},
    {"gradient_accumulation_steps": 2},
    {"gradient_accumulation_steps": 2, "ignore_data_skip": True},
    {"max_steps": 12},
]

if __name__ == "__main__":
    wrong = [[one, found] for one in LIGHTNING for found in wrong_in_lightning(one)]
    wrong += [[one, found] for one in TRANSFORMERS for found in wrong_in_transformers(one)]
    print(json.dumps({"wrong": wrong}))
