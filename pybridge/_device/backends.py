"""Batches on their way to a device."""

import weakref
from collections import deque
from contextlib import suppress
from typing import Any, Protocol

import jpype
import torch
from torch.utils import _pytree

from . import _jvm
from ._batch import Batch
from ._errors import BridgeValueError
from ._feed import Batches, Head


class Event(Protocol):
    def query(self) -> bool: ...

    def synchronize(self) -> None: ...


class Backend(Protocol):
    """The calls that differ by device."""

    def allocate(self, size: int) -> torch.Tensor:
        """Host memory for Java to fill. A worker's thread calls it, when the pool grows."""

    def copy(self, host: Batch) -> tuple[Batch, Event]:
        """Starts a copy. ``host`` is read until the event."""

    def hand_over(self, batch: Batch, event: Event) -> None:
        """Makes the copy safe to use on the caller's stream."""


class Cuda:
    def __init__(self, device: torch.device) -> None:
        index = torch.cuda.current_device() if device.index is None else device.index
        self._device = torch.device("cuda", index)
        self._stream: Any = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]

    def allocate(self, size: int) -> torch.Tensor:
        # Otherwise a worker's thread would make a context on GPU 0.
        with torch.cuda.device(self._device):
            return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)

    def copy(self, host: Batch) -> tuple[Batch, Event]:
        with torch.cuda.stream(self._stream):
            batch = _pytree.tree_map_only(
                torch.Tensor, lambda tensor: tensor.to(self._device, non_blocking=True), host
            )
            return batch, self._stream.record_event()

    def hand_over(self, batch: Batch, event: Any) -> None:
        stream = torch.cuda.current_stream(self._device)
        stream.wait_event(event)
        for leaf in _pytree.tree_leaves(batch):
            if isinstance(leaf, torch.Tensor):
                # Keeps the side stream from reusing the memory under the caller's kernels.
                leaf.record_stream(stream)


class Blocking:
    """Any other device: an ordinary copy, done when it returns. It is its own event."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def allocate(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device="cpu")

    def copy(self, host: Batch) -> tuple[Batch, Event]:
        return host.to(self._device), self

    def hand_over(self, batch: Batch, event: Event) -> None:
        pass

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass


def parse(device: torch.device | str | int | None) -> torch.device | None:
    """Returns a device that is there, or None for the CPU. It makes no CUDA context."""
    if device is None:
        return None
    try:
        found = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise BridgeValueError(
            f"device={device!r} names no device. Pass 'cpu', 'cuda' or 'cuda:1'."
        ) from error
    if found.type not in ("cpu", "meta"):
        module = getattr(torch, found.type, None)
        count = module.device_count() if module and hasattr(module, "device_count") else 0
        if (found.index or 0) >= count:
            raise BridgeValueError(
                f"device={str(found)!r} is not available: torch {torch.__version__} finds {count} "
                f"{found.type.upper()} device(s). Leave device out to stay on the CPU, or check "
                "the driver, the build of torch and which devices are visible."
            )
    return None if found.type == "cpu" else found


def backend_for(device: torch.device) -> Backend:
    return Cuda(device) if device.type == "cuda" else Blocking(device)


class Device:
    """A loader's host memory and its copies under way, which outlive any one epoch."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._running: deque[tuple[Batch, Event]] = deque()
        # A dropped loader must not free memory under a copy either.
        weakref.finalize(self, _retire, self._running, wait=True).atexit = False

    def supply(self) -> Any:
        """Returns a Java ``Supply`` of torch's memory."""
        backend, blocks = self.backend, {}

        def allocate(size: int) -> int:
            try:
                block = backend.allocate(int(size))
            except RuntimeError:
                return 0
            blocks[block.data_ptr()] = block
            return block.data_ptr()

        def free(address: int) -> None:
            del blocks[int(address)]

        return _jvm.java_class("org.pybridge.internal.PythonSupply")(
            jpype.JProxy("java.util.function.LongUnaryOperator", {"applyAsLong": allocate}),
            jpype.JProxy("java.util.function.LongConsumer", {"accept": free}),
        )

    def start_copy(self, host: Batch) -> tuple[Batch, Event]:
        with torch.inference_mode(False):
            batch, event = self.backend.copy(host)
        self._running.append((host, event))
        return batch, event

    def retire(self, wait: bool) -> None:
        """Gives Java back the memory of the copies that are done, or of all."""
        _retire(self._running, wait)


def _retire(running: deque[tuple[Batch, Event]], wait: bool) -> None:
    if _jvm.unavailable:
        return
    for entry in tuple(running):
        if wait:
            entry[1].synchronize()
        elif not entry[1].query():
            break
        # close() on another thread may be here too.
        with suppress(IndexError):
            if running[0] is entry:
                running.popleft()


class Transfer:
    """Batches on the device, with the next one's copy started if Java has it ready."""

    def __init__(self, host: Batches, device: Device) -> None:
        self.batch: Batch | None = None
        self._host = host
        self._device = device
        self._ahead: tuple[Batch, Event] | None = None

    def take(self) -> bool:
        if self.batch is None:
            self._device.retire(wait=False)
            if self._ahead is None:
                self._start_next()
            if self._ahead is None:
                return False
            self._device.backend.hand_over(*self._ahead)
            self.batch, self._ahead = self._ahead[0], None
            if self._host.peek() == Head.READY:
                self._start_next()
        return True

    def peek(self) -> Head:
        return Head.READY if self._ahead else self._host.peek()

    def wait(self, seconds: float) -> Head:
        if self.batch is not None or self.peek() == Head.READY:
            return Head.READY
        # Java may be waiting for the memory that the copies read.
        self._device.retire(wait=True)
        return self._host.wait(seconds)

    def _start_next(self) -> None:
        if self._host.take() and self._host.batch is not None:
            self._ahead, self._host.batch = self._device.start_copy(self._host.batch), None
