"""An open source: Java's ``Engine``, and the device that its batches go to."""

import time
from collections.abc import Callable
from typing import Any

from .. import _machine
from .._data.stream import Batches
from .._device.backends import Moved
from .._device.cuda import Cuda
from .._distributed.ranks import Ranks
from .._errors import BridgeError, BridgeTimeoutError, ClosedError, warn
from .._interop import leases
from .._interop.failures import to_error, translated
from .._jvm import runtime, signals
from .._jvm.launch_options import joined_ranks
from . import full_heap
from .feed import Feed
from .launch import Launch
from .position import Place
from .settings import Settings
from .stats import LoaderStats

#: Waits for a worker are cut into slices this long, between which signal handlers run.
SLICE_SECONDS = 0.05

_CLOSE_SECONDS = 2.0
_HURRIED_SECONDS = 0.5


def close_after(exception: BaseException | None, close: Callable[[bool], None]) -> None:
    """``close`` is told whether to hurry. Its failure does not hide the earlier exception."""
    try:
        close(isinstance(exception, KeyboardInterrupt))
    except BridgeError as error:
        if exception is None:
            raise
        warn(f"Closing the source failed too: {error}")


class Engine:
    """Runs a source on Java's worker threads, which end when this is closed or dropped."""

    def __init__(self, launch: Launch, settings: Settings) -> None:
        self.launch, self.name, factory = launch, launch.name, launch.factory
        self.traits = factory.traits()
        self.by_row = bool(self.traits.byRow())
        #: Whether its rows are known, and are dealt in whole batches.
        self.counted = bool(self.traits.counted()) and settings.batch_size is not None
        #: Whether a place in an epoch can go on with other ranks, workers and batch size.
        self.is_elastic = bool(self.traits.isPlanned()) and settings.batch_size is not None
        self._asked = settings.to_java(launch.label, launch.described)
        self._size: int | None = None
        self.closed = False
        device = settings.device
        self.cuda = Cuda(device) if device and device.type == "cuda" else None
        self.settings = settings
        self._last_stats = LoaderStats()
        limit = settings.memory_limit or _machine.default_memory_limit(joined_ranks())
        prefetch = -1 if settings.prefetch is None else settings.prefetch
        leases.connect()
        with translated():
            self._java = runtime.java_class("org.pybridge.internal.engine.Engine")(
                factory, settings.workers, prefetch, limit, self.cuda and self.cuda.supply()
            )
        leases.watch(self, int(self._java.lease()))

    @classmethod
    def borrowing(cls, launch: Launch, caller: str) -> "Engine":
        """One worker, for a question about a source. It leaves a live source open."""
        launch.check_rereadable(caller)
        launch.factory.keepOpen()
        return cls(launch, Settings())

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        close_after(exception, self.close)

    @property
    def rows(self) -> int | None:
        """The size of a source that is read by row, once known."""
        return self._size if self.by_row else None

    def size(self) -> int:
        """Returns a counted source's rows, once a worker has constructed it."""
        if self._size is None:
            self._size = int(self._answered("size", self._java.askSize).waitUpTo(0))
        return self._size

    def schema(self) -> dict[str, str]:
        answer = self._answered("schema", lambda: self._java.askSchema(self.launch.label))
        words = [str(word) for word in answer.columns()]
        return dict(zip(words[::2], words[1::2], strict=True))

    def _answered(self, what: str, ask: Callable[[], Any]) -> Any:
        """Asks a worker, and returns Java's ``Inquiry`` once it has the answer."""
        deadline = time.monotonic() + self.settings.patience
        request = None
        while True:
            runtime.check_available()
            if self.closed:
                raise ClosedError(f"The loader was closed before its source gave a {what}.")
            with translated():
                if request is None:
                    full_heap.reserve()
                    request = ask()
                if request.waitUpTo(int(SLICE_SECONDS * 1000)) >= 0:
                    return request
            if (failure := request.failure()) is not None:
                raise to_error(failure)
            if time.monotonic() > deadline:
                raise BridgeTimeoutError(
                    f"{self.name} gave no {what} within timeout={self.settings.timeout} s. Try "
                    "again, or raise timeout."
                )

    def plan(self, ranks: Ranks, start: Place, exact: bool = True) -> Any:
        """Returns Java's ``Plan``, which alone knows what a position counts."""
        runtime.check_available()
        rows = self.size() if self.counted else -1
        place = start.epoch, start.own_position(ranks.rank), start.order, start.leg, exact
        shard = ranks.rank, ranks.size, self.settings.workers
        plans = runtime.java_class("org.pybridge.internal.dataset.Plan")
        with translated():
            return plans(self._asked, self.traits, rows, *shard, plans.Start(*place))

    def begin(self, plan: Any, iterator: object) -> tuple[Feed, Batches]:
        """Starts an epoch, which ends if its iterator is dropped. The batches are on the device."""
        signals.restore_jvm_handlers()
        with translated():
            hand_offs = runtime.java_class("org.pybridge.internal.python.HandOff")
            hand_off = hand_offs.begin(self._java, plan)
        leases.watch(iterator, int(hand_off.lease()))
        feed = Feed(hand_off)
        if self.cuda:
            return feed, self.cuda.batches(feed)
        return feed, Moved(feed, self.settings.device) if self.settings.device else feed

    def stats(self) -> LoaderStats:
        if not runtime.unavailable:
            batches, size, waited, idle = map(int, self._java.stats())
            self._last_stats = LoaderStats(batches, size, waited / 1e9, idle / 1e9)
        return self._last_stats

    def close(self, hurried: bool = False) -> None:
        """Stops the workers. After Ctrl-C it is ``hurried``, and waits less for a busy one."""
        self.closed = True
        if runtime.unavailable:
            return
        if self.cuda:
            try:
                self.cuda.drain()
            except BaseException:
                self._java.close(0)  # After Ctrl-C the workers must still stop.
                raise
        patience = _HURRIED_SECONDS if hurried else _CLOSE_SECONDS
        deadline = time.monotonic() + patience
        while not runtime.unavailable and not self._java.close(int(SLICE_SECONDS * 1000)):
            if time.monotonic() > deadline:
                warn(
                    f"A worker of {self.name or 'this loader'} is still busy {patience:g} "
                    "s after it was interrupted. It will close its source when its call returns."
                )
                break
        if not runtime.unavailable and (failure := self._java.takeCloseFailure()) is not None:
            raise to_error(failure)
