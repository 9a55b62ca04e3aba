"""Python's end of the hand-off: it takes one epoch's batches from Java's ``HandOff``."""

from array import array
from typing import Any

from torch import is_inference_mode_enabled

from .._data.batch import Batch
from .._data.stream import Head
from .._errors import BridgeError
from .._interop.layout import layout_of
from .._interop.leases import Part, wrap

# Statuses that HandOff.take writes into word 0. Python resets it to 0 once it has the batch.
_NEW_SHAPES = 2
_TAKEN = (1, _NEW_SHAPES)
_NEW_LAYOUT_WAITS = 3
_MOST_NAMED = 20


_HEADS: tuple[Head, ...] = tuple(Head)


def _spoiled() -> bool:
    """Stands in for ``HandOff.take`` during the recovery from an interrupt, and if that fails."""
    raise BridgeError(
        "A batch was lost when its hand-off was interrupted twice. Go on from the same place with "
        "loader.load_state_dict(loader.state_dict()) and a new iterator."
    )


class Feed:
    """The ``Batches`` of a ``HandOff``, at one call into Java each.

    That call writes the batch's lease slots, addresses and sizes into ``_words``, an array that
    both sides share. It returns true if the names, types and shapes are those of the last batch.
    """

    def __init__(self, hand_off: Any) -> None:
        self.batch: Batch | None = None
        self.java = hand_off
        self._take = hand_off.take
        self._outlook = hand_off.outlook
        self._parts: list[Part] = []
        self._use_layout("[]")

    def take(self) -> bool:
        if self.batch is not None:
            return True
        wrapped = Batch()
        try:
            taken, words, layout = self._take(), self._words, self._layout
            if not taken and words[0] == _NEW_SHAPES:
                self._parts, taken = layout.parts(words), True
            if taken and not is_inference_mode_enabled():
                wrap(wrapped, self._parts, words)
                self.batch = wrapped if layout.plain else layout.assemble(wrapped, words)
                words[0] = 0
                return True
            offered = self.java.offeredLayout() if words[0] == _NEW_LAYOUT_WAITS else None
            if offered is not None:
                self._use_layout(str(offered))
                self._take()
            return self._finish(wrapped)
        except BaseException:
            if self._take is _spoiled:
                raise
            # A signal handler raised. Java may have given up the batch, so finish wrapping it.
            take, self._take = self._take, _spoiled
            self._finish(wrapped)
            self._take = take
            raise

    def adopt(self) -> None:
        pass

    def peek(self) -> Head:
        return _HEADS[int(self.java.peek())]

    def wait(self, seconds: float) -> Head:
        if self.batch is not None:
            return Head.READY
        return _HEADS[int(self.java.waitUpTo(int(seconds * 1e9)))]

    def digest(self, batches: int) -> int:
        """Of the replayed batches and so many since, of which the last may be the head."""
        return int(self.java.digest(batches))

    def outlook(self, batches: int) -> tuple[Head, int]:
        """What follows so many batches, and the ``digest`` that includes it. It never waits."""
        both = int(self._outlook(batches))
        return _HEADS[both & 7], both & ~7

    def quiet_splits(self) -> str:
        """A sentence that names them, or nothing."""
        quiet = [repr(str(name)) for name in self.java.trail().plan.quietSplits()]
        more = f" and {len(quiet) - _MOST_NAMED} more" * (len(quiet) > _MOST_NAMED)
        named = ", ".join(quiet[:_MOST_NAMED])
        return named and f"These splits have no new rows: {named}{more}. "

    def activity(self) -> str:
        """Says why no batch has come."""
        quiet = self.quiet_splits()
        return f"{quiet}Wait for them" if quiet else "The source is still at work"

    def _finish(self, wrapped: Batch) -> bool:
        """The general path, for a new layout, inference mode, and a batch that is half wrapped."""
        if self._words[0] in _TAKEN:
            self._parts = self._layout.parts(self._words)
            if self.batch is None:
                self.batch = self._layout.complete(wrapped, self._parts, self._words)
            self._words[0] = 0
        return self.batch is not None

    def _use_layout(self, description: str) -> None:
        layout = layout_of(description)
        words = array("q", bytes(8 * layout.word_count))
        address, use_buffer = words.buffer_info()[0], self.java.useBuffer
        # No call comes between these two lines, so no signal handler can run between them.
        self._layout, self._words = layout, words
        use_buffer(address)
