"""torch's private names are used in one module, which falls back or raises when one is gone."""

import re
import sys
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist

from pybridge import BridgeError, Loader, _torch
from tests.support import ROOT, ids

PRIVATE = r"\b(torch|dist|group|storage|tensor)(\.\w+)*\._[a-zA-Z]|from torch\S* import _"


def test_only_one_module_uses_torchs_private_names():
    sources = (ROOT / "pybridge").rglob("*.py")
    assert [path.name for path in sources if re.search(PRIVATE, path.read_text())] == ["_torch.py"]


def test_a_torch_without_pytrees_gets_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils._pytree", SimpleNamespace())
    with pytest.warns(UserWarning, match="changed inside.*tensors in a Loader"):
        _torch.register_container(Loader, None, None)


def test_a_loader_runs_without_torchs_profiler_flag(monkeypatch):
    assert not _torch.may_be_profiling()
    monkeypatch.delattr(torch._C._autograd, "_profiler_enabled")
    assert _torch.may_be_profiling()
    with Loader("fixtures.Numbers", [3]) as loader:
        assert ids(loader) == [0, 1, 2]


def test_a_torch_without_the_methods_that_share_a_storage_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "UntypedStorage", type("Storage", (), {"_share_fd_cpu_": 1}))
    with pytest.raises(BridgeError, match="_share_filename_cpu_.*lent to Java.*Install"):
        _torch.guard_storage_sharing(lambda method: method + 1)
    assert torch.UntypedStorage._share_fd_cpu_ == 1


@pytest.fixture
def group(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    dist.init_process_group("gloo", rank=0, world_size=1, store=dist.HashStore())
    yield dist.group.WORLD
    dist.destroy_process_group()


def test_all_gather_works_without_torchs_flat_call(group):
    output, own = torch.zeros(2, dtype=torch.int64), torch.tensor([3, 4])
    _torch.all_gather_call(SimpleNamespace(allgather=group.allgather), output, own)().wait()
    assert output.tolist() == [3, 4]


def test_the_store_is_found_without_torchs_private_call_or_is_refused(group, monkeypatch):
    _torch.default_store().set("key", "value")
    with monkeypatch.context() as patch:
        patch.delattr(dist.distributed_c10d, "_get_default_store")
        assert _torch.default_store().get("key") == b"value"
        patch.delattr(dist.ProcessGroup, "get_group_store")
        with pytest.raises(BridgeError, match="neither vote nor compare.*Install"):
            _torch.default_store()
