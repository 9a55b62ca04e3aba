"""The CUDA example, the GPU benchmark and ``make gpu``, each as a program."""

import shutil
import sys

import pytest
import torch

from pybridge._jvm import jdks
from tests import support

EXAMPLE = support.ROOT / "examples/cuda/lend.py"
EXPECTED = """\
lent: [[0.0, 0.0, 0.0, 0.0], [3.0, 3.0, 3.0, 3.0]]
from Java: 250.0
Java has freed its memory
"""

SIMULATE = """
    import pytest, torch, tests.device.simulated
    gpu = tests.device.simulated.SimulatedGpu(pytest.MonkeyPatch())
"""

# The driver's signatures, as in cuda.h. It passes the work on to the simulated GPU.
DRIVER = """
#include <stddef.h>
typedef unsigned long long Pointer;
Pointer (*allocate)(size_t);
void (*fill)(Pointer, int, size_t, Pointer);
static int context;
static __thread int depth;
int cuInit(unsigned flags) { return flags; }
int cuDeviceGet(int *device, int index) { *device = 0; return index; }
int cuDevicePrimaryCtxRetain(void **result, int device) { *result = &context; return device; }
int cuCtxPushCurrent_v2(void *pushed) { depth++; return pushed != &context; }
int cuCtxPopCurrent_v2(void **popped) { *popped = &context; return depth-- < 1; }
int cuMemAlloc_v2(Pointer *result, size_t size) { *result = allocate(size); return !depth; }
int cuMemFree_v2(Pointer address) { return !address || !depth; }
int cuMemsetD32Async(Pointer address, unsigned value, size_t count, void *stream) {
  fill(address, value, count, (Pointer) stream);
  return !depth;
}
"""

CONNECT = """
    import ctypes, runpy
    from ctypes import CFUNCTYPE, c_int, c_uint64
    library, kept = ctypes.CDLL("libcuda.so.1"), []
    allocate = lambda size: kept.append(gpu.allocate(size)) or kept[-1].data_ptr()
    hooks = {
        "allocate": CFUNCTYPE(c_uint64, c_uint64)(allocate),
        "fill": CFUNCTYPE(None, c_uint64, c_int, c_uint64, c_uint64)(gpu.memset),
    }
    for name, hook in hooks.items():
        ctypes.c_void_p.in_dll(library, name).value = ctypes.cast(hook, ctypes.c_void_p).value
    torch.cuda.is_available = lambda: True
    runpy.run_path(os.environ["EXAMPLE"])
"""


@pytest.fixture
def recent_jdk():
    own = jdks.find()
    home = own.home if int(own.version.split(".")[0]) >= 22 else support.jdk_home(25)
    return home or pytest.skip("needs a JDK 22 or later: set JAVA25_HOME")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_example_prints_its_expected_output(recent_jdk):
    assert support.run([sys.executable, EXAMPLE], JAVA_HOME=recent_jdk).stdout == EXPECTED


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_gpu_example_prints_its_expected_output_on_the_simulated_gpu(recent_jdk, tmp_path):
    (tmp_path / "driver.c").write_text(DRIVER)
    support.run(["cc", "-shared", "-fPIC", "-o", "libcuda.so.1", "driver.c"], cwd=tmp_path)
    env = {"JAVA_HOME": recent_jdk, "LD_LIBRARY_PATH": tmp_path, "EXAMPLE": EXAMPLE}
    assert support.run_script(tmp_path, SIMULATE + CONNECT, **env).stdout == EXPECTED


@pytest.mark.slow
def test_the_gpu_benchmark_runs_to_its_report_on_the_simulated_gpu(tmp_path):
    """Its figures mean nothing here, but it checks each contender's values."""
    script = """
    from dataclasses import replace
    from benchmarks import gpu as benchmark
    benchmark.WORKS = {
        name: replace(work, rows=min(work.rows, 8)) for name, work in benchmark.WORKS.items()
    }
    benchmark.WORKERS, benchmark.PEER_WORKERS, benchmark.HIDDEN = (1, 2), 1, 4
    benchmark.main(["--rounds=1", "--seconds=0.001", "--only=batches", "--out=."])
    """
    out = support.run_script(tmp_path, SIMULATE + script, deadline=280).stdout
    assert "of 9 targets missed" in out
    assert "a simulated GPU" in (tmp_path / "gpu.json").read_text()


@pytest.mark.slow
def test_make_gpu_fails_and_says_so_when_there_is_no_gpu():
    command = ["make", "gpu", f"PYTHON={sys.executable}", "VENV=missing"]
    result = support.run(command, status=2, cwd=support.ROOT, CUDA_VISIBLE_DEVICES="")
    assert "needs a GPU" in result.stderr
