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
from .harness import HERE, Target, row_text, verdict_text

_SUITES = sorted(path.stem for path in (HERE / "suites").glob("[!_]*.py"))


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
    # A run of some parts keeps the saved results of the others, for the chart.
    saved = options.out / "parts.json"
    parts: dict[str, Any] = json.loads(saved.read_text()) if saved.exists() else {}
    targets = []
    for name in options.only or [*WORKS, *_SUITES]:
        flags = ["--child", f"--rounds={options.rounds}", f"--out={options.out.resolve()}"]
        subprocess.run(
            [sys.executable, "-m", "benchmarks", name, *flags], cwd=HERE.parent, check=True
        )
        report = parts[name] = {"machine": _machine(), **json.loads(part.read_text())}
        part.unlink()
        saved.write_text(json.dumps(parts, indent=1))
        targets += report["targets"]
        lines = [*map(row_text, report["rows"]), *map(verdict_text, report["targets"])]
        print(*lines, "", sep="\n", flush=True)
    chart.draw([row for each in parts.values() for row in each["rows"]], options.out / "chart.png")
    missed = [verdict_text(target) for target in targets if not target["met"]]
    print(f"{len(missed)} of {len(targets)} targets missed", *missed, sep="\n")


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


if __name__ == "__main__":
    main()
