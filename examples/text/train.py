"""Learns which module of Python's standard library a line comes from. Lucene tokenises the lines.

The same ragged rows then feed an EmbeddingBag, a nested tensor and a sparse CSR tensor.
"""

import argparse
import calendar
import smtplib
import tarfile
from functools import partial
from pathlib import Path

import torch
from torch import nn

import pybridge

FILES = [Path(module.__file__) for module in (argparse, calendar, smtplib, tarfile)]
BUCKETS = 1 << 14

lines = partial(
    pybridge.Loader,
    Path(__file__).with_name("Lines.java"),
    classpath=["org.apache.lucene:lucene-analysis-common:9.12.3"],
)
bag = nn.EmbeddingBag(BUCKETS, len(FILES), mode="sum", include_last_offset=True)
nn.init.zeros_(bag.weight)
optimiser = torch.optim.Adam(bag.parameters(), lr=0.05)

with lines(args=[FILES, BUCKETS, True], batch_size=128, shuffle=True, workers=2) as loader:
    for _ in range(5):
        for batch in loader:
            with batch:
                scores = bag(batch["tokens"].values, batch["tokens"].offsets)
                optimiser.zero_grad()
                nn.functional.cross_entropy(scores, batch["label"]).backward()
                optimiser.step()

with lines(args=[FILES, BUCKETS, False], batch_size=10_000) as loader:
    (held_out,) = loader

tokens, columns, counts = held_out["tokens"], held_out["columns"], held_out["counts"]
# Two Raggeds with rows of the same lengths are a CSR matrix. None of the three forms copies.
matrix = torch.sparse_csr_tensor(
    columns.offsets, columns.values, counts.values, (len(columns), BUCKETS), check_invariants=True
)
with torch.no_grad():
    forms = {
        "EmbeddingBag": bag(tokens.values, tokens.offsets),
        "Nested tensor": nn.functional.embedding(tokens.nested(), bag.weight).sum(dim=1),
        "Sparse CSR": matrix @ bag.weight,
    }

labels = held_out["label"]
print(f"Always the largest file: {labels.bincount().max() / len(labels):.1%}")
for name, scores in forms.items():
    torch.testing.assert_close(scores, forms["EmbeddingBag"])
    print(f"{name}: {(scores.argmax(1) == labels).float().mean():.1%} of held-out lines")
for file, row in zip(FILES, forms["EmbeddingBag"].argmax(0), strict=True):
    print(f"Most like {file.name}: {held_out['text'][row]!a}")
