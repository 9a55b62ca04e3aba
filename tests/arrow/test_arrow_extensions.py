"""Arrow's extension types."""

import itertools
import json
import math

import numpy as np
import pyarrow as pa
import pytest
import torch

import pybridge

from .arrow_support import NAN, adapter, assert_same, load, open_stream
from .arrow_support import _arrow as _arrow
from .arrow_support import read as read
from .arrow_support import write as write

ARRAY_2D = "datasets.features.features.Array2DExtensionType"


def tensors(stored, permutation=None, mask=None):
    """A fixed_shape_tensor column of an array that has the stored order."""
    flat = pa.array(stored.ravel())
    kind = pa.fixed_shape_tensor(flat.type, stored.shape[1:], permutation=permutation)
    lists = pa.FixedSizeListArray.from_arrays(flat, math.prod(stored.shape[1:]), mask=mask)
    return pa.ExtensionArray.from_storage(kind, lists)


def labelled(storage, name, settings=""):
    """A record batch whose "x" has an extension type that pyarrow need not know."""
    metadata = {"ARROW:extension:name": name, "ARROW:extension:metadata": settings}
    return pa.record_batch([storage], pa.schema([pa.field("x", storage.type, metadata=metadata)]))


@pytest.mark.parametrize("order", [None, *itertools.permutations(range(3))], ids=str)
def test_a_tensor_has_its_shape_and_permutation(write, order):
    numbers = np.arange(48).reshape(2, 2, 3, 4)
    stored = {name: numbers.astype(name) for name in ("uint8", "float16", "int32", "float64")}
    stored["bool"] = numbers % 3 == 0
    path = write({name: tensors(array, order) for name, array in stored.items()})
    (batch,) = load(path)
    for name, array in stored.items():
        expected = array.transpose(0, *(axis + 1 for axis in order or range(3)))
        np.testing.assert_array_equal(batch[name].numpy(), expected, strict=True)


def test_a_tensor_from_a_transposed_numpy_array_keeps_its_values(read):
    array = np.arange(12.0).reshape(2, 2, 3).transpose(0, 2, 1)
    assert read(pa.FixedShapeTensorArray.from_numpy_ndarray(array)).tolist() == array.tolist()


def test_a_permuted_tensor_keeps_its_shape_when_null_absent_or_in_a_list(read):
    stored = np.arange(12.0).reshape(2, 2, 3)
    first = [[0, 3], [1, 4], [2, 5]]
    with_null = tensors(stored, [1, 0], pa.array([False, True]))
    assert_same(read(with_null), [first, [[NAN] * 2] * 3], torch.float64)
    assert read(with_null[:0]).shape == (0, 3, 2)
    nested = pa.FixedSizeListArray.from_arrays(tensors(stored, [1, 0]), 2)
    assert read(nested).tolist() == [stored.transpose(0, 2, 1).tolist()]


def test_any_reader_gives_tensors_and_shares_those_in_the_stored_order():
    stored = np.arange(12).reshape(2, 2, 3)
    table = pa.table({"list": [[1]] * 2, "x": tensors(stored), "t": tensors(stored, [1, 0])})
    reader, allocator = open_stream(table)
    with pybridge.Loader(adapter(reader, allocator), prefetch=0) as loader:
        batches = iter(loader)  # Dropping it would close the reader.
        batch = next(batches)
        message = reader.getVectorSchemaRoot().getVector("list").getOffsetBufferAddress()
        assert 0 < batch["x"].data_ptr() - message < 128
        assert batch["x"].tolist() == stored.tolist()
        assert batch["t"].tolist() == stored.transpose(0, 2, 1).tolist()


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "{",
        '{"shape": []}',
        '{"shape": [2, 2]}',
        '{"shape": [-2, -3]}',
        '{"shape": [2.5, 3]}',
        '{"shape": [2, 3], "permutation": [1, 1]}',
        '{"shape": [2, 3], "permutation": [0]}',
        '{"shape": [2, 3], "permutation": 1}',
    ],
)
@pytest.mark.parametrize("size", [6, -1], ids=["fixed", "varying"])
def test_a_tensor_whose_settings_do_not_fit_is_an_error(write, settings, size):
    storage = pa.array([range(6)], pa.list_(pa.int8(), size))
    with pytest.raises(pybridge.JavaError, match='"x" is malformed: arrow.fixed_shape_tensor'):
        load(write(labelled(storage, "arrow.fixed_shape_tensor", settings)))


def test_bool8_is_bool(write):
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1, 2, -128], "int8"))
    (batch,) = load(write({"x": flags, "list": pa.ListArray.from_arrays([0, 4, 4, 4, 4], flags)}))
    for tensor in batch["x"], batch["list"].values:
        assert tensor.dtype == torch.bool
        assert tensor.view(torch.uint8).tolist() == [0, 1, 1, 1]


def test_hugging_faces_arrays_have_their_shape(write):
    values = np.arange(18).reshape(3, 2, 3).tolist()
    rows = labelled(pa.array(values), ARRAY_2D, '[[2, 3], "int64"]')
    whole, empty, sliced = load(write(rows, rows[:0], rows[1:]))
    assert_same(whole["x"], values, torch.int64)
    assert empty["x"].shape == (0, 2, 3)
    assert_same(sliced["x"], values[1:], torch.int64)


@pytest.mark.parametrize(
    ("second", "shape", "message"),
    [
        ([[1, 2, 3], [4]], [2, 2], "row 1 of .* has a list of 3 where its shape says 2"),
        (None, [2, 2], "null in row 1"),
        ([[1, 2]], [None, 2], "first size varies"),
        ([[1, 2], [3, 4]], [2, 2, 1], "cannot be stored as"),
    ],
)
def test_hugging_faces_arrays_of_other_shapes_are_errors(write, second, shape, message):
    rows = labelled(pa.array([[[1, 2], [3, 4]], second]), ARRAY_2D, json.dumps([shape, "int64"]))
    with pytest.raises(pybridge.JavaError, match=message):
        load(write(rows))


def test_other_extensions_are_their_storage(read, write):
    assert read(pa.array(['{"a": 1}', None], pa.json_())) == ['{"a": 1}', None]
    assert read(pa.array([bytes(range(16))], pa.uuid())).tolist() == [list(range(16))]
    opaque = pa.opaque(pa.int32(), "oid", "PostgreSQL")
    assert read(pa.ExtensionArray.from_storage(opaque, pa.array([7], "int32"))).tolist() == [7]
    assert load(write(labelled(pa.array([5]), "com.acme.cents")))[0]["x"].tolist() == [5]


def test_an_unsupported_extension_is_named(write):
    name = "arrow.variable_shape_tensor"
    path = write(labelled(pa.array([{"data": [1.0], "shape": [1]}]), name))
    with pytest.raises(pybridge.JavaError, match=rf'"x.data" has an unsupported type \({name}'):
        load(path)
