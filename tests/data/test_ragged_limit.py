"""A ragged field stays within the limit while it grows."""

import sys

import pytest
import torch

from pybridge import Loader, function

MIB = 1 << 20

# The peak is the process's, and only ever rises.
PEAKS = """
    import torch
    def resident(name):
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) >> 10 for line in status if line.startswith(name))

    def read(fields, rows, dense, **options):
        options.update(batch_size=1, memory_limit="64MiB")
        with fixture("Growing", 2, fields, rows, dense << 20, None, **options) as loader:
            for batch in loader:
                with batch:
                    for field in range(fields):
                        assert len(batch[f"rows{field}"].values) == 256 * rows
                        if batch["dense"].is_cpu:
                            ends = batch[f"rows{field}"].values.numpy().reshape(rows, 256)[:, ::255]
                            assert ends.T.tolist() == [list(range(rows))] * 2
                            del ends

    read(1, 10, 0)
    before = resident("VmRSS")
    read(1, 56 << 10, 0)
    print(resident("VmHWM") - before)
    read(2, 28 << 10, 0)
    read(1, 12 << 10, 48)
    import pytest, tests.device.simulated
    tests.device.simulated.SimulatedGpu(pytest.MonkeyPatch())
    read(1, 56 << 10, 0, device="cuda")
    print(pybridge.memory_stats().peak)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_worker_never_passes_the_limit(child):
    resident_mib, peak = map(int, child(PEAKS).stdout.split())
    assert 56 * MIB < peak <= 64 * MIB
    assert resident_mib < 100  # With the JVM's own growth, but not with a second copy.


def test_rows_that_a_function_keeps_stay_where_they_are_while_the_field_grows():
    kept = []
    keep = function(lambda batch: kept.append(batch["rows0"].values) or {})
    settings = {"batch_size": 1, "memory_limit": "2MiB"}
    with Loader("fixtures.Growing", [1, 1, 1000, 0, keep], **settings) as loader:
        [batch] = loader
    expected = torch.arange(1000, dtype=torch.int32).repeat_interleave(256)
    assert torch.equal(batch["rows0"].values, expected)
    assert torch.equal(kept.pop(), expected[: 500 * 256])
