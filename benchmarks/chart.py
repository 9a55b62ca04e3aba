"""The README's chart, from the benchmark's rows."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_PANELS = {
    "40 MB": "10,000 × 1,000 floats",
    "1 MB, x.sum()": "1,024 × 256, then x.sum()",
    "2 KB": "32 × 16",
}
_COLOURS = {"pybridge": "#d9480f", "Java alone (the limit)": "#ced4da"}
_LABELS = {"recipe, one reused buffer": "recipe, one buffer (overwrites)"}


def draw(rows: list[dict[str, Any]], path: Path) -> bool:
    """Returns False if the rows lack a panel."""
    panels = [{row["way"]: row for row in rows if row["work"] == work} for work in _PANELS]
    if not all(panels):
        return False
    ways = sorted(
        panels[0].keys() - {"Java alone, two buffers"}, key=lambda way: -panels[0][way]["median_s"]
    )
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, title, panel in zip(
        figure.subplots(1, len(panels), sharey=True), _PANELS.values(), panels, strict=True
    ):
        rates = [1 / panel[way]["median_s"] for way in ways]
        # Java alone runs no step and hands nothing over, so its bar may run off the scale.
        scale = 1.25 * max(r for way, r in zip(ways, rates, strict=True) if "limit" not in way)
        colours = [_COLOURS.get(way, "#748ffc") for way in ways]
        lengths = [min(rate, scale) for rate in rates]
        bars = axes.barh([_LABELS.get(way, way) for way in ways], lengths, color=colours)
        labels = [
            f"{rate:,.{int(rate < 10)}f}{' (off scale)' if rate > scale else ''}" for rate in rates
        ]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
        axes.set(title=title, xlabel="batches a second", xticks=[], xlim=(0, 1.45 * scale))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)
    return True
