"""How ranks agree, at each step, that all have a batch.

As it hands out a batch, a rank says what it knows of the next one, so the answer is there when that
is wanted. Only if some rank did not know yet is there a second round. Both rounds carry the epoch
and the step, which exposes a rank that is out of step.
"""

import os
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from . import _channel
from ._errors import BridgeTimeoutError, ShardingError
from ._feed import Head
from ._position import Place

_STORE_CHECK_SECONDS = 0.5
_PEEK_ADVICE = (
    "Every rank must take the same batches from a loader. To look at one on a single rank, make "
    "another Loader with world_size=1; for ranks that run apart, pass even=False."
)


class Vote:
    """One epoch's votes. Dropping it tells the ranks that still wait."""

    def __init__(self, start: Place) -> None:
        self._over = True  # Until there is a channel on which to leave.
        self._channel = _channel.required()
        self._pass = next(self._channel.passes)
        self._start = start
        self._step = start.position
        self._sent = 0
        #: Unread messages, oldest first, each with its number in this epoch and its step.
        self._unread: deque[tuple[int, int, _channel.Message]] = deque()
        #: What this rank knew of this step's batch a step ago.
        self.own_head = Head.PENDING
        self._over = False
        self._process = os.getpid()
        self._verdict: bool | None = None

    def __del__(self) -> None:
        self.leave()

    @property
    def is_decided(self) -> bool:
        """Whether this step has its verdict, and ``advance`` is still to come."""
        return self._verdict is not None

    def all_have_batch(self, head: Head, deadline: float) -> bool:
        """Decides this step. After a ``TimeoutError`` it may be called again."""
        while self._verdict is None:
            if not self._unread:
                self._send(head, second_round=True)
            number, step, message = self._unread[0]
            first = self._step == self._start.position and head == Head.READY
            patience = _channel.GRACE_SECONDS if first else None
            if not self._arrives(number, message, deadline, patience):
                self._verdict = True
                break
            self._unread.popleft()
            self._verdict = self._read(step, message.columns())
        return self._verdict

    def advance(self, following: Head) -> None:
        """Moves to the next step, and sends what is known of its batch."""
        self._step += 1
        self._verdict, self.own_head = None, following
        self._send(following, second_round=False)

    def report_failure(self) -> None:
        with suppress(ShardingError, TimeoutError):
            self.all_have_batch(Head.FAILED, time.monotonic() + _channel.GRACE_SECONDS)

    def leave(self) -> None:
        # A forked child shares the store's connection, and must not speak for its parent.
        if not self._over and self._process == os.getpid():
            self._over = True
            with suppress(RuntimeError):  # The store's host has gone, which the others notice too.
                self._channel.store.set(f"left/{self._pass}/{self._sent}", "")

    def _send(self, head: Head, second_round: bool) -> None:
        message = self._channel.send([self._start.epoch, self._step, second_round, head])
        self._unread.append((self._sent, self._step, message))
        self._sent += 1

    def _read(self, step: int, columns: list[Sequence[int]]) -> bool | None:
        epochs, steps, rounds, heads = map(set, columns)
        if len(epochs) > 1 or len(steps) > 1 or len(rounds) > 1:
            raise ShardingError(
                f"The ranks are out of step: they are in epochs {sorted(epochs)}, at batches "
                f"{sorted(steps)}. {_PEEK_ADVICE}"
            )
        ended, unknown = Head.END in heads, heads != {Head.READY}
        # A rank that has failed learns so in turn, and then says it in a second round.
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
        self, number: int, message: _channel.Message, deadline: float, patience: float | None
    ) -> bool:
        """Polls, because a blocking wait would ignore Ctrl-C."""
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
                        f"{self._start.epoch} after {now - began:.1f} s. {_PEEK_ADVICE}"
                    )
                time.sleep(min((now - began) / 8, 0.005))
            message.work.wait()
        except RuntimeError as error:
            raise ShardingError(
                f"Another rank has died or exited before batch {self._step} of epoch "
                f"{self._start.epoch}: see its log. If it has not, the ranks cannot reach each "
                f"other: {_channel.NETWORK_REMEDY}"
            ) from error
        return True

    def _check_nobody_left(self, number: int) -> None:
        if self._channel.store.check([f"left/{self._pass}/{number}"]):
            raise ShardingError(
                f"Another rank left epoch {self._start.epoch} before batch {self._step}. "
                + _PEEK_ADVICE
            )
