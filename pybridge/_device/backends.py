"""Choosing the device, and the way to any that is not CUDA."""

import torch

from .._data.batch import Batch
from .._data.stream import Batches, Head
from .._errors import BridgeValueError


class Moved:
    """An epoch's ``Batches`` on any device but CUDA, by an ordinary, blocking copy."""

    def __init__(self, host: Batches, device: torch.device) -> None:
        self.batch: Batch | None = None
        self._host = host
        self._device = device

    def take(self) -> bool:
        if self.batch is None and self._host.take() and self._host.batch is not None:
            with torch.inference_mode(False):
                self.batch, self._host.batch = self._host.batch.to(self._device), None
        return self.batch is not None

    def adopt(self) -> None:
        pass

    def peek(self) -> Head:
        return self._host.peek() if self._host.batch is None else Head.READY

    def wait(self, seconds: float) -> Head:
        return self._host.wait(seconds) if self.batch is None else Head.READY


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
