"""Lending a mapping to Java as a batch."""

import weakref

import jpype
import numpy as np
import pytest
import torch

from pybridge import BridgeError, ClosedError, Loader, Ragged, from_java, function, to_java
from pybridge._interop import loans
from tests.support import eventually


def rows(values=(7, 8, 9), offsets=(0, 2, 2, 3)):
    return Ragged(torch.tensor(values), torch.tensor(offsets))


def revoked():
    return pytest.raises(jpype.JClass("java.lang.IllegalStateException"), match="with block")


@pytest.fixture(autouse=True)
def _nothing_stays_lent():
    before = set(loans.kept)
    yield
    eventually(lambda: set(loans.kept) <= before)


def test_java_shares_tensors_and_rows_and_gets_a_copy_of_text():
    text = ["é😀", None, ""]
    fields = {"x": torch.zeros(3), "id": np.arange(3), "rows": rows(), "text": text, "none": ()}
    with to_java(fields) as batch:
        assert list(batch.names()) == list(fields)
        assert batch.get("id").address() == fields["id"].ctypes.data
        ragged, strings = batch.getRagged("rows"), batch.getStrings("text")
        assert (ragged.rows(), ragged.offsets().getLong(1)) == (3, 2)
        assert batch.getStrings("none").isEmpty()
        batch.get("x").putFloat(1, 2.5)
        ragged.values().putLong(2, -1)
    assert (fields["x"].tolist(), fields["rows"][2].tolist()) == ([0, 2.5, 0], [-1])
    assert list(strings) == text


def test_lists_of_strings_go_to_java_and_through_a_function():
    tags = [None, ["a", None], [], ("é",)]
    with to_java({"tags": tags}) as batch, function(dict).apply(batch) as result:
        for found in batch, result:
            lists = [row if row is None else list(row) for row in found.getStringLists("tags")]
            assert lists == [None, ["a", None], [], ["é"]]


def test_a_loaders_batch_goes_back_as_it_is_or_as_arrays():
    with Loader("fixtures.Numbers", [2]) as loader:
        _, batch = loader
    batch["rows"] = rows()
    for form in batch, batch.numpy():
        with to_java(form) as java:
            assert java.get("x").address() == batch["x"].data_ptr()
            assert java.getRagged("rows").values().address() == batch["rows"].values.data_ptr()


def test_every_handle_throws_after_the_block_and_the_memory_is_free():
    array = np.zeros(3)
    alive, loan = weakref.ref(array), to_java({"x": array, "y": np.ones(3), "rows": rows()})
    del array
    other = jpype.JClass("org.pybridge.Batch")()
    with loan as batch:
        x, ragged = batch.get("x"), batch.getRagged("rows")
        offsets = ragged.offsets()
        other.put("moved", batch.get("y"))
        assert alive() is not None
    assert alive() is None
    for use in batch.names, x.address, ragged.values, offsets.address, other.get("moved").address:
        with revoked():
            use()
    other.close()
    with pytest.raises(ClosedError, match="already used"), loan:
        pass


def test_a_thread_that_overstays_gets_an_exception():
    # Large enough that freeing it unmaps it, so a late write would crash.
    with to_java({"x": torch.empty(10_000_000)}) as batch:
        thread = jpype.JClass("fixtures.Overstayer")(batch.get("x"), True)
        thread.start()
        thread.writing.await_()
    thread.join()
    assert "with block has ended" in str(thread.outcome)


def test_java_may_close_or_change_the_batch_and_python_keeps_its_own():
    fields = {"x": torch.ones(3), "rows": rows()}
    with to_java(fields) as batch:
        batch.getRagged("rows").add(jpype.JLong[:]([1, 2]))
        batch.zeros("more", jpype.JClass("org.pybridge.DType").INT8, 4)
    with to_java(fields) as batch:
        batch.truncate(1)
        batch.close()
    assert fields["x"].tolist() == [1, 1, 1]
    assert fields["rows"].padded().tolist() == [[7, 8], [0, 0], [9, 0]]


def test_what_java_passes_on_to_python_outlives_the_block():
    double = function(lambda batch: {"y": 2 * batch["x"]})
    with to_java({"x": torch.ones(2), "again": np.arange(2)}) as batch:
        with double.apply(batch) as result:
            assert result.get("y").getFloat(1) == 2
        again = from_java(batch.get("again"))
    assert again.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (torch.zeros(3, 2).T, r"contiguous\(\)"),
        (torch.zeros(1, requires_grad=True), r"detach\(\)"),
        (torch.zeros(2, device="meta"), r"cpu\(\)"),
        ([0.5], "stray float"),
        ([["a"], "b"], "stray str"),
        ([["a"], [1]], "stray int"),
        ("text", "A str cannot"),
        ({"deeper": torch.zeros(1)}, "A dict cannot"),
        (rows(offsets=(1, 3)), "from 0 to their end"),
        (rows(offsets=(0, 4)), "from 0 to their end"),
        (rows(offsets=(0, 2, 1, 3)), "never decrease"),
        (Ragged(torch.zeros(1), torch.tensor([0, 1], dtype=torch.int32)), "int64 offsets"),
        (Ragged(torch.zeros(1, 2), torch.tensor([0, 1])), "1-d values"),
    ],
)
def test_a_refusal_names_the_field(value, message):
    with pytest.raises(BridgeError, match=f"The field 'bad': .*{message}"):
        to_java({"good": torch.zeros(1), "bad": value})


def test_a_name_must_be_text():
    with pytest.raises(TypeError, match="The field 3: Its name must be a str"):
        to_java({3: torch.zeros(1)})


def test_a_field_that_fails_late_takes_back_those_before_it():
    late = torch.zeros(2)
    loan = to_java({"x": torch.zeros(1), "late": late})
    late.set_(torch.zeros(3, 2).T)
    with pytest.raises(ValueError, match="The field 'late'.*contiguous"), loan:
        pass


def test_a_batch_with_no_values_can_be_lent():
    none = torch.zeros(0, dtype=torch.int64)
    with to_java({"x": none, "rows": Ragged(none, torch.tensor([0, 0])), "tags": [[]]}) as batch:
        assert (batch.get("x").numel(), batch.getRagged("rows").rows()) == (0, 1)
        assert batch.getStringLists("tags").get(0).isEmpty()
