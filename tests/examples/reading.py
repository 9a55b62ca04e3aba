"""Reads a whole epoch into plain values."""

import ast
import math
from itertools import pairwise

import torch

from pybridge import Loader, Ragged
from tests import support


def plain(field):
    if isinstance(field, Ragged):
        ends, values = field.offsets.tolist(), field.values.tolist()
        return [values[start:end] for start, end in pairwise(ends)]
    values = field.tolist() if isinstance(field, torch.Tensor) else field
    return ["nan" if isinstance(v, float) and math.isnan(v) else v for v in values]


def dtype_of(field):
    if isinstance(field, list):
        return "text"
    tensor = field.values if isinstance(field, Ragged) else field
    return str(tensor.dtype).removeprefix("torch.")


def read(source, *args, batch_size=7, **options):
    """Returns the dtype and all the rows of each field."""
    found = {}
    with Loader(source, args, batch_size=batch_size, **options) as loader:
        for batch in loader:
            for name, field in batch.items():
                dtype, rows = found.setdefault(name, (dtype_of(field), []))
                assert dtype == dtype_of(field)
                rows += plain(field)
    return found


def read_in_child(folder, classpath, calls):
    """Evaluates calls of ``read`` in a JVM of their own. An error becomes its message."""
    script = f"""
        from pybridge import Field
        from tests.examples.reading import read
        pybridge.start(classpath={list(map(str, classpath))!r})
        def attempt(call):
            try:
                return eval(call)
            except pybridge.BridgeError as error:
                return str(error)
        print([attempt(call) for call in {list(calls)!r}])
    """
    results = ast.literal_eval(support.run_script(folder, script).stdout)
    return dict(zip(calls, results, strict=True))


def check_in_child(folder, classpath, cases):
    """Each call must give its fields, or an error with that text."""
    for call, found in read_in_child(folder, classpath, cases).items():
        if isinstance(cases[call], str):
            assert cases[call] in found, call
        else:
            assert found == cases[call], f"{call} gave {found}"
            assert list(found) == list(cases[call]), call
