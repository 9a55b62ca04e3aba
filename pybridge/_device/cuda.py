"""Copies to a CUDA device.

A small batch is copied on the caller's stream, where it needs no further ordering. A large one is
copied on a side stream, one batch early, so that the copy overlaps the step before it.

Either way its memory is allocated on the stream that uses it, so torch reuses it in order with that
stream's work. Nothing here may call ``record_stream``: after a GPU fault, torch aborts the process
when it frees such a tensor.
"""

import weakref
from functools import partial
from operator import methodcaller
from typing import Any

import jpype
import torch

from .. import _torch
from .._cuda.pinning import PinnedMemory
from .._data.batch import Batch, with_each_tensor
from .._data.ragged import Ragged
from .._data.stream import Batches, Head
from .._errors import BridgeError, warn
from .._interop.layout import Packed
from .._jvm import runtime
from .in_flight import InFlight
from .packs import Move, Unpacker

#: Up to this size the bus takes less time than Python needs to use a side stream.
SMALL_BYTES = 2 << 20

#: Small batches share an event until they make this many bytes. Each counts at least an eighth.
_BYTES_AN_EVENT = 256 << 10

#: How many events the caller's stream may have yet to reach when ``next()`` returns.
_MOST_AHEAD = 2

_POLL_SECONDS = 0.0002


