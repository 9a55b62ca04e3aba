"""The time for a batch to reach a GPU, beside the bus and the peers. ``make gpu`` runs it."""

import argparse
import itertools
import json
import os
import platform
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

import pybridge
from pybridge._jvm import jdks, libraries

from . import jvm
from .harness import DEPS, HERE, Report, Target, row_text, verdict_text
from .peers import gpu_contenders as ways
from .peers.works import Work

TRAINING = "40 MB, training step"
WORKS = {
    "2 KB": Work(32, 16),
    "1 MB": Work(1024, 256),
    "40 MB": Work(10_000, 1_000),
    "177 MB": Work(100_000, 443),
    "100 fields of 2 KB": Work(32, 16, fields=100),
    "40 fields of 256 KB": Work(256, 256, fields=40),
    TRAINING: Work(10_000, 1_000, step="train"),
}
WORKERS = (1, 4, 8, 14)
PEER_WORKERS = 8
HIDDEN = 4096

_LIMIT, _HOST, _RECIPE, _DATALOADER = "limit", "host loader, .to()", "recipe", "DataLoader"
_CLASSES = DEPS.parent / "gpu-benchmark-classes"

Step = Callable[[Iterable[torch.Tensor]], object]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.35, help="the length of a round")
    parser.add_argument("--only", choices=["batches", "clicks"], help="run only this part")
    parser.add_argument("--out", type=Path, default=HERE / "results")
    options = parser.parse_args(argv)
    has_javacpp, machine, report = _start(), _machine(), Report()
    print(*(f"{name}: {value}" for name, value in machine.items()), sep="\n")
    found: list[Target] = []
    if options.only != "clicks":
        found += _run_batches(report, has_javacpp, options.rounds, options.seconds)
    if options.only != "batches":
        found += _run_clicks(report, options.rounds)
    targets = [{**asdict(target), "met": bool(target.met)} for target in found]
    missed = sum(not target["met"] for target in targets)
    print(*map(verdict_text, targets), f"{missed} of {len(targets)} targets missed", sep="\n")
    options.out.mkdir(parents=True, exist_ok=True)
    results = {"machine": machine, "rows": report.rows, "targets": targets}
    (options.out / "gpu.json").write_text(json.dumps(results, indent=1))


def _run_batches(report: Report, has_javacpp: bool, rounds: int, seconds: float) -> list[Target]:
    if not has_javacpp:
        print("The recipe is left out, since JavaCPP is not in build/deps: run 'make deps'.")
    times = {}
    for name, work in WORKS.items():
        step = _training_step(work) if work.step == "train" else id
        measured = {
            way: _measure(work, contender, workers, step, rounds, seconds)
            for way, (contender, workers) in _contenders(work, has_javacpp).items()
        }
        times[name] = report.add_times(name, measured)
        print(*map(row_text, report.rows[-len(measured) :]), "", sep="\n", flush=True)
    return _targets(times, _longest_stall(WORKS["177 MB"], 5 * seconds))


def _run_clicks(report: Report, rounds: int) -> list[Target]:
    if not (find_spec("pyarrow") and all(map(Path.exists, libraries.pinned("parquet")))):
        print("The clicks table is left out for want of pyarrow or jars: run 'make env-bench'.")
        return []
    from . import gpu_clicks

    before = len(report.rows)
    targets = gpu_clicks.run(report, rounds)
    print(*map(row_text, report.rows[before:]), "", sep="\n", flush=True)
    return targets


def _start() -> bool:
    """Starts the JVM with only the classes used here. Returns whether JavaCPP is there."""
    javacpp = sorted((DEPS / "javacpp").glob("*.jar"))
    path = list(map(str, [_CLASSES, jdks.own_jar(), *javacpp]))
    names = ["Work", "SharedWork", *(["Pointers"] if javacpp else [])]
    sources = [HERE / "java" / f"{name}.java" for name in names]
    options = ["-proc:none", "-cp", os.pathsep.join(path), "-d", _CLASSES]
    subprocess.run([jvm.tool("javac"), *options, *sources], check=True)
    pybridge.start(path)
    return bool(javacpp)


def _machine() -> dict[str, str]:
    commit = "unknown"
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty"]
        commit = subprocess.check_output(command, cwd=HERE, text=True).strip()
    return {
        "gpu": torch.cuda.get_device_name(),
        "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        "java": jdks.find().version,
        "torch": str(torch.__version__),
        "commit": commit,
    }


