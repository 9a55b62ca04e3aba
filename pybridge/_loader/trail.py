"""Java's record of an epoch's batches, which shows whether data comes in the same order again."""

import time
from typing import Any

from .._errors import OrderError
from .._jvm import runtime
from .feed import Feed

#: Set as ``state["order"]``, it turns the check off.
ANY_ORDER = "any"

_COUNTING_SECONDS = 2.0

#: Ends the orders of releases that read a decimal of scale 0 as ``int64``.
_REVISION = ".1"


class Trail:
    """An *order* is ``"rank:hash.1"``, for all the batches that this rank had before some place.

    Only an epoch whose resume would replay those batches has the hash. A source that opens a
    ``ParquetSource`` adds ``"+files"``, unless it is ``described``, as by ``sources.parquet``.
    """

    def __init__(self, hand_off: Any, rank: int, described: bool) -> None:
        self._java = hand_off.trail()
        self._rank = rank
        self._described = described

    def order(self, batches: int) -> str | None:
        """The order up to the place after this many batches of this run."""
        if runtime.unavailable:
            return None
        found, files = self._java.fingerprint(batches), self._files()
        order = (f"{found}{_REVISION}" if found else "") + (f"+{files}" if files else "")
        return f"{self._rank}:{order}" if order else None

    def opening(self) -> str | None:
        """A hash of the first examples, where every rank reads the whole stream."""
        found = self._java.opening()
        return None if found is None else str(found)

    def check(self, saved: str | None, position: int) -> None:
        """Called when a replay has ended. Only the rank that saved an order can check it."""
        rank, _, rest = (saved or "").partition(":")
        batches, _, files = rest.partition("+")
        if rank != str(self._rank):
            return
        if files and self._files() not in (None, files):
            raise OrderError(
                "The Parquet files are not those that the state was saved with: one is new, gone "
                "or changed, so samples would be repeated and lost. Restore them. If the rows and "
                f"their order are the same, set state['order'] = {ANY_ORDER!r} before loading it."
            )
        found = self._java.fingerprint(0)
        if not (batches and found) or batches.removesuffix(_REVISION) == str(found):
            return
        reading = runtime.java_class("org.pybridge.internal.dataset.Reading")
        if not batches.endswith(_REVISION) and reading.isRevised():
            return  # That release's batches had other values, so its hash says nothing.
        raise OrderError(
            f"The first {position} batches are not the ones that came before the state was saved: "
            "the source gives another order or other values, so samples would be repeated and "
            "lost. Keep the data as it was, give a query an ORDER BY, and seed any random numbers. "
            f"To go on anyway, set state['order'] = {ANY_ORDER!r} before loading it."
        )

    def _files(self) -> str | None:
        found = None if self._described else self._java.files()
        return None if found is None else str(found)

    def count_rest(self, feed: Feed, received: int) -> str | None:
        """Reads on for a short while, to say how many rows are dropped after those received.

        It is None for a source's own batches: making more of them may have effects.
        """
        rows = int(self._java.rowsAfter(received))
        if rows < 0:
            return None
        deadline, ended = time.monotonic() + _COUNTING_SECONDS, False
        while not ended and time.monotonic() < deadline and not runtime.unavailable:
            more, ended = feed.discard(0.05)
            rows += more
        return f"{'' if ended else 'at least '}{rows} row{'' if rows == 1 else 's'}"
