"""Text files to packed, shuffled batches, against the tokeniser alone on as many threads.

The tokeniser runs once on lines in memory, and once on the same files as the loader.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

import torch

import pybridge
from pybridge import Loader, sources

from ..harness import DEPS, HERE, Report, interleave, paired

TOKENS = HERE / "java" / "packing" / "Tokens.java"
FILES, COPIES, LENGTH, CHARACTERS = 8, 4, 2048, 4000
#: An epoch is so short that the JIT, which shares the cores, is busy for about so many.
WARM_UP_ROUNDS = 10


def run(rounds: int) -> Report:
    torch.set_num_threads(1)
    report = Report()
    text = " ".join(" ".join(topics.values()).split())
    lines = [text[at : at + CHARACTERS] for at in range(0, len(text), CHARACTERS)] * COPIES
    java = pybridge.java_class(TOKENS, classpath=DEPS / "tokeniser" / "*")
    in_memory = pybridge.java_class("java.util.ArrayList")()
    for line in lines * FILES:
        in_memory.add(line)
    tokens = int(java.alone(in_memory, 1))
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.txt") for number in range(FILES)]
        for file in files:
            file.write_text("\n".join(lines), "utf-8")
        paths = pybridge.java_class("java.util.ArrayList")()
        for file in files:
            paths.add(pybridge.java_class("java.io.File")(str(file)).toPath())
        rows = sources.java(f"{TOKENS}::lines", splits=files).map(f"{TOKENS}::tokens")
        rows = rows.pack("tokens", LENGTH)
        with Loader(rows, batch_size=8) as loader:
            if (packed := sum(int((batch["position"] >= 0).sum()) for batch in loader)) != tokens:
                raise AssertionError(f"An epoch has {packed} tokens, and should have {tokens}.")
        for threads in 1, 2:
            with Loader(rows, batch_size=8, shuffle=True, workers=threads) as loader:
                ways = {
                    "the tokeniser alone": partial(timed, partial(java.alone, in_memory, threads)),
                    "with reading": partial(timed, partial(java.fromFiles, paths, threads)),
                    "pybridge": partial(timed, lambda: sum(1 for _ in loader)),
                }
                interleave(ways, WARM_UP_ROUNDS, warm_up=False)
                seconds = interleave(ways, 2 * rounds, warm_up=False)
            work = f"pack, {threads} thread(s)"
            report.add_times(work, seconds)
            alone, reading, own = seconds.values()
            for name, other in ("the tokeniser", alone), ("that with reading", reading):
                report.targets.append(paired(f"{work}: share of {name}", other, own, 0.9))
    return report


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
