"""Copies that run one batch ahead, and the host memory that must outlive them."""

import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import jpype
import torch

from .._data.batch import Batch
from .._data.stream import Batches, Head
from .._jvm import runtime
from .backends import Backend, Event


class Device:
    """A loader's host memory and its unfinished copies. Both outlive any one epoch."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._running: deque[tuple[Batch, Event]] = deque()
        # A loader that is dropped unclosed must also wait, or a copy would read freed memory.
        weakref.finalize(self, _retire, self._running, wait=True).atexit = False

    def supply(self) -> Any:
        """Returns a Java ``Supply``, through which Java's pool allocates from the backend."""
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

        return runtime.java_class("org.pybridge.internal.python.PythonSupply")(
            jpype.JProxy("java.util.function.LongUnaryOperator", {"applyAsLong": allocate}),
            jpype.JProxy("java.util.function.LongConsumer", {"accept": free}),
        )

    def start_copy(self, host: Batch) -> tuple[Batch, Event]:
        with torch.inference_mode(False):
            batch, event = self.backend.copy(host)
        self._running.append((host, event))
        return batch, event

    def retire(self, wait: bool) -> None:
        """Releases the host batches whose copies are done. With ``wait``, waits for them all."""
        _retire(self._running, wait)


def _retire(running: deque[tuple[Batch, Event]], wait: bool) -> None:
    if runtime.unavailable:
        return
    for entry in tuple(running):
        if wait:
            entry[1].synchronize()
        elif not entry[1].query():
            break
        # close() on another thread may be retiring the same entries.
        with suppress(IndexError):
            if running[0] is entry:
                running.popleft()


class Transfer:
    """``Batches`` on the device. The next one's copy starts early, if Java has it ready."""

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
