"""What differs by device: allocating host memory, copying, and waiting for the copy."""

from typing import Any, Protocol

import torch

from .._data.batch import Batch
from .._data.ragged import Ragged
from .._errors import BridgeValueError


class Event(Protocol):
    """Marks the end of a copy, as ``torch.cuda.Event`` does."""

    def query(self) -> bool: ...

    def synchronize(self) -> None: ...


class Backend(Protocol):
    """The calls that differ by device."""

    def allocate(self, size: int) -> torch.Tensor:
        """Host memory for Java to fill. A worker's thread calls it, when the pool grows."""

    def copy(self, host: Batch) -> tuple[Batch, Event]:
        """Starts a copy. ``host`` must stay valid until the returned event is done."""

    def hand_over(self, batch: Batch, event: Event) -> None:
        """Makes the copy safe to use on the caller's stream."""


class Cuda:
    def __init__(self, device: torch.device) -> None:
        index = torch.cuda.current_device() if device.index is None else device.index
        self._device = torch.device("cuda", index)
        self._stream: Any = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]

    def allocate(self, size: int) -> torch.Tensor:
        # Without choosing the device, a worker's thread would create a CUDA context on GPU 0.
        with torch.cuda.device(self._device):
            return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)

    def copy(self, host: Batch) -> tuple[Batch, Event]:
        with torch.cuda.stream(self._stream):
            return host.to(self._device, non_blocking=True), self._stream.record_event()

    def hand_over(self, batch: Batch, event: Any) -> None:
        stream = torch.cuda.current_stream(self._device)
        stream.wait_event(event)
        for value in batch.values():
            for part in (value.values, value.offsets) if isinstance(value, Ragged) else (value,):
                if isinstance(part, torch.Tensor):
                    # Keeps the copy stream from reusing the memory while the caller's kernels run.
                    part.record_stream(stream)


class Blocking:
    """Any other device: a blocking copy. It also serves as the event, which is always done."""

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
    """Returns a device that is available, or None for the CPU. It creates no CUDA context."""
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
