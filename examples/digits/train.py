"""Trains a small network on handwritten digits that Java reads and augments on two workers.

The data is scikit-learn's copy of the test set of "Optical Recognition of Handwritten Digits"
(E. Alpaydin, 1998), from the UCI Machine Learning Repository.
"""

from importlib.resources import files
from pathlib import Path

import torch
from torch import nn
from tqdm import trange

import pybridge

SOURCE = Path(__file__).with_name("Digits.java")
DATA = files("sklearn.datasets.data") / "digits.csv.gz"
EPOCHS = 40

torch.manual_seed(0)
torch.set_num_threads(1)  # More would only take cores from Java, for a network this small.
model = nn.Sequential(nn.Flatten(), nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)

print("Data: Optical Recognition of Handwritten Digits (E. Alpaydin, UCI), from scikit-learn")
print(f"Training for {EPOCHS} epochs, on batches from {SOURCE.name}", flush=True)
with pybridge.Loader(SOURCE, args=[DATA, True], batch_size=64, shuffle=True, workers=2) as loader:
    for _ in (progress := trange(EPOCHS, desc="Training", unit="epoch", disable=None)):
        for batch in loader:
            with batch:
                loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)

with pybridge.Loader(SOURCE, args=[DATA, False], batch_size=128) as held_out, torch.no_grad():
    right = torch.cat([model(batch["image"]).argmax(1) == batch["label"] for batch in held_out])
print(f"Accuracy on {len(right)} held-out digits: {right.float().mean():.1%}")
