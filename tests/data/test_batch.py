"""A Batch is a dict and a pytree, and refuses every use once closed."""

import copy
import doctest
import pickle
from importlib import import_module

import pytest
import torch
from torch.utils import _pytree
from torch.utils.data import default_convert

import pybridge
from pybridge import Batch, ClosedError

from .test_values import scripted

USES = {
    "getitem": lambda batch: batch["x"],
    "setitem": lambda batch: batch.__setitem__("y", 1),
    "get": lambda batch: batch.get("x"),
    "in": lambda batch: "x" in batch,
    "len": len,
    "list": list,
    "dict": dict,
    "star": lambda batch: (lambda **fields: fields)(**batch),
    "merge": lambda batch: {} | batch,
    "items": lambda batch: batch.items(),
    "values": lambda batch: batch.values(),
    "pop": lambda batch: batch.pop("x", None),
    "copy": lambda batch: batch.copy(),
    "copy.copy": copy.copy,
    "pickle": pickle.dumps,
    "numpy": lambda batch: batch.numpy(),
    "to": lambda batch: batch.to("cpu"),
    "with": lambda batch: batch.__enter__(),
    "pytree": _pytree.tree_leaves,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_closed_batch_refuses_every_use(use):
    [batch] = scripted("plain")
    use(batch.copy())
    batch.close()
    batch.close()
    assert batch.closed
    assert isinstance(batch, Batch)
    with pytest.raises(ClosedError, match="closed"):
        use(batch)


COPIES = {
    "Batch": Batch,
    "copy": Batch.copy,
    "copy.copy": copy.copy,
    "to": lambda batch: batch.to("cpu"),
    "default_convert": default_convert,
    "tree_map": lambda batch: _pytree.tree_map(torch.detach, batch),
}


@pytest.mark.parametrize("duplicate", COPIES.values(), ids=COPIES)
def test_a_copy_shares_the_memory_and_has_its_own_hold(duplicate):
    [batch] = scripted("put")
    address, other = batch["x"].data_ptr(), duplicate(batch)
    batch.close()
    assert type(other) is Batch
    assert (other["x"].data_ptr(), other["x"][5]) == (address, 5)
    assert pybridge.memory_stats().in_use == 4096
    other.close()
    assert pybridge.memory_stats().in_use == 0


def test_numpy_shares_and_names_bfloat16():
    [batch, every] = scripted("ragged", "dtypes")
    arrays = batch.numpy()
    arrays["ids"].values[0] = 42
    assert batch["ids"].values[0] == 42
    assert arrays["text"] == batch["text"]
    with pytest.raises(TypeError, match="'BFLOAT16' is bfloat16"):
        every.numpy()


def test_a_batch_prints_shapes_and_not_values():
    [batch] = scripted("ragged")
    batch["y"] = torch.zeros(3, 2, device="meta")
    assert repr(batch) == (
        "Batch(ids: ragged int64[3] in 3 rows, weights: ragged float32[3] in 3 rows, "
        "text: str[3], y: float32[3, 2] on meta)"
    )
    batch.close()
    assert repr(batch) == "Batch(closed)"


@pytest.mark.slow
def test_a_batch_goes_through_torch_compile_as_a_dict_and_as_keywords():
    first, second = scripted("put", "plain")
    whole = torch.compile(lambda batch: batch["x"].sum() * 2, fullgraph=True, backend="aot_eager")
    keywords = torch.compile(lambda x: x.sum() + 1, fullgraph=True, backend="aot_eager")
    assert [whole(first), whole(second), keywords(**first)] == [10, 0, 6]
    torch.compiler.reset()


@pytest.mark.parametrize("name", ["batch", "ragged"])
def test_the_docstring_examples_of_batch_and_ragged_pass(name):
    module = import_module(f"pybridge._data.{name}")
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(module, name.title()), globs=vars(module)):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0
