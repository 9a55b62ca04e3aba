"""Reads Parquet through Features.java, which wraps ParquetSource to add a field."""

import tempfile
from pathlib import Path

import logs

from pybridge import Loader

SOURCE = Path(__file__).with_name("Features.java")

with tempfile.TemporaryDirectory() as folder:
    logs.write(Path(folder), {1: 3000, 2: 2000})
    with Loader(SOURCE, [folder, 512], batch_size=500, shuffle=True, workers=2) as loader:
        for batch in loader:
            first = {name: batch[name][0].tolist() for name in ("day", "item", "cross", "seen")}
            print(f"{len(batch['label'])} rows, the first with {first}")
