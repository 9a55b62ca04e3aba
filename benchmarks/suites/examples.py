"""Streams of records into batches: against hand-written Java, against a DataLoader, and tenfold.

Each way has one worker. Times are for one row, over a whole epoch.
"""

import random
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, default_collate

import pybridge
from pybridge import Field, Loader

from .. import jvm
from ..harness import Report, Target, interleave

BATCH = 1024
WIDTH = 443
SCALARS = [*(f"f{k}" for k in range(30)), *(f"i{k}" for k in range(9))]
#: Several default shuffle windows each.
WIDE_ROWS, SCALAR_ROWS = 400 * BATCH, 2000 * BATCH
PYTHON_ROWS = 40 * BATCH
#: The DataLoader's shuffle buffer, and the smaller of pybridge's two.
BUFFER = 10_000
LIMIT = 256 << 20


def dense(width: int) -> dict[str, Any]:
    return {"id": "id", "x": Field("features", shape=(width,))}


@dataclass(frozen=True)
class Work:
    name: str
    method: str
    args: list[Any]
    fields: dict[str, Any] | None
    by_hand: str
    hand_args: list[Any]


STACKED = {"id": "id", "x": Field(SCALARS, dtype="float32"), "history": "history"}
WIDE = [WIDE_ROWS, WIDTH]
WORKS = [
    Work("443 floats", "wide", WIDE, dense(WIDTH), "wideByHand", [BATCH, False]),
    Work("443 floats, filtered", "filtered", WIDE, dense(WIDTH), "wideByHand", [BATCH, True]),
    Work("40 scalars, stacked", "scalars", [SCALAR_ROWS], STACKED, "stackedByHand", [BATCH]),
    Work("40 scalars, apart", "scalars", [SCALAR_ROWS], None, "separateByHand", [BATCH]),
]


class Shuffled(IterableDataset[dict[str, Any]]):
    """The same examples from Python, with NumPy's speed for their values."""

    def __init__(self, work: Work) -> None:
        self.work = work

    def __iter__(self) -> Iterator[dict[str, Any]]:
        buffer: list[dict[str, Any]] = []
        for example in self._examples():
            if len(buffer) < BUFFER:
                buffer.append(example)
            else:
                place = random.randrange(BUFFER)
                yield buffer[place]
                buffer[place] = example
        random.shuffle(buffer)
        yield from buffer

    def _examples(self) -> Iterator[dict[str, Any]]:
        wide = self.work.method != "scalars"
        steps = np.arange(WIDTH if wide else len(SCALARS), dtype=np.float32)
        for n in range(PYTHON_ROWS):
            x = steps + n
            if wide:
                yield {"id": n, "x": x}
            else:
                own = {"x": x} if self.work.fields else dict(zip(SCALARS, x.tolist(), strict=True))
                yield {"id": n, **own, "history": np.full(n % 20, n, np.int32)}


def collate(examples: list[dict[str, Any]]) -> Any:
    """Joins arrays with NumPy, which is faster than the default."""
    batch = {}
    for name, first in examples[0].items():
        column = [example[name] for example in examples]
        if name == "history":
            batch["offsets"] = torch.from_numpy(np.cumsum([0, *map(len, column)]))
            batch[name] = torch.from_numpy(np.concatenate(column))
        elif isinstance(first, np.ndarray):
            batch[name] = torch.from_numpy(np.array(column))
        else:
            batch[name] = default_collate(column)
    return batch


def run(rounds: int) -> Report:
    report = Report()
    # Before the JVM starts, so that the DataLoader forks a plain process.
    in_python = {work.name: _in_python(work, min(rounds, 2)) for work in WORKS}
    jvm.start()
    _tenfold(report, rounds)
    for work in WORKS:
        _compare(report, work, in_python[work.name], rounds)
    return report


def _seconds_a_row(loader: Iterable[Any], rows: int) -> float:
    start = time.perf_counter()
    seen = sum(len(batch["id"]) for batch in loader)
    seconds = time.perf_counter() - start
    assert seen == rows
    return seconds / rows


