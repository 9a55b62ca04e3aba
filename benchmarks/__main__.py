"""Runs each suite in a process of its own, prints the figures, and saves JSON and a chart."""

import argparse
import json
import os
import platform
import subprocess
import sys
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pybridge._jvm import jdks

from . import jvm
from .harness import HERE, Target

_SUITES = ("overheads", "overlap", "scaling", "jdbc", "arrow", "examples", "parquet")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"works such as '40 MB', or of {_SUITES}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=HERE / "results")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    part = options.out / "part.json"
    if options.child:
        part.write_text(json.dumps(_measure(options.only[0], options.rounds)))
        return

    from . import chart
    from .peers.works import WORKS

    if unknown := set(options.only) - {*WORKS, *_SUITES}:
        parser.error(f"unknown: {sorted(unknown)}. Choose from {[*WORKS, *_SUITES]}")
    options.out.mkdir(parents=True, exist_ok=True)
    jvm.compile_classes()
    results: dict[str, Any] = {"machine": _machine(), "rows": [], "targets": []}
    for name in options.only or [*WORKS, *_SUITES]:
        flags = ["--child", f"--rounds={options.rounds}", f"--out={options.out.resolve()}"]
        subprocess.run(
            [sys.executable, "-m", "benchmarks", name, *flags], cwd=HERE.parent, check=True
        )
        report = json.loads(part.read_text())
        part.unlink()
        print(
            *map(_row, report["rows"]), *map(_verdict, report["targets"]), "", sep="\n", flush=True
        )
        for key in "rows", "targets":
            results[key] += report[key]
    (options.out / "results.json").write_text(json.dumps(results, indent=1))
    chart.draw(results["rows"], options.out / "chart.png")
    missed = [_verdict(target) for target in results["targets"] if not target["met"]]
    print(f"{len(missed)} of {len(results['targets'])} targets missed", *missed, sep="\n")


def _measure(name: str, rounds: int) -> dict[str, Any]:
    if name in _SUITES:
        report = import_module(f".suites.{name}", __package__).run(rounds)
    else:
        report = import_module(".peers.comparison", __package__).run(rounds, name)
    targets: list[Target] = report.targets
    return {"rows": report.rows, "targets": [{**asdict(t), "met": bool(t.met)} for t in targets]}


def _machine() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        "java": jdks.find().version,
        **{name: version(name) for name in ("torch", "numpy", "JPype1", "pyarrow")},
    }


def _time(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def _row(row: dict[str, Any]) -> str:
    spread = f"({_time(row['min_s'])} to {_time(row['max_s'])})"
    text = f"{row['work']:28} {row['way']:31} {_time(row['median_s']):>9} {spread:22}"
    if "p99_wait_s" in row:
        text += f" p99 wait {_time(row['p99_wait_s']):>9}  peak {row['peak_bytes'] / 1e6:5.0f} MB"
    return text.rstrip()


def _verdict(target: dict[str, Any]) -> str:
    bound = f">= {target['at_least']}" if target["at_most"] is None else f"<= {target['at_most']}"
    return (
        f"  {'met ' if target['met'] else 'MISS'} {target['name']}: {target['value']:.3g} ({bound})"
    )


if __name__ == "__main__":
    main()
