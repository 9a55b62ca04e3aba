"""A click model on two ranks, from Parquet: torchrun --nproc-per-node 2 train.py [STEPS]

With STEPS it stops early, as if it were killed. Run it again, and it goes on from its checkpoint.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import logs
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.parallel import DistributedDataParallel

from pybridge import Batch, Field, Loader, sources

LAKE, CHECKPOINT = Path("clicks"), Path("checkpoint.pt")
FEATURES = Path(__file__).with_name("Features.java")
EPOCHS, SAVE_EVERY, LAST_DAY = 3, 10, 4
BUCKETS, WIDTH = 1000, 4
DENSE = [*logs.COUNTS, "evening", "recency", "seenBefore"]
FIELDS = {
    "dense": Field(DENSE, dtype="float32", fill=0),
    # The fill is an id: a null site has one of its own, after the buckets.
    "site": Field("site", hash=BUCKETS, fill=BUCKETS),
    "device": Field("device", vocab=logs.DEVICES, fill=len(logs.DEVICES)),
    "item": Field("item", hash=BUCKETS),
    "history": Field("history", hash=BUCKETS),
    "y": Field("label", dtype="float32"),
}


def clicks(days: Callable[[int], bool]) -> sources.Source:
    lake = sources.parquet(LAKE, where=lambda partition: days(partition["day"]))
    return lake.filter(f"{FEATURES}::human").map(f"{FEATURES}::of")


class Clicks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = {"site": BUCKETS + 1, "device": len(logs.DEVICES) + 1, "item": BUCKETS}
        self.tables = nn.ModuleDict({name: nn.Embedding(sizes[name], WIDTH) for name in sizes})
        self.history = nn.EmbeddingBag(BUCKETS, WIDTH, include_last_offset=True)
        self.top = nn.Sequential(nn.Linear(len(DENSE) + 4 * WIDTH, 16), nn.ReLU(), nn.Linear(16, 1))

    def forward(self, batch: Batch) -> torch.Tensor:
        parts = [table(batch[name]) for name, table in self.tables.items()]
        history = self.history(batch["history"].values, batch["history"].offsets)
        return self.top(torch.cat([batch["dense"], *parts, history], 1))[:, 0]


@torch.no_grad()
def validate(model: Clicks, loader: Loader) -> str:
    """The ranks may differ in their batches here, so they meet only at the end."""
    totals = torch.zeros(3, dtype=torch.float64)
    for batch in loader:
        logits, y = model(batch), batch["y"]
        loss = binary_cross_entropy_with_logits(logits, y, reduction="sum")
        totals += torch.tensor([loss, ((logits > 0) == y).sum(), len(y)])
    dist.all_reduce(totals)
    loss, right, rows = totals.tolist()
    return f"loss {loss / rows:.6f}, accuracy {right / rows:.1%} on {rows:.0f} rows"


def train(loader: Loader, held_out: Loader, stop: int | None) -> None:
    torch.manual_seed(0)
    model, step = Clicks(), 0
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if CHECKPOINT.exists():
        saved = torch.load(CHECKPOINT)
        step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        say(f"Resuming after step {step}")
    parallel = DistributedDataParallel(model)
    for epoch in range(loader.state_dict()["epoch"], EPOCHS):
        for batch in loader:
            logits = parallel(batch)
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(logits, batch["y"]).backward()
            optimizer.step()
            step += 1
            # The ranks stop at the same step, so one rank's state serves them all.
            if step % SAVE_EVERY == 0 and dist.get_rank() == 0:
                state = {name: part.state_dict() for name, part in parts.items()}
                torch.save(state | {"step": step}, CHECKPOINT.with_suffix(".new"))
                os.replace(CHECKPOINT.with_suffix(".new"), CHECKPOINT)
            if step == stop:
                return
        say(f"Epoch {epoch}: {validate(model, held_out)}")


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    if dist.get_rank() == 0 and not LAKE.exists():
        logs.write(LAKE, {1: 12_000, 2: 500, 3: 7_000, LAST_DAY: 3_001})
    dist.barrier()
    days, last_day = clicks(lambda day: day < LAST_DAY), clicks(lambda day: day == LAST_DAY)
    with (
        Loader(days, batch_size=256, shuffle=True, workers=2, fields=FIELDS) as loader,
        Loader(last_day, batch_size=1024, even=False, fields=FIELDS) as held_out,
    ):
        train(loader, held_out, int(sys.argv[1]) if sys.argv[1:] else None)
    dist.destroy_process_group()