def _in_python(work: Work, rounds: int) -> list[float]:
    loader = DataLoader(
        Shuffled(work), BATCH, num_workers=1, collate_fn=collate, persistent_workers=True
    )
    return interleave({"": partial(_seconds_a_row, loader, PYTHON_ROWS)}, rounds)[""]


def _compare(report: Report, work: Work, in_python: list[float], rounds: int) -> None:
    make = partial(Loader, f"Records::{work.method}", work.args, batch_size=BATCH)
    with (
        Loader(f"Records::{work.by_hand}", [*work.args, *work.hand_args]) as by_hand,
        make(fields=work.fields) as in_order,
        make(fields=work.fields, shuffle=True) as shuffled,
        make(fields=work.fields, shuffle=True, shuffle_buffer=BUFFER) as small,
    ):
        loaders = {
            "by hand": by_hand,
            "in order": in_order,
            "128 MiB": shuffled,
            "10,000 rows": small,
        }
        ways = {way: partial(_seconds_a_row, each, work.args[0]) for way, each in loaders.items()}
        _check(by_hand, in_order, shuffled, work.args[0])
        seconds = interleave(ways, rounds)
    times = report.add_times(f"a row, {work.name}", {**seconds, "DataLoader": in_python})
    shuffling = 0.45 if work.method == "scalars" else 0.6
    for what, slow, fast, bound in (
        ("in order: share of hand-written speed", "by hand", "in order", 0.8),
        ("shuffling 10,000 rows: share of hand-written speed", "by hand", "10,000 rows", shuffling),
        ("shuffling 128 MiB: share of hand-written speed", "by hand", "128 MiB", shuffling),
        ("shuffling 10,000 rows: times a DataLoader", "DataLoader", "10,000 rows", 20),
    ):
        report.targets.append(Target(f"{work.name}, {what}", times[slow] / times[fast], bound))


def _check(by_hand: Loader, in_order: Loader, shuffled: Loader, rows: int) -> None:
    for _, expected, found in zip(range(3), by_hand, in_order, strict=False):
        assert list(expected) == list(found)
        for name, field in expected.items():
            if isinstance(field, pybridge.Ragged):
                assert torch.equal(field.offsets, found[name].offsets)
                assert torch.equal(field.values, found[name].values)
            else:
                assert torch.equal(field, found[name])
    ids = []
    for batch in shuffled:
        first = batch["x"][:, 0] if "x" in batch else batch["f0"]
        assert torch.equal(first, batch["id"].float())
        ids.append(batch["id"].clone())
    assert torch.cat(ids).bincount().eq(1).sum() == rows


def _tenfold(report: Report, rounds: int) -> None:
    def wide(rows: int, buffer: int, width: int = WIDTH) -> tuple[Loader, int]:
        options: dict[str, Any] = {"shuffle_buffer": buffer, "fields": dense(width)}
        return make("Records::wide", [rows, width], **options), rows

    def maps(rows: int, columns: int) -> tuple[Loader, int]:
        return make("Records::maps", [rows, columns], shuffle_buffer=10_000), rows

    make = partial(Loader, batch_size=BATCH, shuffle=True, memory_limit=LIMIT)
    pairs = {
        "rows": (wide(100_000, 10_000), wide(1_000_000, 10_000)),
        "buffer": (wide(200_000, 10_000), wide(200_000, 100_000)),
        "floats in a row": (wide(50_000, 10_000), wide(50_000, 10_000, 10 * WIDTH)),
        "columns": (maps(50_000, 40), maps(50_000, 400)),
    }
    for what, (once, tenfold) in pairs.items():
        with once[0], tenfold[0]:
            ways = {"once": partial(_epoch, *once), "tenfold": partial(_epoch, *tenfold)}
            times = report.add_times(f"an epoch, by {what}", interleave(ways, rounds))
        ratio = times["tenfold"] / times["once"]
        report.targets.append(Target(f"examples, ten times the {what}: the time", ratio, None, 11))
    peak = pybridge.memory_stats().peak / LIMIT
    report.targets.append(Target("examples, tenfold: peak over the limit", peak, None, 1))


def _epoch(loader: Loader, rows: int) -> float:
    return _seconds_a_row(loader, rows) * rows
