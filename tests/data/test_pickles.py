"""A pickle of a Field, a Batch or a Ragged has a version, and names only public classes."""

import io
import pickle
import pickletools

import pytest
import torch

from pybridge import Batch, Field, Ragged

ROWS = Ragged(torch.tensor([7, 8, 9]), torch.tensor([0, 2, 3]))
each_kind = pytest.mark.parametrize(
    "value",
    [Field("site", dtype="int32", vocab=["a", "b"], hash=3), Batch(x=torch.ones(2)), ROWS],
    ids=lambda value: type(value).__name__,
)


@each_kind
def test_a_pickle_names_only_its_public_class(value):
    pickled = pickle.dumps(value, protocol=2)
    named = {name for code, name, _ in pickletools.genops(pickled) if code.name == "GLOBAL"}
    assert {name for name in named if "pybridge" in name} == {f"pybridge {type(value).__name__}"}
    copy = pickle.loads(pickled)
    assert (repr(copy), vars(copy).keys()) == (repr(value), vars(value).keys())


@each_kind
def test_a_newer_format_is_refused(value, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(f"pybridge._data.{type(value).__name__.lower()}._FORMAT", 2)
        pickled = pickle.dumps(value)
    with pytest.raises(ValueError, match="format 2, which is newer than the format 1.*Upgrade"):
        pickle.loads(pickled)


def test_a_saved_batch_loads_with_weights_only():
    torch.save(Batch(rows=ROWS), file := io.BytesIO())
    batch = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert batch["rows"].padded().tolist() == [[7, 8], [9, 0]]
