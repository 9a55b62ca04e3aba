"""Python's end of one epoch in Java."""

import enum
from array import array
from typing import Any, Protocol

from torch import is_inference_mode_enabled

from . import _failure
from ._batch import Batch
from ._errors import BridgeError
from ._layout import layout_of
from ._lease import Part, wrap

# The statuses of Java's HandOff.
_TAKEN = (1, 2)
_NEW_LAYOUT_WAITS = 3


class Head(enum.IntEnum):
    """What comes next; Java's ``Epoch.Head``."""

    PENDING = 0
    READY = 1
    END = 2
    FAILED = 3
    CANCELLED = 4


_HEADS: tuple[Head, ...] = tuple(Head)


class Batches(Protocol):
    """Batches in order. One thread at a time uses it."""

    #: Where ``take`` leaves a batch. It stays until the caller clears it, so no interrupt loses it.
    batch: Batch | None

    def take(self) -> bool:
        """Sets ``batch``, if one is ready."""

    def peek(self) -> Head:
        """Looks beyond ``batch``, without waiting or asking Java to make anything."""

    def wait(self, seconds: float) -> Head:
        """Waits at most this long for anything but ``PENDING``."""


def _spoiled() -> bool:
    raise BridgeError(
        "A batch was lost when its hand-off was interrupted twice. Go on from the same place with "
        "loader.load_state_dict(loader.state_dict()) and a new iterator."
    )


class Feed:
    """The batches of a ``HandOff``, at one call into Java each."""

    def __init__(self, hand_off: Any) -> None:
        self.batch: Batch | None = None
        self._java = hand_off
        self._take = hand_off.take
        self._parts: list[Part] = []
        self._use_layout("[]")

    def take(self) -> bool:
        if self.batch is not None:
            return True
        wrapped = Batch()
        try:
            if self._take() and not is_inference_mode_enabled():
                wrap(wrapped, self._parts, self._words)
                self.batch = wrapped if self._layout.plain else self._layout.assemble(wrapped)
                self._words[0] = 0
                return True
            if self._words[0] == _NEW_LAYOUT_WAITS:
                self._use_layout(str(self._java.offeredLayout()))
                self._take()
            return self._finish(wrapped)
        except BaseException:
            if self._take is _spoiled:
                raise
            # A signal handler raised. Java has let go of the batch, so it must be finished.
            take, self._take = self._take, _spoiled
            self._finish(wrapped)
            self._take = take
            raise

    def peek(self) -> Head:
        return _HEADS[int(self._java.peek())]

    def wait(self, seconds: float) -> Head:
        if self.batch is not None:
            return Head.READY
        return _HEADS[int(self._java.waitUpTo(int(seconds * 1e9)))]

    def starvation(self) -> str | None:
        """Why the next batch cannot fit beside what Python holds, if so."""
        message = self._java.starvation()
        return None if message is None else str(message)

    def failure(self) -> BridgeError:
        return _failure.to_error(self._java.failure())

    def is_replaying(self) -> bool:
        return bool(self._java.isReplaying())

    def cancel(self) -> None:
        """Any thread may call it."""
        self._java.cancel()

    def _finish(self, wrapped: Batch) -> bool:
        if self._words[0] in _TAKEN:
            self._parts = self._layout.parts(self._words)
            if self.batch is None:
                self.batch = self._layout.complete(wrapped, self._parts, self._words)
            self._words[0] = 0
        return self.batch is not None

    def _use_layout(self, description: str) -> None:
        layout = layout_of(description)
        words = array("q", bytes(8 * layout.word_count))
        address, use_buffer = words.buffer_info()[0], self._java.useBuffer
        # No call comes between these two lines, so no signal handler can part them.
        self._layout, self._words = layout, words
        use_buffer(address)
