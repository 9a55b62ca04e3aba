"""Ragged rows and strings."""

import pickle
import sys

import pytest
import torch
from torch.utils import _pytree

from pybridge import Batch, Loader, MemoryLimitError, Ragged
from tests.support import write_source

from .test_values import scripted


def test_rows_and_strings_arrive_truncated_together():
    [batch] = scripted("ragged")
    assert batch["ids"].values.tolist() == [1, 2, 3]
    assert batch["ids"].offsets.tolist() == [0, 2, 2, 3]
    assert batch["ids"].offsets.dtype == torch.int64
    assert batch["ids"].padded(-1).tolist() == [[1, 2], [-1, -1], [3, -1]]
    assert batch["text"] == ["é\0🙂", None, ""]


def test_ragged_and_text_fields_with_no_rows_arrive_empty():
    [batch] = scripted("no rows")
    assert (len(batch["ids"]), batch["ids"].values.dtype) == (0, torch.bfloat16)
    assert batch["ids"].padded(0).shape == (0, 0)
    assert batch["text"] == []


def test_every_code_point_arrives_unchanged():
    [batch] = scripted("unicode")
    assert batch["text"] == [chr(point) for point in range(sys.maxunicode + 1)]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_embedding_bag_nested_and_csr_share_the_memory():
    [batch] = scripted("ragged")
    ids, weights = batch["ids"], batch["weights"]
    batch.close()
    table = torch.arange(4.0)[:, None]
    bag = torch.nn.EmbeddingBag.from_pretrained(table, mode="sum", include_last_offset=True)
    assert bag(ids.values, ids.offsets).tolist() == [[3], [0], [3]]
    assert ids.nested().values().data_ptr() == ids.values.data_ptr()
    assert [row.tolist() for row in ids.nested().unbind()] == [[1, 2], [], [3]]
    csr = torch.sparse_csr_tensor(
        ids.offsets, ids.values, weights.values, (3, 4), check_invariants=True
    )
    assert csr.values().data_ptr() == weights.values.data_ptr()
    assert csr.to_dense().tolist() == [[0, 0.5, 1.5, 0], [0, 0, 0, 0], [0, 0, 0, 2.5]]


def test_ragged_names_its_parts_to_pytree_and_export():
    batch = Batch(rows=Ragged(torch.tensor([1.0, 2.0]), torch.tensor([0, 2])))
    leaves, _ = _pytree.tree_flatten_with_path(batch)
    assert [_pytree.keystr(path) for path, _ in leaves] == ["['rows'].values", "['rows'].offsets"]
    assert all(_pytree.key_get(batch, path) is leaf for path, leaf in leaves)


def test_a_ragged_moves_to_a_device_and_survives_a_pickle():
    rows = Ragged(torch.tensor([1.0, 2.0]), torch.tensor([0, 2]))
    assert rows.to("meta").offsets.is_meta
    assert pickle.loads(pickle.dumps(rows)).padded().tolist() == [[1, 2]]


def test_growing_rows_fit_a_tight_limit_and_no_more(tmp_path):
    body = """Ragged rows = batch.ragged("rows", DType.INT32);
        for (int i = 0; i < 900; i++) { int[] row = new int[250]; row[0] = i; rows.add(row); }"""
    path = write_source(tmp_path, "Grow", body)
    with Loader(path, memory_limit=1_000_000) as loader:
        [batch] = loader
        assert batch["rows"].padded()[:, 0].tolist() == list(range(900))
    with Loader(path, memory_limit=800_000) as loader, pytest.raises(MemoryLimitError):
        list(loader)


def test_spare_capacity_leaves_room_for_the_rest_of_the_batch(tmp_path):
    body = """Ragged rows = batch.ragged("rows", DType.INT8);
        for (int i = 0; i < 520; i++) rows.add(new byte[1024]);
        batch.zeros("x", DType.INT8, 400 * 1024);"""
    with Loader(write_source(tmp_path, "Both", body), memory_limit="1MiB") as loader:
        assert [len(batch["rows"]) for batch in loader] == [520]
