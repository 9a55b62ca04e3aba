"""The format of a mix's saved state. Every released one must load here for good.

``torch.distributed.checkpoint`` needs the same keys in every state, and keeps one rank's value for
each. So the loaders' states are under their indices, and the checksum covers only the other values,
which are the same on all ranks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from .._data.stored import checksum_of, readable, version_of
from .._errors import BridgeValueError

FORMAT = 1


@dataclass(frozen=True)
class Turn:
    """A point between two batches of a mix. Its fields are keys of saved states."""

    epoch: int
    #: The steps before it in its epoch.
    position: int
    #: The schedule, as in ``"7:3"``.
    weights: str
    #: The batches before it from each loader, in all epochs.
    counts: list[int]


def save(turn: Turn, loaders: Sequence[dict[str, Any]]) -> dict[str, Any]:
    state = {"format": FORMAT, **asdict(turn), "checksum": checksum_of(vars(turn))}
    return state | {"loaders": {str(index): one for index, one in enumerate(loaders)}}


def parse(states: Sequence[Any]) -> tuple[Turn, list[list[Any]]]:
    """Takes the states of some ranks. Returns their turn, and each loader's part of them all."""
    first, *others = map(_turn_of, states)
    for other in others:
        if other != first:
            raise BridgeValueError(
                f"The list mixes steps or runs: it has states at {first} and at {other}. Pass "
                "those that all the ranks saved at one step."
            )
    indices = map(str, range(len(first.counts)))
    return first, [[state["loaders"][index] for state in states] for index in indices]


def _turn_of(state: Any) -> Turn:
    version_of(state, _damaged)
    if "loaders" not in state:
        raise _damaged("it has no 'loaders', and may be a Loader's")
    names = [one.name for one in fields(Turn)]
    if wrong := set(readable(state, FORMAT)) ^ {*names, "checksum", "loaders"}:
        raise _damaged(f"these keys are missing or unknown: {wrong}")
    turn = Turn(*(state[name] for name in names))
    if state["checksum"] != checksum_of(vars(turn)):
        raise _damaged("its values do not match its checksum")
    indices = set(map(str, range(len(turn.counts))))
    if not isinstance(state["loaders"], Mapping) or set(state["loaders"]) != indices:
        raise _damaged(f"its 'loaders' do not have the keys {sorted(indices)}")
    return turn


def _damaged(reason: str) -> BridgeValueError:
    return BridgeValueError(
        f"The state is damaged: {reason}. Pass what Mix.state_dict() returned, unchanged."
    )
