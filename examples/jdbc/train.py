"""Fits taxi fares from CSV files, through SQL and with no Java written.

Usage: python examples/jdbc/train.py 'build/deps/duckdb/*'
"""

import sys
import tempfile
from pathlib import Path

import torch

import pybridge

QUERY = "SELECT km::REAL AS km, fare::REAL AS fare FROM read_csv(?) WHERE fare IS NOT NULL"


def write_trips(path: Path) -> Path:
    """Makes up trips at 2.50 a kilometre plus 3.00, and one whose fare is missing."""
    km = torch.rand(5_000) * 4
    fare = 2.5 * km + 3 + torch.randn_like(km) / 10
    lines = [f"{k:.3f},{f:.2f}" for k, f in zip(km.tolist(), fare.tolist(), strict=True)]
    path.write_text("\n".join(["km,fare", *lines, "1.0,"]))
    return path


def main(classpath: str) -> None:
    torch.manual_seed(0)
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    with tempfile.TemporaryDirectory() as folder:
        files = [write_trips(Path(folder, f"trips-{n}.csv")) for n in range(4)]
        args = ["jdbc:duckdb:", QUERY, 256, files]  # Each file is a partition, bound to the "?".
        with pybridge.Loader(
            "org.pybridge.JdbcSource", args, classpath=classpath, workers=2
        ) as loader:
            for _ in range(5):
                for batch in loader:
                    with batch:
                        predicted = model(batch["km"][:, None])[:, 0]
                        loss = torch.nn.functional.mse_loss(predicted, batch["fare"])
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
    print(f"fare a kilometre: {model.weight.item():.2f}")
    print(f"base fare: {model.bias.item():.2f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "org.duckdb:duckdb_jdbc:1.5.6.0")
