"""The README's chart, from the benchmark's rows."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from .harness import time_text


class _Panel(NamedTuple):
    title: str
    #: A pattern for the rows' ``work``.
    work: str
    #: Each bar's ``way``, and its label. pybridge's come first.
    ways: dict[str, str]


_PEERS = {
    "pybridge": "pybridge",
    "JavaCPP recipe": "by hand",
    "Arrow C Data": "Arrow C Data",
    "JPype arrays": "JPype arrays",
    "DataLoader, NumPy": "DataLoader",
}
_GPU = "H100, 40 MB"
_PANELS = [
    _Panel("A batch of 10,000 × 1,000 floats", "40 MB", _PEERS),
    _Panel("A batch of 32 × 16", "2 KB", _PEERS),
    _Panel("1,024 × 256, and a training step", "training step", _PEERS),
    _Panel(
        "10,000 × 1,000 to an H100 (at 86ecc86)",
        _GPU,
        {
            "8": "pybridge, 8 workers",
            "1": "pybridge, 1 worker",
            "recipe": "by hand",
            "DataLoader": "DataLoader, 8 workers",
        },
    ),
    _Panel(
        "A record of 40 scalars and a list",
        "a row, 40 scalars, stacked",
        {
            "in order": "pybridge",
            "10,000 rows": "pybridge, shuffled",
            "by hand": "own BatchIterator",
            "DataLoader": "DataLoader, shuffled",
        },
    ),
    _Panel(
        "Parquet: a shuffled epoch of clicks",
        "Parquet, clicks",
        {
            "pybridge, 2 workers": "pybridge, 2 workers",
            "pybridge, 1 worker": "pybridge, 1 worker",
            "pyarrow loop": "pyarrow",
            "pyarrow, 2 DataLoader workers": "pyarrow, 2 workers",
        },
    ),
    _Panel(
        "Arrow: a shuffled epoch of clicks",
        "Mapped Arrow, clicks",
        {
            "pybridge, 2 workers": "pybridge, 2 workers",
            "pybridge, 1 worker": "pybridge, 1 worker",
            "index_select in memory": "tensors in memory",
            "datasets": "datasets",
        },
    ),
    _Panel(
        "Spark: three shuffled epochs of clicks",
        ".* clicks rows, 3 epochs",
        {
            "sources.spark": "pybridge",
            "toArrow, all in memory": "toArrow",
            "Parquet and pyarrow": "Parquet, pyarrow",
            "mapInArrow": "mapInArrow",
        },
    ),
]

#: From the table in docs/benchmark.md, since this benchmark uses no GPU.
_GPU_SECONDS = {"8": 1.0e-3, "1": 4.7e-3, "recipe": 18e-3, "DataLoader": 13e-3}


def draw(rows: list[dict[str, Any]], path: Path) -> None:
    """Leaves out the bars, and the panels, that have no row."""
    rows = rows + [{"work": _GPU, "way": way, "median_s": s} for way, s in _GPU_SECONDS.items()]
    figure = Figure(figsize=(11, 8), layout="constrained")
    figure.suptitle("Longer is faster. Each label is the time that was measured.", fontsize=10)
    for axes, panel in zip(figure.subplots(4, 2).T.flat, _PANELS, strict=True):
        found = {r["way"]: r["median_s"] for r in rows if re.fullmatch(panel.work, r["work"])}
        seconds = {label: found[way] for way, label in panel.ways.items() if way in found}
        axes.set_visible(bool(seconds))
        if not seconds:
            continue
        speeds = [min(seconds.values()) / each for each in seconds.values()]
        colours = ["#d9480f" if label.startswith("pybridge") else "#748ffc" for label in seconds]
        bars = axes.barh(list(seconds), speeds, color=colours)
        axes.bar_label(bars, list(map(time_text, seconds.values())), padding=3, fontsize=9)
        axes.set_title(panel.title, loc="left", fontsize=11)
        axes.set(xticks=[], xlim=(0, 1.2))
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=100)
