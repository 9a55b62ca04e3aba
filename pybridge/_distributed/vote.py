"""The vote: how ranks agree, at each step, that every one of them has a batch.

When a rank hands out a batch, it sends the others the ``Head`` of its next one, without waiting.
The answers are then usually there by the next step. If some rank's head was still ``PENDING``, all
wait for their own batch and send again: the second round. Each message carries the epoch and the
step, which exposes a rank that is out of step.
"""

import os
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from .._data.stream import Head
from .._errors import BridgeTimeoutError, ShardingError
from . import channels

_STORE_CHECK_SECONDS = 0.5
_PEEK_ADVICE = (
    "Every rank must take the same batches from a loader. To look at one on a single rank, use "
    "loader.peek(); for ranks that run apart, pass even=False."
)


class Vote:
    """One epoch's votes. Dropping it tells the other ranks that this one has left the epoch."""

    def __init__(self, epoch: int, first_step: int) -> None:
        self._over = True  # If the next line raises, __del__ must find nothing to do.
        self._channel = channels.required()
        self._pass = next(self._channel.passes)
        self._epoch = epoch
        self._step = self._first_step = first_step
        self._sent = 0
        #: Unread messages, oldest first, each with its number in this epoch and its step.
        self._unread: deque[tuple[int, int, channels.Message]] = deque()
        #: The head that this rank sent in the first round for the current step.
        self.own_head = Head.PENDING
        self._over = False
        self._process = os.getpid()
        self._verdict: bool | None = None

    def __del__(self) -> None:
        self.leave()

    @property
    def is_decided(self) -> bool:
        """Whether the current step is decided, and ``advance`` has not been called since."""
        return self._verdict is not None

    def all_have_batch(self, head: Head, deadline: float) -> bool:
        """Waits for the current step's verdict. After a ``TimeoutError`` it may be called again."""
        while self._verdict is None:
            if not self._unread:
                self._send(head, second_round=True)
            number, step, message = self._unread[0]
            # At the first step the others may never come, as when only this rank peeks.
            first = self._step == self._first_step and head == Head.READY
            patience = channels.GRACE_SECONDS if first else None
            if not self._arrives(number, message, deadline, patience):
                self._verdict = True
                break
            self._unread.popleft()
            self._verdict = self._read(step, message.columns())
        return self._verdict

    def advance(self, following: Head) -> None:
        """Moves to the next step, and sends its first round."""
        self._step += 1
        self._verdict, self.own_head = None, following
        self._send(following, second_round=False)

    def report_failure(self) -> None:
        """Tells the other ranks that this one's source has failed, so that they raise too."""
        with suppress(ShardingError, TimeoutError):
            self.all_have_batch(Head.FAILED, time.monotonic() + channels.GRACE_SECONDS)

    def leave(self) -> None:
        # A forked child shares the store's connection, and must not speak for its parent.
        if not self._over and self._process == os.getpid():
            self._over = True
            with suppress(RuntimeError):  # The store's host has gone, which the others notice too.
                self._channel.store.set(f"left/{self._pass}/{self._sent}", "")

    def _send(self, head: Head, second_round: bool) -> None:
        message = self._channel.send([self._epoch, self._step, second_round, head])
        self._unread.append((self._sent, self._step, message))
        self._sent += 1

    def _read(self, step: int, columns: list[Sequence[int]]) -> bool | None:
        """Whether all ranks have a batch; None if that takes another message."""
        epochs, steps, rounds, heads = map(set, columns)
        if len(epochs) > 1 or len(steps) > 1 or len(rounds) > 1:
            raise ShardingError(
                f"The ranks are out of step: they are in epochs {sorted(epochs)}, at batches "
                f"{sorted(steps)}. {_PEEK_ADVICE}"
            )
        ended, unknown = Head.END in heads, heads != {Head.READY}
        # Only a second round's FAILED counts: by then the failed rank has reached that step too.
        if Head.FAILED in heads and rounds == {True}:
            self._over = True
            raise ShardingError(f"The source failed on another rank at batch {step}: see its log.")
        if step < self._step and ended:
            raise ShardingError(
                "Another rank came late and has no batch in this epoch, after this rank had begun "
                "it. Give every rank some data, or pass even=False."
            )
        if ended:
            self._over = True
            return False
        return None if unknown or step < self._step else True

    def _arrives(
        self, number: int, message: channels.Message, deadline: float, patience: float | None
    ) -> bool:
        """False once ``patience`` runs out. It polls, since a blocking wait would ignore Ctrl-C."""
        began = checked = time.monotonic()
        try:
            while message.work is None or not message.work.is_completed():
                now = time.monotonic()
                self._channel.check_connected()
                if now - checked > _STORE_CHECK_SECONDS:
                    checked = now
                    self._check_nobody_left(number)
                if patience is not None and now - began > patience:
                    return False
                if now > deadline or now - began > self._channel.timeout.total_seconds():
                    raise BridgeTimeoutError(
                        f"Another rank has not reached batch {self._step} of epoch "
                        f"{self._epoch} after {now - began:.1f} s. {_PEEK_ADVICE}"
                    )
                time.sleep(min((now - began) / 8, 0.005))
            message.work.wait()
        except RuntimeError as error:
            raise ShardingError(
                f"Another rank has died or exited before batch {self._step} of epoch "
                f"{self._epoch}: see its log. If it has not, the ranks cannot reach each "
                f"other: {channels.NETWORK_REMEDY}"
            ) from error
        return True

    def _check_nobody_left(self, number: int) -> None:
        if self._channel.store.check([f"left/{self._pass}/{number}"]):
            raise ShardingError(
                f"Another rank left epoch {self._epoch} before batch {self._step}. " + _PEEK_ADVICE
            )
