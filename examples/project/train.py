"""Forecasts a series from windows that this Gradle project's jar cuts.

First run ``tools/gradle publishToMavenLocal`` in pybridge's checkout, then ``gradle build`` here.
"""

from pathlib import Path

import torch
from torch import nn

import pybridge

JAR = Path(__file__).parent / "build" / "libs" / "readings.jar"
WIDTH = 16

torch.manual_seed(0)
time = torch.arange(2_000)
readings = torch.sin(time / 3) + torch.sin(time / 7) / 2
model = nn.Linear(WIDTH, 1)
optimiser = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

with pybridge.Loader(
    "com.example.Windows", args=[readings, WIDTH], classpath=[JAR], batch_size=64, shuffle=True
) as loader:
    for epoch in range(1, 6):
        total = 0.0
        for batch in loader:
            with batch:
                loss = nn.functional.mse_loss(model(batch["past"]), batch["next"])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            total += loss.item()
        print(f"Epoch {epoch}: mean squared error {total / len(loader):.6f}")
