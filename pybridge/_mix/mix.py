"""The ``Mix`` itself, which connects the other modules of this folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from .._data.stored import readable
from .._distributed.tally import Tally
from .._errors import BridgeTypeError, BridgeValueError, ClosedError, whole_number
from .._loader.loader import Loader
from .._loader.position import Place, Position, Progress, Reader
from .._loader.resumable import Resumable
from .._loader.stats import LoaderStats
from .._trainers import lightning
from . import state as saved
from .agreement import Agreement
from .blend import Blend
from .epoch import MixEpoch
from .schedule import Schedule

_PICKLE_FORMAT = 1


class Mix(Resumable):
    """Whole batches from several loaders, in fixed proportions. It is used as a ``Loader`` is.

    After any step, each loader is less than one batch from its share. A loader that ends starts
    its next epoch, and each epoch of the mix takes the loaders up where the last one left them.

    Args:
        loaders: The mix reads and closes them. Each keeps its own settings.
        weights: Each loader's share of the batches, on any scale. They must be the same on all
            ranks. A loader of weight 0 is not read.
        steps: The batches in an epoch of the mix, on each rank. With None it never ends.
    """

    __module__ = "pybridge"

    _NOT_A_DATASET = "A Mix takes the place of a DataLoader, and cannot go inside one."

    def __init__(
        self, loaders: Iterable[Loader], weights: Iterable[float], *, steps: int | None = None
    ) -> None:
        super().__init__(Position(None))
        self._loaders = _distinct(loaders)
        self._blend = Blend(self._loaders, Schedule(weights, len(self._loaders)))
        self._steps = None if steps is None else whole_number("steps", steps, 1)
        self._agreement = Agreement()

    def __len__(self) -> int:
        """The batches in a whole epoch: ``steps``."""
        if self._steps is None:
            raise BridgeTypeError(f"A Mix has a len() only with steps. {self._NOT_A_DATASET}")
        self._align(self._steps)
        return self._steps

    def state_dict(self) -> dict[str, Any]:
        """Returns the place after the last batch received, with each loader's, as plain data."""
        self._catch_up()
        place, (counts, places) = self._position.reached(), self._trained()
        turn = saved.Turn(place.epoch, place.position, str(self._blend.schedule), counts)
        parts = zip(self._blend.members, places, strict=True)
        return saved.save(turn, [member.state_at(own) for member, own in parts])

    def load_state_dict(self, state: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Makes the next epoch go on from a saved place: one state, or a list of all the ranks'.

        A state that does not fit is an error, and changes nothing. Once ``set_epoch`` has moved on
        from the state, the weights may differ, and further loaders may follow the saved ones.
        """
        self._check_open()
        restoring = lightning.is_restoring()
        if restoring and state is None:  # An earlier mix has taken it.
            return
        states = state if isinstance(state, list | tuple) and state else None
        turn, parts = saved.parse(states or [state])
        place, counts, members = Place(turn.epoch, turn.position), turn.counts, self._blend.members
        told, differs = self._position.told, turn.weights != str(self._blend.schedule)
        if told is not None and told >= place.next_start and len(parts) <= len(members):
            place = Place(told) if differs or restoring else place
            counts = [0] * len(members) if differs else counts
        elif differs:
            raise self._other_weights(turn, place)
        places: list[Place | None] = [None] * len(members)
        for index, own in enumerate(parts):
            places[index] = members[index].place_of(own, states is not None)
        self._end_epoch("replaced")
        self._blend.go_to(counts, places)
        self._position.choose(place, "state")

    def stats(self) -> LoaderStats:
        """Returns the loaders' sums, but for ``idle_seconds``, which is that of the busiest."""
        each = [loader.stats() for loader in self._loaders]
        return LoaderStats(
            sum(one.batches for one in each),
            sum(one.bytes for one in each),
            sum(one.wait_seconds for one in each),
            min((one.idle_seconds for one in each if one.batches), default=0.0),
        )

    def __repr__(self) -> str:
        return f"Mix({self._loaders}, {self._blend.schedule.weights}, steps={self._steps})"

    def __getstate__(self) -> dict[str, Any]:
        counts, places = self._trained()
        return {
            "format": _PICKLE_FORMAT,
            "loaders": self._loaders,
            "weights": self._blend.schedule.weights,
            "steps": self._steps,
            "counts": counts,
            "places": [place and asdict(place) for place in places],
            **self._position.pickled(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = readable(state, _PICKLE_FORMAT)
        Mix.__init__(self, state["loaders"], state["weights"], steps=state["steps"])
        start, *places = (one and Place(**one) for one in [state["place"], *state["places"]])
        self._position = Position(start, state["chooser"])
        self._blend.go_to(state["counts"], places)

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("The mix is closed. Make a new one, with new loaders.")

    def _close(self, hurried: bool) -> None:
        self._closed = True
        self._end_epoch("closed")
        self._blend.close(hurried)

    def _new_epoch(self, reader: Reader | None) -> MixEpoch:
        return MixEpoch(self._blend, partial(self._begin, reader))

    def _batches_before(self, place: Place) -> int:
        return place.position

    def _trained(self) -> tuple[list[int], list[Place | None]]:
        """The counts and the loaders' places after the last batch that the trainer has used."""
        last = self._position.current
        untrained = last.reader.untrained(last.finished) if last and last.reader else 0
        return self._blend.before(untrained)

    def _begin(self, reader: Reader | None, iterator: MixEpoch) -> Progress:
        self._check_open()
        if reader is None:
            lightning.check_not_missed()
        last, start, blend = self._position.current, self._position.upcoming(), self._blend
        if last is None:
            counts = list(blend.given.counts)
            terms = f"weights {blend.schedule} and steps={self._steps}, after {counts} batches"
            for ranks in dict.fromkeys(filter(None, (one.even_ranks() for one in blend.members))):
                self._agreement.check_same(ranks, terms)
        self._agreement.check_in_step()
        self._turn_to(iterator)
        fit = last.reader if last and not last.finished else None
        blend.begin_epoch(start.epoch, take_back=isinstance(fit, lightning.Fit) and fit.held() > 0)
        left = self._steps and max(self._steps - start.position, 0)
        progress = Progress(start, 1, None, left, 0, Tally(None), reader=reader)
        self._agreement.watch(iterator, progress)
        self._position.begin(progress, iterator, progress)
        return progress

    def _other_weights(self, turn: saved.Turn, place: Place) -> BridgeValueError:
        remedy = (
            "To go on with others from the loaders' saved places, call "
            f"set_epoch({place.next_start}) first; new loaders must follow the saved ones."
        )
        if len(turn.counts) > len(self._loaders):
            remedy = "To leave a loader out, keep it in the list with the weight 0."
        return BridgeValueError(
            f"The state was saved from {len(turn.counts)} loader(s) with the weights "
            f"{turn.weights}, and this mix has {len(self._loaders)} with {self._blend.schedule}. "
            f"Pass the same. {remedy}"
        )


def _distinct(loaders: Iterable[Loader]) -> list[Loader]:
    if isinstance(loaders, Loader | Mix | str | Mapping | set) or not isinstance(loaders, Iterable):
        raise BridgeTypeError(f"loaders must be a list of Loaders, not a {type(loaders).__name__}.")
    found: list[Loader] = []
    for index, loader in enumerate(loaders):
        if not isinstance(loader, Loader):
            raise BridgeTypeError(
                f"loaders[{index}] must be a pybridge.Loader, not a {type(loader).__name__}."
            )
        if loader in found:
            raise BridgeValueError(
                f"loaders[{found.index(loader)}] and loaders[{index}] are the same Loader, which "
                "has only one place. List it once, with the sum of the weights."
            )
        found.append(loader)
    if not found:
        raise BridgeValueError("loaders is empty. Pass at least one Loader.")
    return found
