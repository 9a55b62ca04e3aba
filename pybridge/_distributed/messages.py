"""The two collectives that ranks exchange: numbers from each to all, and batches between some."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import torch
import torch.distributed

from .. import _torch
from .._data.batch import Batch
from . import packing


class Message:
    """One collective. Every rank starts the same ones, in the same order."""

    def __init__(self) -> None:
        #: Torch's ``Work``, once it has started.
        self.works: list[Any] = []

    def start(self, group: Any) -> None:
        """Starts it once, however often it is called."""
        if not self.works:
            # No Python code, and so no signal handler, runs between the start and its record.
            self.works.extend(starmap(self._starter(group), [()]))

    def is_done(self) -> bool:
        return bool(self.works) and bool(self.works[0].is_completed())

    def _starter(self, group: Any) -> Callable[[], Any]:
        raise NotImplementedError


class Numbers(Message):
    """Numbers that each rank sends to all. An all-gather takes half an all-reduce's round trips."""

    def __init__(self, width: int, ranks: int) -> None:
        super().__init__()
        self.own = array("q", bytes(8 * width))
        self._all = self.own * ranks
        output, own = (torch.frombuffer(one, dtype=torch.int64) for one in (self._all, self.own))
        self._tensors = output, own
        self._call: Callable[[], Any] | None = None

    def fill(self, numbers: Sequence[int]) -> None:
        """Makes it a new message. It must be unused or done."""
        self.own[:], self.works = array("q", numbers), []

    def starts_alike(self, count: int) -> bool:
        """Whether it is done, and all ranks have sent this one's first so many numbers."""
        if not self.is_done():
            return False
        everyone, own, width = self._all, self.own, len(self.own)
        for index in range(count):
            if everyone[index::width].count(own[index]) * width != len(everyone):
                return False
        return True

    def column(self, index: int) -> Sequence[int]:
        """Every rank's value of one of the numbers, once it is done."""
        return self._all[index :: len(self.own)]

    def _starter(self, group: Any) -> Callable[[], Any]:
        self._call = self._call or _torch.all_gather_call(group, *self._tensors)
        return self._call


class Delivery(Message):
    """Packed batches on their routes. Unlike gloo's ``send``, an all-to-all can be polled."""

    def __init__(
        self, rank: int, routes: list[tuple[int, int]], sizes: Sequence[int], spare: list[bytes]
    ) -> None:
        """``sizes`` has the length of each rank's longest batch, to which it pads the others."""
        super().__init__()
        self._coming = [sizes[one] * ((one, rank) in routes) for one in range(len(sizes))]
        self._going = [sizes[rank] * ((rank, one) in routes) for one in range(len(sizes))]
        going = np.zeros((len(spare), sizes[rank]), np.uint8)
        for row, packed in zip(going, spare, strict=True):
            row[: len(packed)] = np.frombuffer(packed, np.uint8)
        with torch.inference_mode(False):
            self._output = torch.from_numpy(np.empty(sum(self._coming), np.uint8))
            self._input = torch.from_numpy(going.reshape(-1))

    def received(self) -> Batch | None:
        return packing.unpack(self._output.numpy()) if any(self._coming) else None

    def release(self) -> None:
        """Frees the bytes, once it is done. The channel keeps the message for long after."""
        for tensor in self._output, self._input:
            tensor.set_()  # type: ignore[call-overload]

    def _starter(self, group: Any) -> Callable[[], Any]:
        dist: Any = torch.distributed
        buffers = self._output, self._input, self._coming, self._going
        return partial(group.alltoall_base, *buffers, dist.AllToAllOptions())
