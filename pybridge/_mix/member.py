"""One loader of a mix, read epoch after epoch. No other module here uses a loader's insides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._data.batch import Batch
from .._distributed.ranks import Ranks, process_group
from .._errors import BridgeValueError, ShardingError
from .._loader import saved_state
from .._loader.iterator import EpochIterator, Run
from .._loader.loader import Loader
from .._loader.position import Place, Progress

#: Where a batch came from: an epoch of its loader, and the batches of that epoch before it.
Origin = tuple[Progress, int]


def place_before(origin: Origin) -> Place:
    """The place from which a loader would give that batch again."""
    progress, received = origin
    return replace(progress, received=received, finished=False).place()


class Member:
    def __init__(self, index: int, loader: Loader) -> None:
        self.loader, self._name = loader, f"loaders[{index}]"
        self._position = loader._position
        self._epoch: EpochIterator | None = None
        #: The batches that the loader has given and the mix has yet to.
        self.waiting: tuple[tuple[Batch, Origin], ...] = ()

    def fetch(self, is_first: bool) -> tuple[Batch, Origin]:
        """Returns the first of ``waiting``. After any exception it can be called again.

        ``is_first`` says that it is for the mix's first batch, which one rank may take alone.
        """
        position = self._position
        while not (waiting := self.waiting):
            if self._epoch is None or position.is_chosen:
                if position.current and not (position.current.finished or position.is_chosen):
                    position.choose(position.reached())  # It failed, or had another reader.
                self._epoch = EpochIterator(partial(self._begin, is_first))
            # Unlike a call of next(), a loop lets no signal handler run before the batch is kept.
            for batch in self._epoch:
                progress: Any = position.current
                self.waiting = ((batch, (progress, progress.received - 1)),)
                break
            else:
                self._epoch = None
                self._check_not_empty()
        return waiting[0]

    def even_ranks(self) -> Ranks | None:
        """The ranks that must read this loader in step."""
        return self.loader._ranks() if self.loader._settings.even else None

    def start_at(self, epoch: int) -> None:
        """Numbers the loader's first epoch, unless it is past the start of epoch 0."""
        start = self._position.upcoming()
        if epoch and not (start.next_start or start.is_endless):
            self._position.choose(Place(epoch))

    def state_at(self, place: Place | None) -> dict[str, Any]:
        """None is the place that the loader has reached."""
        return self.loader._state_at(place)

    def place_of(self, states: Sequence[Any], is_list: bool) -> Place | None:
        """Checks this loader's state, or those of all the ranks, and changes nothing."""
        try:
            return self.loader._place_of(_own_if_apart(states) if is_list else states[0])
        except (BridgeValueError, ShardingError) as error:
            more = f" Call it on {self._name}, not on the mix." * ("set_epoch(" in str(error))
            raise type(error)(f"{self._name}: {error}{more}") from error

    def go_to(self, place: Place) -> None:
        self.loader._go_to(place)
        self._epoch, self.waiting = None, ()

    def close(self, hurried: bool) -> None:
        """It lets go of waiting batches, and keeps their origins for a last state."""
        self.waiting = tuple((Batch(), origin) for _, origin in self.waiting)
        self.loader._close(hurried)

    def _begin(self, is_first: bool, iterator: EpochIterator) -> Run:
        run = self.loader._begin(None, iterator, in_mix=True)
        if run.vote:
            run.vote.may_go_alone = is_first
        return run

    def _check_not_empty(self) -> None:
        """An epoch that was resumed at its very end has rightly given nothing."""
        last = self._position.current
        if last and last.finished and not (last.received or last.start.position):
            raise BridgeValueError(
                f"{self._name} has no batch in its epoch {last.start.epoch}, so the mix cannot "
                f"keep its proportions: {self.loader!r}. It needs a batch for every rank: lower "
                "its batch_size, add data, leave even=True, or give it the weight 0."
            )


def _own_if_apart(states: Sequence[Any]) -> Mapping[str, Any] | Sequence[Any]:
    """With even=False, ranks drift into different epochs, from which only the same ranks go on."""
    job = process_group()
    if job is None or len(states) != job.size:
        return states
    if len({saved_state.parse(state)[2].epoch for state in states}) > 1:
        return next((one for one in states if saved_state.owner(one) == job.rank), states)
    return states
