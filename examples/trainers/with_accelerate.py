"""Accelerate: torchrun --nproc-per-node 2 with_accelerate.py [BATCHES BEFORE STOPPING]"""

import itertools
import json
import os
import sys

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from points import Regression, make_loader


def main(stop: int | None = None, checkpoint: str = "checkpoint") -> None:
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), gradient_accumulation_steps=2)
    module = Regression()
    model, optimizer = accelerator.prepare(module, torch.optim.SGD(module.parameters(), lr=0.4))
    with make_loader(device=accelerator.device) as loader:
        accelerator.register_for_checkpointing(loader)
        if os.path.exists(checkpoint):
            accelerator.load_state(checkpoint)
        batches = (batch for _ in range(loader.state_dict()["epoch"], 3) for batch in loader)
        for batch in itertools.islice(batches, stop):
            with accelerator.accumulate(model):
                accelerator.backward(model(**batch)["loss"])
                optimizer.step()
                optimizer.zero_grad()
            if accelerator.sync_gradients:
                accelerator.save_state(checkpoint)
    seen = gather_object([module.seen])
    accelerator.print(json.dumps({"seen": seen, "weight": module.linear.weight[0].tolist()}))
    accelerator.end_training()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
