"""The README's program: a lake of Parquet files, Java's feature code, and a training loop."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pybridge import Batch, Field, Loader, sources

ROWS = 200_000


def write_lake() -> None:
    """People click in the evening, or on even sites, but not on both. Crawlers never click."""
    random = np.random.default_rng(0)
    seconds, sites = random.integers(0, 4 * 86_400, ROWS), random.integers(0, 20, ROWS)
    agents = random.choice(["Firefox", "Safari", "Googlebot"], ROWS)
    columns = {
        "day": seconds // 86_400,
        "event_time": pa.array(1000 * seconds, pa.timestamp("ms", "UTC")),
        "user_agent": agents,
        "site": [f"site-{site}.example" for site in sites],
        "clicked": ((seconds % 86_400 >= 18 * 3600) != (sites % 2 == 0)) & (agents != "Googlebot"),
    }
    pq.write_to_dataset(pa.table(columns), "lake", partition_cols=["day"])


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sites = nn.Embedding(10_000, 2)
        nn.init.zeros_(self.sites.weight)

    def logits(self, batch: Batch) -> torch.Tensor:
        return self.sites(batch["site"]).gather(1, batch["evening"].long()[:, None])[:, 0]

    def loss(self, batch: Batch) -> torch.Tensor:
        return binary_cross_entropy_with_logits(self.logits(batch), batch["y"].float())


def train(model: Model) -> Batch:
    optimizer = torch.optim.Adam(model.parameters(), 0.1)
    clicks = sources.parquet("lake/")  # or "s3://acme/lake/", or sources.delta(...)
    clicks = clicks.filter("Features.java::human").map("Features.java::of")
    fields = {"site": Field("site", hash=10_000), "evening": "evening", "y": "clicked"}
    with Loader(clicks, batch_size=4096, shuffle=True, workers=2, fields=fields) as loader:
        for batch in loader:  # a dict of torch tensors
            optimizer.zero_grad()
            model.loss(batch).backward()
            optimizer.step()
    return batch


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("Features.java"), folder)
        os.chdir(folder)
        write_lake()
        model = Model()
        last = train(model)
        print(f"Right on {((model.logits(last) > 0) == last['y']).float().mean():.0%} of a batch")
