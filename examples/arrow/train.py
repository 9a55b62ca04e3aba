"""Fits a linear model to Arrow streams that Arrow Java reads."""

import tempfile
from pathlib import Path

import pyarrow as pa
import torch

import pybridge

HERE = Path(__file__).resolve().parent
JARS = [f"org.apache.arrow:arrow-{part}:19.0.0" for part in ("vector", "memory-unsafe")]
PARTS, FEATURES = 2, 8


def write_part(path: Path) -> None:
    x = torch.randn(4096, FEATURES)
    rows = pa.FixedSizeListArray.from_arrays(x.flatten().numpy(), FEATURES)
    table = pa.table({"x": rows, "y": x.sum(1).numpy()})
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=256)


torch.manual_seed(0)
model = torch.nn.Linear(FEATURES, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.03)

with tempfile.TemporaryDirectory() as folder:
    for part in range(PARTS):
        write_part(Path(folder, f"part-{part}.arrows"))

    with pybridge.Loader(HERE / "Parts.java", [folder], classpath=JARS, workers=PARTS) as loader:
        for epoch in range(3):
            for batch in loader:
                with batch:
                    loss = torch.nn.functional.mse_loss(model(batch["x"])[:, 0], batch["y"])
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
            print(f"epoch {epoch}: loss {loss.item():.6f}")
