"""How the places of an epoch's ranks pass to a loader, which may have other ranks and workers."""

from collections.abc import Sequence
from dataclasses import replace

from .._distributed.ranks import Ranks
from .._distributed.tally import unchecked
from .._errors import BridgeValueError, ShardingError
from .._interop.failures import translated
from .engine import Engine
from .position import ANY_ORDER, ENDED, FINISHED, RELEASED, Place, Places

_LIST_REMEDY = (
    "Its ranks may be at different places, so with other ranks, workers, batch_size or even, pass "
    "load_state_dict() a list of the states of them all."
)
_SPLITS_REMEDY = (
    "Resume with the same numbers. Only a source in splits can go on with others: give it splits=, "
    "with sources.java(), or implement SplitSource."
)
_RELEASED_REMEDY = (
    "It is from an earlier pybridge, so resume with the same numbers. A state that is saved after "
    "one more batch can go on with others."
)


def gathered(places: Sequence[Place]) -> Place:
    """Checks the places of a list of states, and returns one for them all."""
    first = min(places, key=lambda place: (place.epoch, -place.position))
    uneven = any(place.rank is not None for place in places)
    if {(place.epoch, place.position) for place in places} == {(first.epoch, 0)}:
        return first.anew()
    finished = [(place.epoch, place.position) == (first.epoch + 1, 0) for place in places]
    for place, is_over in zip(places, finished, strict=True):
        fits = (is_over or place.epoch == first.epoch) if uneven else place == first
        if not fits:
            raise BridgeValueError(
                f"The list mixes steps: it has states at position {first.position} of epoch "
                f"{first.epoch} and at {place.position} of epoch {place.epoch}. Pass those that "
                "all the ranks saved at one step."
            )
    # Only the surpluses: a rank that took the first step alone has no digest of all the batches.
    if not uneven and len({unchecked(place.tally) for place in places}) > 1:
        raise BridgeValueError(
            f"The list's states, at position {first.position} of epoch {first.epoch}, disagree on "
            "the batches that ranks have sent each other, so samples would be repeated or lost. "
            f"Pass those that all the ranks of one run saved at one step. {to_go_on(first)}"
        )
    parts = [
        _as_finished(place) if is_over else replace(place, leg=place.own_leg)
        for place, is_over in zip(places, finished, strict=True)
    ]
    if all(place.position == FINISHED for place in parts):
        return Place(first.epoch + 1)
    model = max(parts, key=lambda one: (one.position > 0, one.rank is not None, one.position))
    # A rank that has not begun must read in the others' order.
    parts = [one if one.position or one.leg else replace(one, leg=model.leg) for one in parts]
    if not uneven and len(parts) >= model.world_size and len(set(map(repr, parts))) == 1:
        return model
    position = max(place.position for place in parts if place.position != FINISHED)
    by_rank = _by_rank(parts, model.world_size)
    return Places(first.epoch, position or 1, model.world_size, model.workers, parts=by_rank)


def fitted(engine: Engine, ranks: Ranks, start: Place) -> Place:
    """Returns this rank's place, from which it reads its share of what is left."""
    if not start.position and start.own_leg in (None, RELEASED):
        return replace(start, leg=start.own_leg)
    workers = engine.settings.workers
    parts = start.parts if isinstance(start, Places) else (start,)
    legs = [None if part.leg == RELEASED else part.leg for part in parts]
    in_step = engine.by_row and len(parts) == 1 and start.rank is None
    if any(legs) and not in_step:
        positions = [part.position for part in parts]
        # Ranks that vote must be at one step.
        anew = bool(engine.settings.even) and ranks.can_talk() and len(set(positions)) > 1
        with translated():
            fresh = engine.plan(ranks, Place(start.epoch))
            leg = fresh.following(legs, positions, anew)
        if leg is not None and start.rank is not None:
            raise _refused(start, ranks, workers, _LIST_REMEDY)
        if leg is not None:
            order = ANY_ORDER if any(part.order == ANY_ORDER for part in parts) else None
            return Place(
                start.epoch, start.position, ranks.size, workers, None, order, leg=str(leg)
            )
    elif engine.by_row:
        if len({part.position for part in parts}) > 1 and len(parts) != ranks.size:
            raise _refused(start, ranks, workers, _RELEASED_REMEDY)
    elif (start.world_size, start.workers) != (ranks.size, workers):
        remedy = _RELEASED_REMEDY if engine.is_elastic else _SPLITS_REMEDY
        raise _refused(start, ranks, workers, remedy)
    return parts[ranks.rank if len(parts) == ranks.size else 0]


def to_go_on(place: Place) -> str:
    if place.is_endless:
        return "To read this endless source from its beginning instead, load no state."
    return (
        f"To start a new epoch instead, call set_epoch({place.next_start}); if a trainer loads the "
        "state, call that first."
    )


def _as_finished(place: Place) -> Place:
    """The start of an epoch, as the end of the one before."""
    leg = place.leg.removeprefix(ENDED) if place.leg and not place.own_leg else None
    return replace(place, epoch=place.epoch - 1, position=FINISHED, leg=leg)


def _by_rank(places: Sequence[Place], size: int) -> tuple[Place, ...]:
    """Those that do not name their rank take the missing ones in order."""
    named = {place.owner: place for place in places}
    others = (place for place in places if place.owner is None)
    found = [named.get(rank) or next(others, None) for rank in range(size)]
    if None in found:
        raise BridgeValueError(
            f"The list lacks the state of rank {found.index(None)}: it was saved with world_size="
            f"{size}, and has {len(places)} state(s). Pass the state_dict() of every rank."
        )
    return tuple(filter(None, found))


def _refused(place: Place, ranks: Ranks, workers: int, remedy: str) -> ShardingError:
    return ShardingError(
        f"The state was saved in mid-epoch with world_size={place.world_size} and "
        f"workers={place.workers}, and this loader has world_size={ranks.size} and "
        f"workers={workers}: samples would be repeated and lost. {remedy} {to_go_on(place)}"
    )
