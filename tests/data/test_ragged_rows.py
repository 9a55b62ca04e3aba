"""Indexing, masking and padding a Ragged, against plain lists."""

import itertools
from collections.abc import Iterable

import numpy as np
import pytest
import torch

from pybridge import Batch, BridgeError, Ragged

ROWS = [[1, 2], [], [3], [4, 5, 6]]


@pytest.fixture(params=["tensors", "arrays", "offset"])
def rows(request):
    whole = Ragged(torch.arange(1, 7), torch.tensor([0, 2, 2, 3, 6]))
    if request.param == "offset":
        return Ragged(torch.arange(0, 9), whole.offsets + 1)
    return Batch(rows=whole).numpy()["rows"] if request.param == "arrays" else whole


def lists(rows):
    return [row.tolist() for row in rows]


def test_one_row_is_a_view(rows):
    assert lists(rows) == ROWS
    assert not isinstance(rows, Iterable), "trainers would look for a batch size in its rows"
    assert lists(reversed(rows)) == ROWS[::-1]
    assert rows.lengths.tolist() == [2, 0, 1, 3]
    for index in (*range(-4, 4), np.int32(2), torch.tensor(-1)):
        assert rows[index].tolist() == ROWS[index]
    rows[2][0] = 30
    rows[3:][0][0] = 40
    assert lists(rows)[2:] == [[30], [40, 5, 6]]


def test_a_ragged_is_sliced_as_a_list_is(rows):
    ends = [None, -9, -2, 0, 1, 4, 9]
    for index in itertools.starmap(slice, itertools.product(ends, ends, [None, 2, -1])):
        part = rows[index]
        assert lists(part) == ROWS[index]
        assert (part.offsets[0], part.offsets[-1]) == (0, len(part.values))


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor])
def test_a_list_or_a_mask_picks_rows_of_a_ragged(rows, kind):
    assert lists(rows[kind([3, -4, 1, 3])]) == [ROWS[3], ROWS[0], [], ROWS[3]]
    assert lists(rows[kind([False, True, False, True])]) == [[], ROWS[3]]
    assert len(rows[kind([])]) == 0
    assert type(rows[kind([0])].values) is type(rows.values)
    assert lists(rows[np.arange(4)[::-1]]) == ROWS[::-1]


@pytest.mark.parametrize("index", [4, -5, [4], [True], [0.5], ["a"], torch.tensor([-5])])
def test_a_ragged_index_out_of_range_is_an_index_error(rows, index):
    with pytest.raises(IndexError, match="4") as caught:
        rows[index]
    assert isinstance(caught.value, BridgeError)


@pytest.mark.parametrize("index", [1.0, True, None, "a", (0, 1), [[0]], torch.zeros(1, 1).long()])
def test_a_ragged_index_of_another_type_is_a_type_error(rows, index):
    with pytest.raises(TypeError, match="A Ragged takes"):
        rows[index]


@pytest.mark.parametrize("length", [None, 0, 2, 5])
def test_padded_and_mask_agree_at_any_length(rows, length):
    width = 3 if length is None else length
    expected = [(row + [-1] * width)[:width] for row in ROWS]
    assert rows.padded(-1, length).tolist() == expected
    assert rows.mask(length).tolist() == [[value > 0 for value in row] for row in expected]
    assert rows[:0].padded(length=length).shape == rows[:0].mask(length).shape == (0, length or 0)


def test_a_negative_or_fractional_padding_length_is_refused(rows):
    with pytest.raises(ValueError, match="length must be at least 0"):
        rows.padded(length=-1)
    with pytest.raises(TypeError, match="length must be a whole number"):
        rows.mask(2.5)
