"""One launch of the job of ``test_real_ranks.py``: torchrun job.py LAUNCH.

Each run that is to be pre-empted stands still in mid-epoch, on a thread of its own and a step after
its checkpoint, while the next one runs. So one ``kill -9`` ends them all.
"""

import itertools
import json
import logging
import os
import signal
import sys
import threading
import traceback
import warnings
from pathlib import Path

import lightning
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from lightning.pytorch.callbacks import ModelCheckpoint
from transformers import TrainerCallback

import pybridge
from pybridge import sources
from pybridge._distributed import channels
from tests import support
from tests.distributed.test_distributed import PATIENT
from tests.places.launches import BATCH, LAUNCHES, ROUTES, ROWS, TRAINED

sys.path.insert(0, str(support.ROOT / "examples/trainers"))
from with_lightning import SaveAllRanks
from with_transformers import LoaderTrainer, SaveLoader, TrainingArguments

LAUNCH, RANK = int(sys.argv[1]), int(os.environ["RANK"])
NEVER = 1000


def make(kind):
    settings = {"batch_size": BATCH, "shuffle": True, "workers": 2, "fields": ["id"]}
    settings["even"] = kind != "uneven Parquet"
    if kind == "RowSource":
        return pybridge.Loader("fixtures.Splits$Indexed", [ROWS], **settings)
    source = sources.parquet("data/*.parquet")
    if kind == "splits":
        source = sources.java("fixtures.Splits::lines", splits=sorted(Path("data").glob("*.txt")))
    return pybridge.Loader(source, shuffle_buffer=60, **settings)


class Run:
    """One trainer on one route, in this launch."""

    def __init__(self, trainer, kind, route):
        self.kind, self.folder = kind, Path(f"{trainer} {kind} {route}")
        stops = ROUTES[route]
        #: The steps of the checkpoint to resume, if any, and of the one to save.
        self.start, self.stop = stops.get(LAUNCH - 1), stops[LAUNCH] or NEVER
        self.batches, self.is_still = [], threading.Event()

    def step(self, ids):
        if (self.start or 0) + len(self.batches) > self.stop:
            self.is_still.set()
            threading.Event().wait()
        self.batches.append(ids.tolist())

    def kept(self, train):
        """Returns the batches that the checkpoint has, or all if the run ends."""

        def work():
            try:
                with make(self.kind) as loader:
                    train(self, loader)
            except BaseException:
                traceback.print_exc()
                os._exit(2)
            self.is_still.set()

        self.folder.mkdir(exist_ok=True)
        threading.Thread(target=work, daemon=True).start()
        self.is_still.wait()
        count = self.stop - (self.start or 0)
        assert self.stop == NEVER or len(self.batches) == count + 1, self.folder
        return self.batches[:count]


class Model(torch.nn.Linear):
    def __init__(self, step):
        super().__init__(1, 1)
        self.step = step

    def forward(self, id):
        self.step(id)
        return {"loss": super().forward(id.reshape(-1, 1) / ROWS).mean()}


def by_hand(run, loader):
    if run.start:
        loader.load_state_dict(torch.load(run.folder / f"{run.start}.pt"))
    model = torch.nn.parallel.DistributedDataParallel(Model(run.step))
    for step, batch in enumerate(loader, (run.start or 0) + 1):
        model(**batch)["loss"].backward()
        states = [None] * dist.get_world_size()
        dist.all_gather_object(states, loader.state_dict())
        if RANK == 0 and step == run.stop:
            torch.save(states, run.folder / f"{step}.pt")


def with_dcp(run, loader):
    if run.start:
        dcp.load({"loader": loader}, checkpoint_id=run.folder / str(run.start))
    for step, batch in enumerate(loader, (run.start or 0) + 1):
        run.step(batch["id"])
        if step == run.stop:
            dcp.save({"loader": loader}, checkpoint_id=run.folder / str(step))


class Module(lightning.LightningModule):
    def __init__(self, step):
        super().__init__()
        self.model = Model(step)

    def training_step(self, batch):
        return self.model(**batch)["loss"]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def with_lightning(run, loader):
    saver = ModelCheckpoint(run.folder, "{step}", every_n_train_steps=run.stop, save_top_k=-1)
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=dist.get_world_size(),
        strategy="ddp",
        max_epochs=1,
        callbacks=[saver, SaveAllRanks()],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    checkpoint = run.start and run.folder / f"step={run.start}.ckpt"
    trainer.fit(Module(run.step), loader, ckpt_path=checkpoint)