class Cuda:
    """A loader's way to its GPU. It outlives an epoch."""

    def __init__(self, device: torch.device) -> None:
        self._index = torch.cuda.current_device() if device.index is None else device.index
        self._device = torch.device("cuda", self._index)
        self._side: Any = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]
        #: Returns the handle of the caller's stream.
        self.current_handle = partial(_torch.stream_handle_getter(), self._index)
        self._memory = PinnedMemory(self._device)
        self._warned = False
        self._unpacker = Unpacker(self._device)
        self._move: Move = methodcaller("to", self._device, non_blocking=True, copy=True)
        self._in_flight = InFlight()
        #: The handle of the stream that the last copy was queued on.
        self._handle: int | None = None
        self._unfenced_bytes = 0
        # A loader that is dropped unclosed must also wait, or a copy would read freed memory.
        weakref.finalize(self, self._in_flight.close).atexit = False

    def supply(self) -> Any:
        """The Java ``Supply`` of the loader's pool."""
        memory = self._memory
        return runtime.java_class("org.pybridge.internal.python.PythonSupply")(
            jpype.JProxy("java.util.function.LongUnaryOperator", {"applyAsLong": memory.allocate}),
            jpype.JProxy("java.util.function.LongConsumer", {"accept": memory.free}),
        )

    def batches(self, host: Batches) -> Batches:
        return _Transfer(host, self)

    def drain(self) -> None:
        """Waits for all copies, and lets go of their host memory. Any thread may call it."""
        self._in_flight.drain()
        self._unpacker = Unpacker(self._device)  # The old one has a staging buffer.

    def current_stream(self) -> Any:
        return torch.cuda.current_stream(self._device)

    def copy(self, host: Batch, size: int) -> Batch:
        """Returns a batch that is ready for use on the current stream."""
        batch = self._queue(host, self._move)
        self._unfenced_bytes += max(size, _BYTES_AN_EVENT // 8)
        if self._unfenced_bytes >= _BYTES_AN_EVENT:
            self._unfenced_bytes = 0
            self._in_flight.limit(_MOST_AHEAD)
        return batch

    def start_copy(self, host: Batch) -> tuple[Batch, Any]:
        """Returns the arguments of ``hand_over``, which must come before the next copy starts."""
        copies: list[tuple[torch.Tensor, torch.Tensor]] = []

        def reserve(source: torch.Tensor) -> torch.Tensor:
            target = torch.empty(source.shape, dtype=source.dtype, device=self._device)
            copies.append((target, source))
            return target

        batch = self._queue(host, reserve)
        device, own = torch.cuda.current_device(), self.current_stream()
        self._side.wait_stream(own)  # Earlier steps may still be using the targets' memory.
        # Not ``torch.cuda.stream``: Ctrl-C inside it leaves the caller on the side stream, in no
        # order with its own step. Leaving it also creates a context on the current device.
        try:
            with torch.cuda.device(self._index):
                torch.cuda.set_stream(self._side)
                self._follow_stream()
                try:
                    for target, source in copies:
                        target.copy_(source, non_blocking=True)
                finally:
                    # The targets too, since the epoch may end before their stream waits for them.
                    self._in_flight.unfenced.append(copies)
                torch.cuda.set_stream(own)
        except BaseException:
            with torch.cuda.device(self._index):
                torch.cuda.set_stream(own)
            if torch.cuda.current_device() != device:
                torch.cuda.set_device(device)
            raise
        self._in_flight.fence()
        return batch, own

    def hand_over(self, batch: Batch, home: Any) -> Batch:
        """Returns the side stream's last copy, ready for use on the current stream."""
        stream = self.current_stream()
        if stream == home:
            stream.wait_stream(self._side)
        else:
            batch = self.bring(batch, self._side)
        self._in_flight.limit(_MOST_AHEAD)
        self._in_flight.release_done()
        return batch

    def bring(self, batch: Batch, source: Any) -> Batch:
        """Copies a batch that is ready on the stream ``source`` into memory of the current one."""
        self.current_stream().wait_stream(source)
        return self._queue(batch, self._move)

    def release_done(self) -> bool:
        """Gives Java the memory of finished copies. Returns whether any copy is still running."""
        return self._in_flight.release_done()

    def finish_copies(self) -> None:
        if not runtime.unavailable:
            self._in_flight.limit(0)

    def warn_of_fallback(self) -> None:
        if self._memory.failure and not self._warned:
            self._warned = True
            warn(
                f"This loader cannot pin memory ({self._memory.failure}), so its batches reach the "
                "GPU more slowly. If pinned memory has run out, lower memory_limit."
            )

    def _queue(self, source: Batch, move: Move) -> Batch:
        """Moves each tensor, and keeps ``source`` until the current stream has done that."""
        if torch.is_inference_mode_enabled():
            with torch.inference_mode(False):  # Or the batch could never be trained on.
                return self._queue(source, move)
        handle = self._follow_stream()
        try:
            if isinstance(source, Packed):
                return self._unpacker.unpack(source, handle, move)
            return with_each_tensor(source, move)
        finally:
            self._in_flight.unfenced.append(source)

    def _follow_stream(self) -> int:
        """Has the next event put on the current stream, and returns that stream's handle."""
        handle = self.current_handle()
        if handle != self._handle:
            self._in_flight.fence()
            self._in_flight.stream, self._handle = self.current_stream(), handle
        return handle


class _Transfer:
    """One epoch's ``Batches``. A host batch is cleared only in the step that stores its copy."""

    def __init__(self, host: Batches, cuda: Cuda) -> None:
        self.batch: Batch | None = None
        self._host = host
        self._cuda = cuda
        #: The next batch and the stream of its memory, if its copy on the side stream has started.
        self._ahead: tuple[Batch, Any] | None = None
        #: The stream of the last call of ``take``, on which ``batch`` is ready; and its handle.
        self._stream: Any = None
        self._handle: int | None = None

    def adopt(self) -> None:
        if torch.cuda.is_current_stream_capturing():
            raise _in_capture()
        if (handle := self._cuda.current_handle()) == self._handle:
            return
        stream = self._cuda.current_stream()
        if (waiting := self.batch) is not None:
            # The thread that took it may still pick it up, and even close it, meanwhile.
            brought = self._cuda.bring(Batch(dict.items(waiting)), self._stream)
            if self.batch is waiting:
                self.batch = brought
        self._stream, self._handle = stream, handle

    def take(self) -> bool:
        self.adopt()
        if self.batch is not None:
            return True
        host, cuda = self._host, self._cuda
        if self._ahead is None:
            if not host.take() or host.batch is None:
                return False
            if (size := _size(host.batch)) <= SMALL_BYTES:
                self.batch, host.batch = cuda.copy(host.batch, size), None
                return True
            self._ahead, host.batch = cuda.start_copy(host.batch), None
        self.batch, self._ahead = cuda.hand_over(*self._ahead), None
        is_next_here = host.peek() == Head.READY and host.take()
        if is_next_here and host.batch is not None and _size(host.batch) > SMALL_BYTES:
            self._ahead, host.batch = cuda.start_copy(host.batch), None
        return True

    def peek(self) -> Head:
        return self._host.peek() if self._ahead is None and self._host.batch is None else Head.READY

    def wait(self, seconds: float) -> Head:
        if torch.cuda.is_current_stream_capturing():
            raise _in_capture()
        self._cuda.warn_of_fallback()
        head = self.peek() if self.batch is None else Head.READY
        # Java may be waiting for the memory that the copies read. To block on them instead would
        # also wait for the caller's step, while the next batch may be ready long before.
        while head == Head.PENDING and self._cuda.release_done():
            head = self._host.wait(_POLL_SECONDS)
        if head == Head.PENDING:
            head = self._host.wait(seconds)
        if head not in (Head.PENDING, Head.READY):
            self._cuda.finish_copies()
        return head


def _size(host: Batch) -> int:
    size = 0
    for value in host.values():
        if isinstance(value, torch.Tensor):
            size += value.nbytes
        elif isinstance(value, Ragged):
            size += value.values.nbytes + value.offsets.nbytes
    return size


def _in_capture() -> BridgeError:
    return BridgeError(
        "next() was called while a CUDA graph is being captured, and a replay would copy memory "
        "that Java has reused. Take the batch first, and copy_() it into the graph's input."
    )
