"""The vote: how ranks make sure, at each step, that every one of them has a batch.

When a rank hands out a batch, it sends the others the ``Head`` of its next one, without waiting.
The answers are then usually there by the next step, and if all are ``READY`` that is the whole
vote. If some head was still ``PENDING``, all wait for their own batch and send another round. If
some rank has run out, ``dealing`` asks others for more, round after round, until there is a batch
for everyone or all have run out. A ``Delivery`` then takes the spare ones where they are needed.

A rank whose endless source is ``QUIET`` has run out for now. Each further round tells whether it
has a batch again, and while none has, the rounds go on. Timing then decides the dealing, which a
resume never repeats: each rank goes on after the batches that the tally says it has taken.

A rank that alone looks at a batch must not wait for ever. So at the first step, one with a batch
goes on alone if another has not begun the epoch within some seconds. That step can then have no
further round, which would deadlock with the training step, and would fall between another loader's
messages on some ranks only. It passes with every rank's own batch, or is an error for all.

Each round carries the epoch and the step, which exposes a rank that is out of step. A step's state
is its messages and the batches taken for it, so deciding can start over after any exception.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from .._data.batch import Batch
from .._data.stream import Batches, Head
from .._errors import OrderError, ShardingError
from . import channels, dealing, packing
from .line import PEEK_ADVICE, Line
from .messages import Delivery, Numbers
from .ranks import Ranks
from .tally import Tally

# The numbers of a round. The count is of the batches that the rank has for the step, and the size
# that of its longest spare one. The digests are of its batches up to those, and before the start.
_WIDTH = 9
_EPOCH, _STEP, _ROUND, _HEAD, _RANK, _COUNT, _SIZE, _DIGEST, _START = range(_WIDTH)

_ALL_READY = {Head.READY}
_LONGEST_PAUSE_SECONDS = 0.05


class Feed(Protocol):
    """This rank's own batches, before they go to a device."""

    batch: Batch | None

    def digest(self, batches: int) -> int:
        """Of those that were replayed and so many since, of which the last may be the head."""

    def outlook(self, batches: int) -> tuple[Head, int]:
        """What follows so many batches, and the digest that includes it."""

    def quiet_splits(self) -> str:
        """A sentence that names them, or nothing."""


@dataclass(slots=True)
class _Step:
    #: The steps, the batches taken from the feed and the messages sent before it, since the start.
    index: int
    taken: int
    sent: int
    messages: list[Any] = field(default_factory=list)
    verdict: Head | None = None
    #: The batches that it takes from the feed, once there is a verdict.
    count: int = 0
    #: Whether it takes them out of the stream: the first as ``own``, and the others to give away.
    deals: bool = False
    own: Batch | None = None
    spare: list[bytes] = field(default_factory=list)
    #: Whether this rank gave up waiting for the others, and whether it has since used its batch.
    hurried: bool = False
    handed_out: bool = False

    def held(self) -> int:
        return (self.own is not None) + len(self.spare)


