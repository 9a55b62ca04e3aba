"""Lending tensors to Java, and DLPack outward."""

import gc
import weakref
from types import SimpleNamespace

import jpype
import numpy as np
import pytest
import torch

from pybridge import BridgeError, Loader, from_java, memory_stats, to_java
from pybridge._data import dtypes
from pybridge._interop import loans
from pybridge._jvm import runtime
from tests.support import eventually, run_script


class Producer:
    """Offers DLPack and nothing else."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.mark.parametrize("name", dtypes.NAMES)
@pytest.mark.parametrize("form", [torch.detach, torch.Tensor.numpy, Producer])
def test_java_reads_and_writes_the_same_bytes(name, form):
    tensor = torch.tensor([[1, 0, 1], [0, 0, 1]]).to(getattr(torch, name.lower()))[1:]
    if name == "BFLOAT16" and form is torch.Tensor.numpy:
        form = torch.detach
    with to_java(form(tensor)) as java:
        assert (str(java.dtype()), list(java.shape())) == (name, [1, 3])
        assert java.address() == tensor.data_ptr()
        if name == "BOOL":
            assert java.getBoolean(2)
            java.putBoolean(0, True)
        else:
            assert (java.getLong(2) if name == "INT64" else java.getDouble(2)) == 1
            java.putByte(0, 1)
    assert tensor.tolist() == [[1, 0, 1]]
    with pytest.raises(jpype.JClass("java.lang.IllegalStateException"), match="with block"):
        java.address()


def test_scalar_empty_and_over_2_gib_tensors_can_be_lent():
    with to_java(torch.tensor(2.5)) as scalar, to_java(torch.empty(0, 4)) as empty:
        assert (scalar.getFloat(0), list(scalar.shape()), list(empty.shape())) == (2.5, [], [0, 4])
    huge = np.empty(3 << 30, np.uint8)
    with to_java(huge) as java:
        java.putByte(len(huge) - 1, 9)
    assert huge[-1] == 9


def test_the_memory_lives_as_long_as_java_has_it_and_no_longer():
    array = np.arange(1e6)
    alive, loan = weakref.ref(array), to_java(array)
    with loan as java:
        del array
        gc.collect()
        assert java.getDouble(999_999) == 999_999
    assert alive() is None


def test_a_lent_tensor_cannot_be_moved_from_under_java():
    tensor = torch.ones(4)
    with to_java(tensor) as java:
        with pytest.raises(RuntimeError, match="not resizable"):
            tensor.resize_(1_000_000)
        with pytest.raises(BridgeError, match="before lending it"):
            tensor.share_memory_()
        tensor.set_()
        assert java.getFloat(3) == 1
    with to_java(shared := torch.ones(4).share_memory_()) as java:
        assert java.address() == shared.share_memory_().data_ptr()


@pytest.mark.parametrize("bulk", [True, False])
def test_a_thread_that_overstays_gets_an_exception(bulk):
    before = set(loans.kept)
    for _ in range(5):
        # Large enough that freeing it unmaps it, so a late write would crash.
        with to_java(torch.empty(10_000_000)) as java:
            thread = jpype.JClass("fixtures.Overstayer")(java, bulk)
            thread.start()
            thread.writing.await_()
        thread.join()
        assert "with block has ended" in str(thread.outcome)
    assert set(loans.kept) <= before


def test_a_buffer_that_java_kept_keeps_the_memory():
    array = np.zeros(10_000_000, np.uint8)
    alive = weakref.ref(array)
    with to_java(array) as java:
        view = java.asByteBuffer().asFloatBuffer()
    del array, java
    system = jpype.JClass("java.lang.System")
    system.gc()
    view.put(0, 1.0)
    assert alive().any()
    del view
    eventually(lambda: system.gc() or alive() is None)


def test_a_java_tensor_lent_back_and_taken_again_is_the_same_memory():
    with Loader("fixtures.Numbers", [2, {"address": 1}]) as loader:
        _, batch = loader
    with to_java(batch["x"]) as java:
        assert java.address() == batch["address"]
        again = from_java(java)
    address = int(batch["address"])
    batch.close()
    assert (again.data_ptr(), again.tolist()) == (address, [1] * 4)


def read_only():
    array = np.zeros(3)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.zeros(3, 2).T, r"contiguous\(\)"),
        (lambda: torch.zeros(1).expand(4), r"contiguous\(\)"),
        (lambda: np.zeros(4)[::2], "ascontiguousarray"),
        (lambda: Producer(np.zeros(4)[::-1]), "not contiguous"),
        (read_only, "read-only"),
        (lambda: Producer(read_only()), "read-only"),
        (lambda: torch.zeros(1, requires_grad=True), r"detach\(\)"),
        (lambda: torch.zeros(2).to_sparse(), "sparse"),
        (lambda: torch.zeros(2, device="meta"), r"on meta.*cpu\(\)"),
        (lambda: torch.ones(1, dtype=torch.complex64).conj().imag, "no plain memory"),
        (lambda: torch.zeros(2, dtype=torch.complex64), "no dtype torch.complex64"),
        (lambda: np.zeros(2, np.uint32), "no dtype uint32"),
        (lambda: np.zeros(2, ">f4"), "byte order"),
        (lambda: np.zeros(9, np.uint8)[1:].view("f4"), "misaligned"),
        (lambda: torch.frombuffer(bytearray(9), dtype=torch.int32, offset=1), "misaligned"),
        (lambda: np.ma.masked_invalid([1.0, np.nan]), "mask"),
        (lambda: [1.0], "A list cannot"),
    ],
)
def test_what_cannot_be_shared_is_refused_with_the_remedy(make, message):
    before = set(loans.kept)
    with pytest.raises(BridgeError, match=message), to_java(make()):
        pass
    assert set(loans.kept) <= before


def test_a_loan_whose_start_is_interrupted_keeps_nothing(monkeypatch):
    def interrupted(terms):
        raise KeyboardInterrupt

    with to_java(torch.ones(1)):
        before = set(loans.kept)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setitem(
                runtime._classes,
                "org.pybridge.internal.python.Loans",
                SimpleNamespace(lend=interrupted),
            )
            to_java(torch.ones(1)).__enter__()
        assert set(loans.kept) <= before


def test_numpy_gets_the_same_address_and_holds_the_lease():
    with Loader("fixtures.Numbers", [2, {"address": 1}]) as loader:
        _, batch = loader
    array, address = np.from_dlpack(batch["x"]), int(batch["address"])
    del _, batch
    assert (array.ctypes.data, memory_stats().in_use) == (address, 16)


@pytest.mark.slow
def test_jax_gets_the_same_address_and_holds_the_lease(tmp_path):
    script = """
        import gc, jax
        with fixture("Numbers", 200, {"width": 1000}) as loader:
            for batch in loader:
                with batch:
                    if batch["id"] == 3:
                        array, address = jax.dlpack.from_dlpack(batch["x"]), batch["x"].data_ptr()
        print(array.unsafe_buffer_pointer() == address, pybridge.memory_stats().in_use)
        with pybridge.to_java(array) as java:
            print(java.address() == address, java.getFloat(999))
        del array
        gc.collect()
        print(pybridge.memory_stats().in_use)
    """
    result = run_script(tmp_path, script, JAX_PLATFORMS="cpu")
    assert result.stdout.splitlines() == ["True 4000", "True 3.0", "0"]
