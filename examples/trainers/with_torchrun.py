"""DistributedDataParallel with a checkpoint: torchrun --nproc-per-node 2 with_torchrun.py"""

import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
from points import SOURCE, Regression, make_loader
from torch.nn.parallel import DistributedDataParallel


def train(source: str | Path = SOURCE, checkpoint: str = "checkpoint.pt") -> dict[str, list]:
    dist.init_process_group("gloo")
    model = Regression()
    with make_loader(source) as loader:
        if os.path.exists(checkpoint):
            saved = torch.load(checkpoint)
            model.load_state_dict(saved["model"])
            loader.load_state_dict(saved["loader"])
        parallel = DistributedDataParallel(model)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
        for _ in range(loader.state_dict()["epoch"], 3):
            for batch in loader:
                with batch:
                    optimizer.zero_grad()
                    parallel(**batch)["loss"].backward()
                    optimizer.step()
                states = [None] * dist.get_world_size()
                dist.all_gather_object(states, loader.state_dict())
                if dist.get_rank() == 0:
                    state = {"model": model.state_dict(), "loader": states}
                    torch.save(state, checkpoint + ".new")
                    os.replace(checkpoint + ".new", checkpoint)
    seen = [None] * dist.get_world_size()
    dist.all_gather_object(seen, model.seen)
    dist.destroy_process_group()
    return {"seen": seen, "weight": model.linear.weight[0].tolist()}


if __name__ == "__main__":
    result = train()
    if os.environ["RANK"] == "0":
        print(json.dumps(result))
