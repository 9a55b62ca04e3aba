"""Lightning Fabric: torchrun --nproc-per-node 2 with_fabric.py [BATCHES BEFORE STOPPING]"""

import itertools
import json
import os
import sys

import torch
from lightning.fabric import Fabric
from points import Regression, make_loader


def main(stop: int | None = None, checkpoint: str = "checkpoint.pt") -> None:
    fabric = Fabric(devices=int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
    fabric.launch()
    module = Regression()
    model, optimizer = fabric.setup(module, torch.optim.SGD(module.parameters(), lr=0.2))
    # In place of setup_dataloaders: a Loader shards itself, and moves its own batches.
    with make_loader(device=fabric.device) as loader:
        state = {"model": model, "optimizer": optimizer, "loader": loader}
        if os.path.exists(checkpoint):
            fabric.load(checkpoint, state)
        batches = (batch for _ in range(loader.state_dict()["epoch"], 3) for batch in loader)
        for batch in itertools.islice(batches, stop):
            optimizer.zero_grad()
            fabric.backward(model(**batch)["loss"])
            optimizer.step()
            fabric.save(checkpoint, state)
    seen = fabric.all_gather(torch.tensor(module.seen)).tolist()
    fabric.print(json.dumps({"seen": seen, "weight": module.linear.weight[0].tolist()}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
