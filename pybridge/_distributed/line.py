"""One epoch's use of a channel: it waits for messages, and finds out why one never comes."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from .._errors import BridgeTimeoutError, ShardingError
from . import channels
from .messages import Message

_STORE_CHECK_SECONDS = 0.5
_ALONE, _TOGETHER = b"alone", b"together"
PEEK_ADVICE = (
    "Every rank must take the same batches from a loader. To look at one on a single rank, use "
    "loader.peek(); for ranks that run apart, pass even=False."
)


class Line:
    def __init__(self, channel: channels.Channel, epoch: int, quiet: Callable[[], str]) -> None:
        """``quiet`` names this rank's quiet splits, for a timeout."""
        self._channel, self._epoch, self._quiet = channel, epoch, quiet
        #: The same on every rank, and for no other epoch of any loader.
        self.name = f"pass/{next(channel.passes)}"
        #: Whether the other ranks know that this one will send no more.
        self.is_over = False
        self._process = os.getpid()
        with suppress(RuntimeError):  # The store's host has gone, which the first message shows.
            channel.store.add(f"{self.name}/begun", 1)

    def goes_alone(self) -> bool:
        """Whether this rank may take its first step without the others, who then learn of it.

        One that has begun the epoch is sure to answer, however long it needs for its first batch.
        """
        with suppress(RuntimeError):
            return not self.is_begun_by_all() and self._start(_ALONE) == _ALONE
        return False

    def is_begun_by_all(self) -> bool:
        with suppress(RuntimeError):
            return bool(self._channel.store.add(f"{self.name}/begun", 0) >= self._channel.size)
        return True

    def stays_together(self) -> bool:
        """Keeps every rank from going on alone from now on. False if one already has."""
        with suppress(RuntimeError):
            return self._start(_TOGETHER) == _TOGETHER
        return True

    def _start(self, way: bytes) -> bytes:
        """How the ranks take the first step. The first to propose a way decides for all."""
        return bytes(self._channel.store.compare_set(f"{self.name}/start", "", way.decode()))

    def leave(self, sent: int) -> None:
        """Tells any rank that waits for more than so many messages that they will not come."""
        # A forked child shares the store's connection, and must not speak for its parent.
        if not self.is_over and self._process == os.getpid():
            self.is_over = True
            with suppress(RuntimeError):  # The store's host has gone, which the others notice too.
                self._channel.store.set(f"{self.name}/left/{sent}", "")

    def arrives(
        self, message: Message, number: int, step: int, deadline: float, patience: float | None
    ) -> bool:
        """False once ``patience`` runs out. It polls, since a blocking wait would ignore Ctrl-C.

        ``number`` counts the epoch's earlier messages.
        """
        channel = self._channel
        began = checked = time.monotonic()
        try:
            while not message.is_done():
                now = time.monotonic()
                if not message.works:  # It is queued, or Ctrl-C came before it could start.
                    channel.check_connected()
                    channel.send(message)
                if now - checked > _STORE_CHECK_SECONDS:
                    checked = now
                    if channel.store.check([f"{self.name}/left/{number}"]):
                        raise ShardingError(
                            f"Another rank left epoch {self._epoch} before batch {step}. "
                            + PEEK_ADVICE
                        )
                if patience is not None and now - began > patience:
                    return False
                if now > deadline or now - began > channel.timeout.total_seconds():
                    raise BridgeTimeoutError(
                        f"Another rank has not reached batch {step} of epoch {self._epoch} after "
                        f"{now - began:.1f} s. {self._quiet()}{PEEK_ADVICE}"
                    )
                time.sleep(min((now - began) / 8, 0.005))
            message.works[0].wait()
        except RuntimeError as error:
            raise ShardingError(
                f"Another rank has died or exited before batch {step} of epoch {self._epoch}: see "
                "its log. If it has not, the ranks cannot reach each other: "
                + channels.NETWORK_REMEDY
            ) from error
        return True
