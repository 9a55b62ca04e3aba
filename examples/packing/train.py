"""Packs documents from Avro files into sequences, and trains a small language model on them.

The documents are the paragraphs of Python's own help topics, and each byte is a token. Run
'pip install fastavro' first.
"""

import math
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import fastavro
import torch
from torch import nn

import pybridge

HERE = Path(__file__).resolve().parent
JARS = "org.apache.avro:avro:1.12.1"
FILES, TOKENS, LENGTH, WIDTH = 8, 257, 64, 64
SCHEMA = {
    "type": "record",
    "name": "Document",
    "fields": [{"name": "tokens", "type": {"type": "array", "items": "int"}}],
}


def write_corpus(folder: str) -> int:
    """Stands in for the job that tokenizes a corpus. Returns its tokens, with an end for each."""
    texts = [part.encode() for topic in topics.values() for part in topic.split("\n\n")]
    for number in range(FILES):
        with Path(folder, f"part-{number}.avro").open("wb") as file:
            fastavro.writer(file, SCHEMA, ({"tokens": list(t)} for t in texts[number::FILES]))
    return sum(len(text) + 1 for text in texts)


class Model(nn.Module):
    """Predicts each token from the four before it."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(TOKENS, 16)
        self.mix = nn.Conv1d(16, WIDTH, kernel_size=4)
        self.predict = nn.Conv1d(WIDTH, TOKENS, kernel_size=1)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        past = nn.functional.pad(self.embed(tokens).transpose(1, 2), (3, 0))
        logits: torch.Tensor = self.predict(self.mix(past).relu())
        return logits


torch.manual_seed(0)
model = Model()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

with tempfile.TemporaryDirectory() as folder:
    print(f"{write_corpus(folder)} tokens in the files")
    with pybridge.Loader(
        HERE / "Documents.java::packed",
        [folder, LENGTH + 1],
        classpath=JARS,
        batch_size=32,
        shuffle=True,
        workers=2,
        fields={"tokens": pybridge.Field("tokens", shape=(LENGTH + 1,), dtype="int64")},
    ) as loader:
        for epoch in range(2):
            seen, total = 0, 0.0
            for batch in loader:
                with batch:
                    tokens = batch["tokens"]
                    loss = nn.functional.cross_entropy(model(tokens[:, :-1]), tokens[:, 1:])
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    seen += tokens.numel()
                    total += loss.item() * tokens.numel()
            print(f"epoch {epoch}: {seen} tokens, {total / seen / math.log(2):.2f} bits each")
