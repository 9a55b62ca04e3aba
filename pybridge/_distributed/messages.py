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

    def __init__(self, numbers: Sequence[int], ranks: int) -> None:
        self.works = []
        self.own = array("q", numbers)
        self._all = self.own * ranks
        self._output = torch.frombuffer(self._all, dtype=torch.int64)
        self._input = torch.frombuffer(self.own, dtype=torch.int64)

    def column(self, index: int) -> Sequence[int]:
        """Every rank's value of one of the numbers, once it is done."""
        return self._all[index :: len(self.own)]

    def _starter(self, group: Any) -> Callable[[], Any]:
        return _torch.all_gather_call(group, self._output, self._input)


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
        self._output.set_()
        self._input.set_()

    def _starter(self, group: Any) -> Callable[[], Any]:
        dist: Any = torch.distributed
        buffers = self._output, self._input, self._coming, self._going
        return partial(group.alltoall_base, *buffers, dist.AllToAllOptions())