def _contenders(
    work: Work, has_javacpp: bool
) -> dict[str, tuple[Callable[[Work], AbstractContextManager[ways.Batches]], int]]:
    """Each way, and its number of workers. A limit has none."""
    limit = ways.with_resident_data if work.step == "train" else ways.with_the_bus
    return {
        _LIMIT: (limit, 0),
        **{f"cuda, workers={n}": (partial(ways.with_pybridge, workers=n), n) for n in WORKERS},
        _HOST: (partial(ways.with_pybridge, workers=1, on_host=True), 1),
        **({_RECIPE: (ways.with_recipe, 1)} if has_javacpp else {}),
        _DATALOADER: (partial(ways.with_dataloader, workers=PEER_WORKERS), PEER_WORKERS),
    }


def _measure(
    work: Work,
    contender: Callable[[Work], AbstractContextManager[ways.Batches]],
    workers: int,
    step: Step,
    rounds: int,
    seconds: float,
) -> list[float]:
    """The seconds for a batch in each round. One contender is open at a time, to spare memory."""

    def run(count: int) -> float:
        """The clock starts once each worker has given a batch, and stops when the GPU is done."""
        source = batches(workers + count)
        for fields in itertools.islice(source, workers):
            step(fields)
        torch.cuda.synchronize()
        start = time.perf_counter()
        for fields in source:
            step(fields)
        torch.cuda.synchronize()
        elapsed = time.perf_counter() - start
        expected = work.with_numpy(workers + count - 1 if workers else 0)
        for field, reference in zip(fields, expected, strict=True):
            assert torch.equal(field.cpu(), reference), "a contender gave wrong values"
        return elapsed / count

    with contender(work) as batches:
        # Whole turns of the workers, and enough of them that a head start counts for little.
        turn = max(workers, 1)
        count = 4 * turn
        for _ in range(2):
            count = max(round(seconds / run(count) / turn), 4) * turn
        return [run(count) for _ in range(rounds)]


def _training_step(work: Work) -> Step:
    sizes = itertools.pairwise([work.columns, HIDDEN, HIDDEN, 1])
    weights = [
        (torch.randn(*size, dtype=torch.bfloat16, device="cuda") / 1000).requires_grad_()
        for size in sizes
    ]

    def step(fields: Iterable[torch.Tensor]) -> None:
        x = next(iter(fields)).bfloat16()
        for weight in weights[:-1]:
            x = (x @ weight).relu()
        gradients = torch.autograd.grad((x @ weights[-1]).mean(), weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.sub_(gradient, alpha=1e-9)

    return step


def _longest_stall(work: Work, seconds: float) -> float:
    """The longest time for one tiny kernel, while four workers pin more batches."""
    x, longest = torch.zeros(1, device="cuda").add_(1), 0.0
    stream = torch.cuda.current_stream()
    with ways.with_pybridge(work, 4) as batches:
        source = batches(100)
        next(source)
        torch.cuda.synchronize()
        end = (last := time.perf_counter()) + seconds
        while last < end:
            x.add_(1)
            stream.synchronize()
            now = time.perf_counter()
            longest, last = max(longest, now - last), now
    return longest


def _targets(times: dict[str, dict[str, float]], stall: float) -> list[Target]:
    def best(work: str) -> float:
        return min(seconds for way, seconds in times[work].items() if way.startswith("cuda"))

    def against_peers(work: str) -> Target:
        peer = min(times[work][way] for way in (_HOST, _RECIPE) if way in times[work])
        name = f"{work}, one worker: times the faster of the recipe and a host loader"
        return Target(name, peer / times[work]["cuda, workers=1"], 1)

    microseconds = {"2 KB": 20, "1 MB": 30, "100 fields of 2 KB": 250}
    return [
        *(Target(f"{w}: microseconds", 1e6 * best(w), None, n) for w, n in microseconds.items()),
        against_peers("2 KB"),
        against_peers("1 MB"),
        *(
            Target(f"{work}: share of the limit", times[work][_LIMIT] / best(work), 0.9)
            for work in ("40 MB", "177 MB", TRAINING)
        ),
        Target("pinning 177 MB batches: longest stall, milliseconds", 1e3 * stall, None, 20),
    ]


if __name__ == "__main__":
    main()
