"""``pybridge schema`` and ``pybridge inspect``: a source's columns, and its first batches."""

import itertools
import sys
import warnings
from argparse import Namespace
from typing import Any

import torch

from .._data.ragged import Ragged
from .sources import Choice

_COLUMNS = ("name", "kind", "dtype", "shape", "min", "max", "nan", "inf", "null")


def schema(options: Namespace) -> tuple[dict[str, Any], str]:
    source = Choice(options).source
    columns, rows = source.schema(), source.count()
    total = "The rows are not counted." if rows is None else f"{rows:,} row{'s' * (rows != 1)}"
    text = _aligned([["column", "type"], *map(list, columns.items())])
    return {"source": options.source, "rows": rows, "columns": columns}, f"{text}\n{total}"


def inspect(options: Namespace) -> tuple[dict[str, Any], str]:
    batches = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            with Choice(options).loader(options.workers, prefetch=0, check=True) as loader:
                for batch in itertools.islice(loader, options.batches):
                    with batch:
                        batches.append([{"name": key, **_describe(v)} for key, v in batch.items()])
        finally:
            warned = list(dict.fromkeys(str(warning.message) for warning in caught))
            for message in warned:
                print(f"pybridge: warning: {message}", file=sys.stderr)
    text = _table(batches) if batches else f"{options.source} gave no batches."
    return {"source": options.source, "batches": batches, "warnings": warned}, text


def _table(batches: list[list[dict[str, Any]]]) -> str:
    rows = [["batch", "field", "kind", "dtype", "shape", "min", "max", "NaN", "inf", "null"]]
    for number, fields in enumerate(batches):
        rows += [[str(number), *(_cell(field.get(key)) for key in _COLUMNS)] for field in fields]
    return _aligned(rows)


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _describe(value: Any) -> dict[str, Any]:
    if isinstance(value, list) and any(isinstance(row, list) for row in value):
        words = _describe([word for row in value for word in ([None] if row is None else row)])
        return {**words, "kind": "ragged", "shape": [len(value), None]}
    if isinstance(value, list):
        return {"kind": "strings", "dtype": "str", "shape": [len(value)], "null": value.count(None)}
    if isinstance(value, Ragged):
        return {**_describe(value.values), "kind": "ragged", "shape": [len(value), None]}
    dtype = str(value.dtype).removeprefix("torch.")
    facts: dict[str, Any] = {"kind": "tensor", "dtype": dtype, "shape": [*value.shape]}
    if value.is_floating_point():
        facts |= {"nan": int(value.isnan().sum()), "inf": int(value.isinf().sum())}
        if facts["nan"] or facts["inf"]:
            value = value[value.isfinite()]
    if value.numel():
        least, most = torch.aminmax(value)
        facts |= {"min": least.item(), "max": most.item()}
    return facts


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return str(value).replace("None", "*")
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
