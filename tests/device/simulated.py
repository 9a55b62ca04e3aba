"""Puts a simulated GPU behind torch's own names, so that all of pybridge's code runs unchanged.

It runs queued work only when something waits for it, reuses freed memory as early as torch may, and
spoils a capture as CUDA documents. It also has GPU faults, each thread's last error, and the limits
of ``record_stream`` under both of torch's allocators.
"""

import ctypes
from functools import partial
from types import SimpleNamespace

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from pybridge._cuda import driver

from .simulated_streams import GLOBAL, Allocation, Event, Gpu, Stream

_NEEDS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_MEMORY_TYPE, _IS_MANAGED, _DEVICE_ORDINAL = 2, 8, 9
_HOST, _DEVICE = 1, 2
_INVALID_VALUE, _ASSERT = 1, 710
_FACTORIES = "empty", "zeros", "ones", "full", "arange", "randn", "tensor"


class DeviceArray(torch.Tensor):
    """A CUDA tensor. Its operations are queued on the current stream."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    device = property(lambda self: torch.device("cuda", self.gpu.index))
    is_cuda, is_cpu = True, False

    def __new__(cls, gpu, raw, allocation):
        self = cls._make_wrapper_subclass(
            cls, raw.shape, raw.stride(), raw.storage_offset(), dtype=raw.dtype, device="cpu"
        )
        self.gpu, self.raw, self.allocation = gpu, raw, allocation
        return self

    def __repr__(self):
        return f"DeviceArray({self.raw})"

    def data_ptr(self):
        return self.raw.data_ptr()

    def untyped_storage(self):
        return self.allocation

    def record_stream(self, stream):
        self.gpu.record_stream(self.allocation, stream)

    def resize_(self, size):
        self.allocation.data = self.gpu.allocate(size * self.itemsize).data

    def cpu(self):
        self.gpu.current().synchronize()
        return self.raw.clone()

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        first = next(leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, cls))
        gpu, stream = first.gpu, first.gpu.current()
        raw_args, raw_kwargs = tree_map_only(cls, lambda array: array.raw, (args, kwargs or {}))
        run = partial(op, *raw_args, **raw_kwargs)
        if op.is_view:
            return tree_map_only(torch.Tensor, lambda raw: cls(gpu, raw, first.allocation), run())
        if op is torch.ops.aten.copy_.default and not isinstance(args[1], cls):
            return gpu.upload(*args, **(kwargs or {}))
        if op._schema.is_mutable:
            stream.put(run)
            return args[0] if op._schema.returns else None
        if _NEEDS_VALUES & set(op.tags):
            stream.synchronize()
        results = tree_map_only(torch.Tensor, gpu.empty_like, run())  # Only the shapes are right.
        targets = [leaf.raw for leaf in tree_leaves(results) if isinstance(leaf, cls)]
        if targets:
            stream.put(lambda: list(map(torch.Tensor.copy_, targets, tree_leaves(run()))))
        return results


class SimulatedGpu(Gpu):
    is_real = False

    def __init__(self, monkeypatch, index=0):
        super().__init__(index)
        #: The size of each range of host memory that is pinned, by its address.
        self.pinned = {}
        #: The addresses of managed memory. The driver may call that the host's.
        self.managed = set()
        self._install(monkeypatch)

    def stall(self):
        """Keeps the current stream busy. Here all are, until something waits for them."""

    def memset(self, address, value, count, stream):
        """``cuMemsetD32Async``."""
        words = self.bytes_at(address, 4 * count).view(torch.int32)
        self.streams[stream].put(lambda: words.fill_(value))

    def empty_like(self, like):
        allocation = self.allocate(like.nbytes)
        with torch.inference_mode(False):
            raw = allocation.data.view(like.dtype).view(like.shape)
        return DeviceArray(self, raw, allocation)

    def upload(self, target, host, non_blocking=False):
        raw, address, size = target.raw, host.data_ptr(), host.nbytes
        if not (size and host.is_contiguous() and self._is_pinned(address, size)):
            self.current().put(partial(raw.copy_, host.clone()))
        else:

            def read():
                """By address, as a DMA engine does."""
                assert self._is_pinned(address, size), "a copy read memory that was freed"
                ctypes.memmove(raw.data_ptr(), address, size)

            assert raw.nbytes == size
            self.current().put(read)
        if not non_blocking:
            self.current().synchronize()
        return target

    def _is_pinned(self, address, size):
        ranges = list(self.pinned.items())
        return any(start <= address <= start + length - size for start, length in ranges)

    def _register(self, address, size, flags=0):
        if self.has_failed:
            return self.fail_call(_ASSERT)
        self.unsafe("pinning")
        self.contexts.add(self.index_of())
        self.pinned[address] = size
        return 0

    def _unregister(self, address):
        if self.has_failed or address not in self.pinned:
            return self.fail_call(_ASSERT if self.has_failed else _INVALID_VALUE)
        self.unsafe("unpinning")
        self.contexts.add(self.index_of())
        del self.pinned[address]
        return 0

    def _exchange_mode(self, mode):
        mode[0], self.thread.mode = getattr(self.thread, "mode", GLOBAL), mode[0]
        return 0

    def _pointer_attribute(self, result, attribute, address):
        """Pinned memory has a device too: the one that was current when it was pinned."""
        is_pinned, is_managed = self._is_pinned(address.value, 1), address.value in self.managed
        if not is_pinned and self.bytes_at(address.value, 1) is None:
            return _INVALID_VALUE
        result[0] = {
            _MEMORY_TYPE: _HOST if is_pinned or is_managed else _DEVICE,
            _IS_MANAGED: is_managed,
            _DEVICE_ORDINAL: self.index,
        }[attribute]
        return 0

    def _raw_stream(self, index):
        return self.current_stream(index).cuda_stream

    def _external_stream(self, handle, device):
        return self.streams[handle] if handle else Stream(self)  # As torch does with 0.

    def _install(self, monkeypatch):
        plain_to, plain_as_tensor, kept = torch.Tensor.to, torch.as_tensor, []

        def is_gpu(device):
            found = isinstance(device, str | torch.device) and torch.device(device).type == "cuda"
            assert not found or self.index_of(device) == self.index, "memory on the wrong GPU"
            return found

        def to(tensor, device=None, *args, non_blocking=False, **kwargs):
            if isinstance(tensor, DeviceArray) and isinstance(device, str | torch.device):
                if not is_gpu(device):
                    return tensor.cpu()
                return tensor.clone() if kwargs.get("copy") else tensor
            if is_gpu(device):
                return self.upload(self.empty_like(tensor), tensor, non_blocking)
            args = args if device is None else (device, *args)
            return plain_to(tensor, *args, non_blocking=non_blocking, **kwargs)

        def pin(tensor):
            kept.append(tensor.clone())  # torch's allocator gives nothing back.
            self._register(kept[-1].data_ptr(), tensor.nbytes)
            return kept[-1]

        def make(plain, *args, device=None, pin_memory=False, **kwargs):
            tensor = plain(*args, device=None if is_gpu(device) else device, **kwargs)
            if is_gpu(device):
                is_empty = plain.__name__ == "empty"
                return (
                    self.empty_like(tensor) if is_empty else to(tensor, device, non_blocking=True)
                )
            return pin(tensor) if pin_memory else tensor

        def as_tensor(data, *args, **kwargs):
            if not (interface := getattr(data, "__cuda_array_interface__", None)):
                return plain_as_tensor(data, *args, **kwargs)
            assert interface["typestr"] == "|u1"
            assert is_gpu(kwargs["device"]), "older versions of torch would copy it to the host"
            address, [size] = interface["data"][0], interface["shape"]
            if self._is_pinned(address, size):  # torch takes it for the GPU's.
                raw = torch.frombuffer(
                    (ctypes.c_char * size).from_address(address), dtype=torch.uint8
                )
            else:
                raw = self.bytes_at(address, size)
            return DeviceArray(self, raw, Allocation(raw, owner=data))

        runtime = SimpleNamespace(
            cudaHostRegister=self._register, cudaHostUnregister=self._unregister
        )
        cuda = {
            "CUDAGraph": self.graph_type(),
            "Event": lambda blocking=False: Event(self),
            "ExternalStream": self._external_stream,
            "Stream": lambda device=None: Stream(self),
            "cudart": lambda: runtime,
            "current_device": self.index_of,
            "current_stream": self.current_stream,
            "default_stream": lambda device=None: self.default,
            "device": self.on_device,
            "device_count": lambda: self.index + 1,
            "empty_cache": lambda: None,
            "get_device_name": lambda: "a simulated GPU",
            "graph": self.capturing,
            "init": lambda: None,
            "is_current_stream_capturing": lambda: bool(
                self.capture and self.capture.stream is self.current()
            ),
            "max_memory_reserved": lambda: self.peak,
            "memory_allocated": lambda: self.allocated,
            "memory_reserved": lambda: self.reserved,
            "reset_peak_memory_stats": lambda: setattr(self, "peak", self.reserved),
            "set_device": self.set_device,
            "set_stream": self.set_stream,
            "stream": self.using,
            "synchronize": self.synchronize,
        }
        for name, value in cuda.items():
            monkeypatch.setattr(torch.cuda, name, value)
        if hasattr(getattr(torch, "accelerator", None), "Graph"):
            monkeypatch.setattr(torch.accelerator, "Graph", self.graph_type())
        for name in _FACTORIES:
            monkeypatch.setattr(torch, name, partial(make, getattr(torch, name)))
        monkeypatch.setattr(torch, "as_tensor", as_tensor)
        monkeypatch.setattr(torch.Tensor, "to", to)
        monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
        monkeypatch.setattr(torch.Tensor, "is_pinned", lambda t: self._is_pinned(t.data_ptr(), 1))
        monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", self._raw_stream, False)
        library = SimpleNamespace(
            cuThreadExchangeStreamCaptureMode=self._exchange_mode,
            cuPointerGetAttribute=self._pointer_attribute,
        )
        monkeypatch.setattr(driver, "_library", lambda: library)
        monkeypatch.setattr(driver, "_get_last_error", lambda: self.take_last_error)