class Vote:
    """One epoch's votes. Dropping it tells the other ranks that this one has left the epoch."""

    def __init__(
        self, ranks: Ranks, epoch: int, position: int, tally: Tally, feed: Feed, batches: Batches
    ) -> None:
        self._channel = channels.required(ranks)
        self._rank, self._epoch, self._position = ranks.rank, epoch, position
        self._tally, self._feed, self._batches = tally, feed, batches
        self._step = _Step(0, 0, 0)
        self._line = Line(self._channel, epoch, feed.quiet_splits)
        self.name = self._line.name
        #: False where the other ranks are sure to come, as for a loader in the middle of a mix.
        self.may_go_alone = True

    def __del__(self) -> None:
        if hasattr(self, "_line"):
            self.leave()

    @property
    def is_decided(self) -> bool:
        """Whether the current step is decided, and ``advance`` has not been called since."""
        step = self._step
        return (step.verdict is not None or step.hurried) and not step.handed_out

    @property
    def is_dealing(self) -> bool:
        """Whether a batch that waits in the stream is the vote's, and not the caller's."""
        return self._step.deals and self._step.verdict is None

    @property
    def left_out(self) -> int:
        """This rank's batches that the end of the epoch leaves unused."""
        return self._step.count

    def may_be_quiet(self) -> bool:
        """False while a rank may take the first step alone, for which each needs its own batch."""
        step, line = self._step, self._line
        is_first = not (step.index or step.messages)
        return not is_first or (line.is_begun_by_all() and line.stays_together())

    def passes_at_once(self) -> bool:
        """The fast path: decides the step if its early round has come, with a batch everywhere."""
        step = self._step
        early = step.messages[0] if step.index > 1 and step.messages else None
        if early is None or early.own[_HEAD] != Head.READY or not early.starts_alike(_HEAD + 1):
            return False
        return self._pass(step, early) == Head.READY

    def decide(self, await_head: Callable[[], Head], deadline: float) -> Head:
        """Waits for the step's verdict. If that is ``READY``, the stream has this rank's batch."""
        step = self._step
        if step.handed_out:  # It went on alone, and has yet to hear the others.
            if step.verdict is None:
                self._settle(step, await_head, deadline)
            self._step = step = _after(step)
        if step.verdict is not None:
            return step.verdict
        return Head.READY if step.hurried else self._settle(step, await_head, deadline)

    def advance(self) -> None:
        """Call it when the step's batch is taken. It sends the first round of the next."""
        step = self._step
        if step.hurried:
            step.handed_out = True
            return
        self._step = following = _after(step)
        if step.index:  # A rank that has hurried could not send it in the same order as the others.
            head, digest = self._feed.outlook(following.taken)
            if head > Head.END:  # A failure counts only once this rank has reached its step.
                head = Head.PENDING
            # Making a message costs more than sending it, so the last step's serves again.
            self._send(following, step.messages[0], head, head == Head.READY, 0, digest, 0)

    def make_room(self) -> None:
        """Replaces the batch that it keeps in Java's memory, if any, with a copy."""
        if (own := self._step.own) is not None:
            self._step.own = packing.cloned(own)

    def leave(self) -> None:
        self._line.leave(self._step.sent + len(self._step.messages))

    def _settle(self, step: _Step, await_head: Callable[[], Head], deadline: float) -> Head:
        wanted, turn, is_dealt, began = 1, 0, False, time.monotonic()
        while True:
            if turn == len(step.messages):
                head, count = self._gather(step, wanted, await_head)
                if head == Head.CANCELLED:
                    return head
                self._send_round(step, head, count)
            answers = step.messages[turn]
            if answers.own[_HEAD] == Head.FAILED:
                with suppress(ShardingError, TimeoutError):
                    self._arrives(step, turn, time.monotonic() + channels.GRACE_SECONDS)
                return Head.FAILED
            is_first = not (step.index or turn)
            if is_first and not step.hurried and self._goes_alone(step, deadline):
                step.hurried = True
                return Head.READY
            self._arrives(step, turn, deadline)
            turn += 1
            if (heads := self._read(step, answers)) == _ALL_READY and not is_dealt:
                return self._pass(step, answers)
            if is_first and (step.hurried or not self._line.stays_together()):
                raise self._too_late(answers)
            if Head.PENDING in heads:
                continue
            counts = answers.column(_COUNT)
            if sum(counts) == len(counts):
                return self._deliver(step, turn, deadline)
            live = [rank for rank, head in enumerate(answers.column(_HEAD)) if head == Head.READY]
            is_dealt = True
            if live:
                wanted = dealing.asked(counts, live, self._position + step.index)[
                    self._channel.rank
                ]
            elif Head.QUIET in heads:
                wanted = counts[self._channel.rank]
                if turn > 2:  # A lull may last for days, and this round says all that those did.
                    step.sent, step.messages[1 : turn - 1], turn = step.sent + turn - 2, [], 2
                if turn == len(step.messages):
                    time.sleep(min((time.monotonic() - began) / 8, _LONGEST_PAUSE_SECONDS))
            else:
                self._line.is_over = True
                step.count, step.own, step.spare, step.verdict = step.held(), None, [], Head.END
                return Head.END

    def _goes_alone(self, step: _Step, deadline: float) -> bool:
        """Waits for a while for the first round, to which the others may never come."""
        if step.messages[0].own[_HEAD] != Head.READY or not self.may_go_alone:
            self._line.stays_together()
            return False
        arrived = self._arrives(step, 0, deadline, channels.GRACE_SECONDS)
        return not arrived and self._line.goes_alone()

    def _too_late(self, answers: Numbers) -> ShardingError:
        self._line.is_over = True
        empty = [rank for rank, count in enumerate(answers.column(_COUNT)) if not count]
        return ShardingError(
            f"Rank(s) {empty} have no batch for the first step of epoch {self._epoch}, and cannot "
            f"be sent one: another rank went on alone, after waiting {channels.GRACE_SECONDS:g} s "
            "for all to begin the epoch. Call torch.distributed.barrier() just before the loop, "
            "give every rank some data, or pass even=False."
        )

    def _pass(self, step: _Step, answers: Numbers) -> Head:
        """Ends a step for which every rank has a batch of its own."""
        self._tally.record(step.index + 1, answers.column(_DIGEST), ())
        step.count, step.verdict = 1, Head.READY
        return Head.READY

    def _gather(self, step: _Step, wanted: int, await_head: Callable[[], Head]) -> tuple[Head, int]:
        """Returns ``READY`` if this rank has so many batches for the step, and how many it has."""
        last = step.messages[-1].own[_HEAD] if step.messages else None
        if last == Head.END:
            return Head.END, step.held()
        if last == Head.QUIET and wanted == step.held():
            return await_head(), wanted
        if wanted == 1 and not step.deals:
            head = await_head()
            return head, head == Head.READY
        step.deals, batches = True, self._batches
        while step.held() < wanted:
            if (head := await_head()) != Head.READY:
                return head, step.held()
            if not batches.take() or batches.batch is None:
                continue
            if step.held() == 0:
                step.own, batches.batch = batches.batch, None
            else:  # As bytes, the spare ones count toward no memory_limit, however many they are.
                step.spare, batches.batch = [*step.spare, packing.pack(batches.batch)], None
        return Head.READY, wanted

    def _send_round(self, step: _Step, head: Head, count: int) -> None:
        size = max(map(len, step.spare), default=0)
        digest = self._feed.digest(step.taken + count)
        start = 0 if step.index or step.messages else self._feed.digest(0)
        self._send(step, Numbers(_WIDTH, self._channel.size), head, count, size, digest, start)

    def _send(self, step: _Step, message: Numbers, head: Head, *rest: int) -> None:
        position, turn = self._position + step.index, len(step.messages)
        message.fill((self._epoch, position, turn, head, self._rank, *rest))
        step.messages.append(message)
        self._channel.send(message)

    def _arrives(
        self, step: _Step, turn: int, deadline: float, patience: float | None = None
    ) -> bool:
        number, position = step.sent + turn, self._position + step.index
        return self._line.arrives(step.messages[turn], number, position, deadline, patience)

    def _read(self, step: _Step, answers: Numbers) -> set[int]:
        """Returns the heads of a round, unless it shows that the epoch cannot go on."""
        epochs, steps = set(answers.column(_EPOCH)), set(answers.column(_STEP))
        if len(epochs) > 1 or len(steps) > 1 or len(set(answers.column(_ROUND))) > 1:
            raise ShardingError(
                f"The ranks are out of step: they are in epochs {sorted(epochs)}, at batches "
                f"{sorted(steps)}. {PEEK_ADVICE}"
            )
        if Head.FAILED in (heads := set(answers.column(_HEAD))):
            self._line.is_over = True
            raise ShardingError(
                f"The source failed on another rank at batch {steps.pop()}: see its log."
            )
        is_first = not step.index and answers is step.messages[0]
        if is_first and not self._tally.starts_with(answers.column(_START)):
            raise OrderError(
                f"On some rank, the batches of the first {self._position} steps are not the ones "
                "that came before the state was saved: its source gives another order or other "
                "values, so samples would be repeated and lost. Keep the data as it was, give a "
                "query an ORDER BY, and seed any random numbers. To go on anyway, set "
                "state['order'] = 'any' on every rank before loading it."
            )
        return heads

    def _deliver(self, step: _Step, turn: int, deadline: float) -> Head:
        answers, rank = step.messages[turn - 1], self._channel.rank
        counts = answers.column(_COUNT)
        if turn == len(step.messages):
            routes = dealing.routes(counts)
            step.messages.append(Delivery(rank, routes, answers.column(_SIZE), step.spare))
            self._channel.send(step.messages[turn])
        step.spare = []
        self._arrives(step, turn, deadline)
        taken = zip(answers.column(_RANK), counts, strict=True)
        self._tally.record(step.index + 1, answers.column(_DIGEST), taken)
        received, step.count = step.messages[turn].received(), counts[rank]
        # No call comes between these lines, so no signal handler can run between them.
        if received is not None:
            self._feed.batch = received
        elif step.own is not None:
            self._batches.batch = step.own
        step.own, step.verdict = None, Head.READY
        step.messages[turn].release()
        return Head.READY


def _after(step: _Step) -> _Step:
    return _Step(step.index + 1, step.taken + step.count, step.sent + len(step.messages))
