"""Learns to balance a pole by policy gradient. Java simulates, and asks the model for each move."""

from itertools import islice
from pathlib import Path

import torch
from torch import nn

import pybridge

CARTS, STEPS, ROUNDS = 64, 200, 30

torch.manual_seed(0)
torch.set_num_threads(1)  # For a network this small, more threads only add waiting.
model = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 1), nn.Flatten(-2))
optimiser = torch.optim.Adam(model.parameters(), lr=0.02)


@torch.no_grad()  # Grad mode belongs to a thread, and this runs on one of Java's.
def policy(batch: pybridge.Batch) -> dict[str, torch.Tensor]:
    return {"right": model(batch["state"]).sigmoid()}


# With prefetch=0 Java runs only inside next(), so it never sees old or half-updated weights.
with pybridge.Loader(
    Path(__file__).with_name("Poles.java"),
    args=[pybridge.function(policy), CARTS, STEPS, 0],
    prefetch=0,
) as loader:
    for number, batch in enumerate(islice(loader, ROUNDS), 1):
        with batch:
            upright = batch["upright"]
            steps_left = upright.flip(0).cumsum(0).flip(0).float()
            advantage = (steps_left - steps_left.mean(1, keepdim=True))[upright]
            pushes = torch.distributions.Bernoulli(logits=model(batch["state"][upright]))
            loss = -(pushes.log_prob(batch["right"][upright].float()) * advantage).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        if number == 1 or number % 5 == 0:
            print(f"Round {number}: poles stay up for {steps_left[0].mean():.1f} of {STEPS} steps")
