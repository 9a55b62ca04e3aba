"""What Java writes is what torch reads, at the same address."""

import io

import jpype
import numpy as np
import pytest
import torch

import pybridge
from pybridge import Loader


def scripted(*steps, **options):
    with Loader("fixtures.Scripted", steps, **options) as loader:
        return list(loader)


def test_the_tensor_is_at_javas_address():
    with Loader("fixtures.Numbers", [50, {"address": 1}]) as loader:
        for batch in loader:
            assert batch["x"].data_ptr() == batch["address"].item()
            assert batch["x"].data_ptr() % 64 == 0


def test_all_ten_dtypes_arrive_with_their_values():
    [batch] = scripted("dtypes")
    assert len(batch) == 10
    for name, tensor in batch.items():
        assert tensor.dtype == getattr(torch, name.lower())
        expected = {"BOOL": [True, False, True], "UINT8": [1, 0, 156]}.get(name, [1, 0, -100])
        assert tensor.tolist() == expected


def test_fields_keep_their_order_and_scalar_empty_or_cube_shapes():
    [batch] = scripted("shapes")
    assert list(batch) == ["scalar", "empty", "cube", "größe 🙂"]
    assert (batch["scalar"].shape, batch["scalar"].item()) == ((), 2.5)
    assert batch["empty"].shape == (0, 3)
    assert batch["cube"].tolist() == [[[1, 2, 3], [4, 5, 6]]]


def test_a_tensor_over_2_gib_arrives_with_both_its_ends():
    [batch] = scripted("huge", memory_limit="4GiB")
    assert batch["x"].shape == (3, 1 << 30)
    assert [batch["x"][0, 0], *batch["x"][2, -2:]] == [1, 2, 3]


def test_fields_may_change_from_batch_to_batch():
    batches = scripted("plain", "nothing", "dtypes", "short", "plain", "put", "ragged", "plain")
    assert [len(batch) for batch in batches] == [1, 0, 10, 1, 1, 1, 3, 1]
    assert batches[3]["x"].tolist() == [[1, 2], [3, 4]]
    assert batches[4]["x"].dtype == torch.float32
    assert batches[5]["x"].nonzero().tolist() == [[5]]


def test_saving_a_truncated_tensor_writes_no_other_bytes():
    [batch] = scripted("short")
    assert batch["x"].untyped_storage().nbytes() == 16
    saved = io.BytesIO()
    torch.save(batch, saved)
    assert saved.tell() < 5000
    assert torch.load(io.BytesIO(saved.getvalue()), weights_only=True)["x"].tolist() == [
        [1, 2],
        [3, 4],
    ]


def test_zeros_clears_a_reused_block():
    with Loader("fixtures.Scripted", ["plain"] * 5, prefetch=0) as loader:
        addresses = set()
        for batch in loader:
            with batch:
                assert not batch["x"].any()
                batch["x"].fill_(7)
                addresses.add(batch["x"].data_ptr())
    assert len(addresses) == 1


def test_a_batch_taken_in_inference_mode_can_be_trained_on():
    with torch.inference_mode():
        batches = scripted("plain", "plain", "dtypes", "dtypes")
    assert not any(tensor.is_inference() for batch in batches for tensor in batch.values())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_round_as_torch_does(dtype):
    # Every 16-bit value, the ties between neighbours, what lies just beside those, and noise.
    exact = torch.arange(-(1 << 15), 1 << 15).to(torch.int16).view(dtype).float()
    ties = exact[:-1] / 2 + exact[1:] / 2
    noise = np.random.default_rng(0).integers(0, 1 << 32, 300_001, dtype=np.uint32).view("f4")
    beside = [torch.nextafter(ties, torch.tensor(end)) for end in (-np.inf, np.inf)]
    edges = torch.tensor([65519.996, 65520.0, 3.4e38, -3.4e38])
    floats = torch.cat([exact, ties, *beside, edges, torch.from_numpy(noise)])
    name = str(dtype).removeprefix("torch.").upper()
    java = jpype.JClass("org.pybridge.Tensor").empty(
        jpype.JClass("org.pybridge.DType").valueOf(name), len(floats)
    )
    java.put(0, jpype.JArray(jpype.JFloat)(floats.numpy()))
    read_back = jpype.JArray(jpype.JFloat)(len(floats))
    java.get(0, read_back)
    expected, numbers = floats.to(dtype), ~floats.isnan()
    for got in pybridge.from_java(java), torch.tensor(np.array(read_back)).to(dtype):
        assert torch.equal(got.isnan(), floats.isnan())
        assert torch.equal(got.view(torch.int16)[numbers], expected.view(torch.int16)[numbers])
