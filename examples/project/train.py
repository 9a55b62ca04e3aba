"""Forecasts a series from windows that this project's jar cuts.

First build it here, with ``pybridge`` on the PATH. Any of these will do:

    gradle build && python train.py
    mvn -Dpybridge.jar="$(pybridge classpath core)" package && python train.py target/readings-1.jar
    sbt package && python train.py target/readings-1.jar
"""

import sys
from pathlib import Path

import torch
from torch import nn

import pybridge

JAR = sys.argv[1] if sys.argv[1:] else Path(__file__).parent / "build" / "libs" / "readings.jar"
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
