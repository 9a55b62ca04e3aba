"""check=True finds every element that a source never wrote, and nothing else."""

import pickle

import pytest
import torch

import pybridge
from pybridge import Loader
from tests import support

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WAYS = ["each", "bulk", "threads", "put", "other thread", "moved", "truncated"]
UNTRACKED_WAYS = ["buffer", "mixed", "address", "python"]
stages = pytest.mark.parametrize("stage", [{}, {"batch_size": 50_000}], ids=["bare", "staged"])


def read(way, rows, written, result=True, **options):
    def write(batch):
        batch["x"].view(-1)[:written] = torch.arange(1, written + 1)
        return {}

    args = [way, rows, written, result, pybridge.function(write)]
    with Loader("fixtures.Careless", args, **{"check": True, **options}) as loader:
        return [value for batch in loader for value in batch["x"].view(-1).tolist()]


@stages
@pytest.mark.parametrize("way", WAYS + UNTRACKED_WAYS)
def test_a_short_write_is_an_error_and_a_whole_one_arrives(way, stage):
    assert read(way, 4, 12, **stage) == list(range(1, 13))
    message = r'Careless: The field "x", .* has 5 elements .* element 7, at \[2, 1\]'
    with pytest.raises(pybridge.JavaError, match=message):
        read(way, 4, 7, **stage)


@pytest.mark.parametrize("way", ["each", "bulk", "threads", "mixed"])
def test_check_counts_the_unwritten_elements_of_a_large_tensor(way):
    assert read(way, 50_000, 150_000) == list(range(1, 150_001))
    for written in 65_536, 149_998:
        with pytest.raises(ValueError, match=f"{150_000 - written} elements .* {written}, at"):
            read(way, 50_000, written)


def test_check_finds_one_byte_that_is_read_and_not_written(tmp_path):
    body = """Tensor x = batch.empty("x", DType.BOOL, 3);
        x.putBoolean(0, true); x.putBoolean(2, true); x.getBoolean(1);"""
    with Loader(support.write_source(tmp_path, "Hole", body), check=True) as loader:
        with pytest.raises(ValueError, match="Hole.java.* 1 element that .* element 1,"):
            list(loader)


def test_check_takes_no_written_value_for_an_unwritten_one(tmp_path):
    body = """for (int value = 0; value < 256; value++) {
          byte[] same = new byte[4096];
          Arrays.fill(same, (byte) value);
          batch.empty("put" + value, DType.UINT8, 4096).put(0, same);
          batch.empty("buffer" + value, DType.UINT8, 4096).asByteBuffer().put(same);
          batch.empty("one" + value, DType.UINT8).asByteBuffer().put((byte) value);
        }
        batch.empty("none", DType.INT64, 0, 3);"""
    with Loader(support.write_source(tmp_path, "Any", body), check=True) as loader:
        [batch] = loader
    assert all(batch[f"buffer{value}"].unique().tolist() == [value] for value in range(256))


@pytest.mark.parametrize("way", ["zeros", "zeros buffer"])
def test_check_does_not_ask_that_zeros_be_written(way):
    assert read(way, 2, 2) == [1, 2, 0, 0, 0, 0]


@pytest.mark.parametrize("fields", [None, ["id"]])
def test_check_finds_an_unwritten_element_of_a_row_source(fields):
    options = {"batch_size": 4, "workers": 2, "fields": fields, "check": True}
    with Loader("fixtures.Careless$Rows", [-1], **options) as loader:
        assert support.ids(loader) == list(range(10))
    with Loader("fixtures.Careless$Rows", [6], **options) as loader:
        batches = iter(loader)
        assert support.ids([next(batches)]) == [0, 1, 2, 3]
        with pytest.raises(ValueError, match=r'Rows: The field "id".* element 2,'):
            next(batches)


def test_a_pickle_keeps_check_and_an_older_pickle_has_it_off():
    loader = Loader("fixtures.Careless$Rows", [6], batch_size=4, check=True)
    with pickle.loads(pickle.dumps(loader)) as copy:
        with pytest.raises(ValueError, match="never written"):
            list(copy)
    del loader._settings.check
    with pickle.loads(pickle.dumps(loader)) as older:
        assert len(list(older)) == 3
