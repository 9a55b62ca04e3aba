"""The iterator that a ``for`` loop over a mix gets."""

import threading
from collections.abc import Callable

from .._data.batch import Batch
from .._errors import ClosedError
from .._loader.position import Progress, Reader
from .._trainers import accelerate, lightning
from .blend import Blend

_ERRORS = {
    "closed": "The mix is closed. Iterate inside its with block.",
    "replaced": (
        "This iterator's epoch is over, because the mix has since begun another or loaded a state. "
        "Go on with a new iterator. To read the data twice at once, make other loaders."
    ),
}


class MixEpoch:
    """An iterator that starts its epoch at the first ``next()``. Threads may share it.

    Its end, for whatever reason, leaves the loaders' own epochs open for the next.
    """

    def __init__(self, blend: Blend, begin: Callable[["MixEpoch"], Progress]) -> None:
        self._blend, self._begin = blend, begin
        self._lock = threading.Lock()
        #: Set by ``begin``.
        self.run: Progress | None = None
        #: Once the epoch is over: "ended", "replaced" or "closed".
        self._over: str | None = None
        self._withdraw: Callable[[], object] | None = None

    def __iter__(self) -> "MixEpoch":
        return self

    def __next__(self) -> Batch:
        blend = self._blend
        while True:
            progress = self.run or self._start()
            given = blend.given
            if not self._over and progress.received == progress.batches:
                self.finish()
            if self._over:
                raise ClosedError(_ERRORS[self._over]) if self._over in _ERRORS else StopIteration
            offer = blend.offer(given, _reads_ahead(progress.reader))
            # CPython runs signal handlers and switches threads only at a call or a loop's jump
            # back. There is neither from here to the return, so a batch is counted if and only if
            # exactly one caller gets it.
            if offer and given is blend.given and not self._over:
                member, blend.given = offer
                batch, member.waiting = member.waiting[0][0], member.waiting[1:]
                progress.received += 1
                return batch

    def is_at_last_batch(self) -> bool:
        return self.run is not None and self.run.received == self.run.batches

    def finish(self) -> None:
        """Ends the epoch as if it had given all its steps."""
        if self.run:
            self.run.finished = True
        self.end("ended")

    def end(self, why: str) -> None:
        self._over = self._over or why
        if self._withdraw:
            self._withdraw()

    def _start(self) -> Progress:
        with self._lock:
            self._withdraw = self._withdraw or accelerate.announce(self)
            return self.run or self._begin(self)


def _reads_ahead(reader: Reader | None) -> bool:
    """Whether it holds its last batch untrained, and drops that if it leaves the epoch."""
    return isinstance(reader, lightning.Fit) and reader.is_direct and reader.ahead > 0