class OneEpoch(TrainerCallback):
    """With no ``len()``, the Trainer would go on to ``max_steps``."""

    def on_step_end(self, args, state, control, **_):
        control.should_save = state.global_step == args.save_steps

    def on_epoch_end(self, args, state, control, **_):
        control.should_training_stop = True


def with_transformers(run, loader):
    length = {"max_steps": NEVER} if run.kind == "splits" else {"num_train_epochs": 1}
    arguments = TrainingArguments(
        run.folder, save_steps=run.stop, use_cpu=True, disable_tqdm=True, **length
    )
    checkpoint = run.start and str(run.folder / f"checkpoint-{run.start}")
    if checkpoint:
        loader.load_state_dict(json.loads(Path(checkpoint, "loader.json").read_text()))
    parts = {"train_dataset": loader, "callbacks": [SaveLoader(loader), OneEpoch()]}
    LoaderTrainer(Model(run.step), arguments, **parts).train(checkpoint)


def lists(batches):
    return [batch["id"].tolist() for batch in batches]


def save_uncounted():
    """As ``dcp`` chooses, and as if it had kept each rank's value. Returns what is left."""
    with make("splits") as loader:
        batches, states = iter(loader), [None] * dist.get_world_size()
        lists(itertools.islice(batches, 15))
        dist.all_gather_object(states, loader.state_dict())
        for name, saved in ("any", loader), *enumerate(states):
            dcp.save({"loader": saved}, checkpoint_id=f"kept {name}")
        return lists(batches)


def save_uneven():
    with make("uneven Parquet") as loader:
        channels.GRACE_SECONDS = 0.1  # Rank 0 never comes to the check before the second batch.
        lists(itertools.islice(loader, 1 + RANK))
        channels.GRACE_SECONDS = PATIENT
        dcp.save({"loader": loader}, checkpoint_id="uneven")


def rest_or_refusal(checkpoint, kind):
    with make(kind) as loader:
        try:
            dcp.load({"loader": loader}, checkpoint_id=checkpoint)
            return lists(loader)
        except pybridge.ShardingError as error:
            return str(error)


def refusal_of_lightning():
    """From a checkpoint as it would be without the callback."""
    run = Run("Lightning", "splits", "2 to 3")
    checkpoint = torch.load(run.folder / f"step={run.start}.ckpt")
    loop = checkpoint["loops"]["fit_loop"]["state_dict"]
    loop["combined_loader"] = [states[0] for states in loop["combined_loader"]]
    run.folder = Path(f"alone {RANK}")
    run.folder.mkdir()
    torch.save(checkpoint, run.folder / f"step={run.start}.ckpt")
    with make("splits") as loader:
        try:
            return with_lightning(run, loader)
        except pybridge.ShardingError as error:
            return str(error)


def main():
    pybridge.start(os.environ["FIXTURES"])
    channels.GRACE_SECONDS = PATIENT
    warnings.filterwarnings("ignore", module="lightning")
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    dist.init_process_group("gloo")
    facts = {}
    if LAUNCH == 0:
        facts["uncounted"] = save_uncounted()
    else:
        facts["uncounted"] = [rest_or_refusal(f"kept {name}", "splits") for name in ("any", 0, 1)]
    if LAUNCH == 1:
        save_uneven()
        facts["Lightning"] = refusal_of_lightning()
    elif LAUNCH == 2:
        facts["uneven"] = rest_or_refusal("uneven", "uneven Parquet")
    trainers = {
        "torchrun": by_hand,
        "dcp": with_dcp,
        "Lightning": with_lightning,
        "Hugging Face": with_transformers,
    }
    for (trainer, kind), route in itertools.product(TRAINED, ROUTES):
        if LAUNCH in ROUTES[route]:
            facts[f"{trainer} {kind} {route}"] = Run(trainer, kind, route).kept(trainers[trainer])
    Path(f"launch{LAUNCH}-rank{RANK}.json").write_text(json.dumps(facts))
    dist.barrier()
    if LAUNCHES[LAUNCH + 1 :]:
        os.kill(os.getpid(), signal.SIGKILL)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
