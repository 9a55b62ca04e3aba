"""The saved state's format. Every released format must load here for good.

``torch.distributed.checkpoint`` loads only a checkpoint that has each key of a new state. So a
loader that could save format 1 has the same keys in format 2, which has another digest of ``args``,
and in format 3, whose epochs have another order.
The key ``stage`` is there only with settings that format 1 did not know, and ``files`` only with
sources that it did not.

That library also keeps one value for each key, from any rank. So where the ranks may be at
different places, a state repeats itself under ``state["ranks"][str(rank)]``, and that copy is the
one that counts. For both reasons a place's texts, which are one rank's own, have no keys: they
follow the checksum that covers them, as ``"checksum/order|tally|leg"``. Nor has the job's rank,
where each reads by itself with ``world_size=1``: ``"checksum@rank/order"`` has that. Likewise the
digests of the fields' ids follow that of ``args``, as ``'digest/{"site": "digest"}'``.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .._data.stored import checksum_of, readable, version_of
from .._distributed import checkpoints, tally
from .._distributed.ranks import Ranks, process_group
from .._errors import BridgeValueError
from .files import ARROW
from .position import ANY_ORDER, RELEASED, Place

FORMAT = 3
#: As ``state["args"]``, it turns a check off.
ANY_ARGS = "any"
_OPTIONAL = {"stage", "files", "ids"}
#: A place's texts, which follow the checksum.
_NOTES = ("order", "tally", "leg")
_CHECKSUM = re.compile(r"(\d+)(?:@(\d+))?(?:/(.+))?")
_ARGS = re.compile(r"([0-9a-f]{16}|any)(?:/(\{.*\}))?")
_WAIVER = ("order", ANY_ORDER)
#: What released states name in place of the public class, for compressed Arrow files.
_COMPRESSED_ARROW = "org.pybridge.internal.ipc.DealtFiles"


@dataclass(frozen=True)
class Identity:
    """The data and its order. A saved place is valid only for a loader with the same ones."""

    #: The source's class; None if the loader never opened it.
    source: str | None
    #: A ``RowSource``'s size; None for the other kinds.
    rows: int | None
    args: str
    seed: int
    shuffle: bool
    #: How a source's rows are batched, unless it is a ``RowSource`` or they are left as they come.
    stage: dict[str, Any] | None = None
    #: The text of a ``Summary``, if the source is a description of files.
    files: str | None = None
    #: For each field that makes ids, a digest of how.
    ids: dict[str, str] = field(default_factory=dict)


def save(identity: Identity, place: Place, job: Ranks | None) -> dict[str, Any]:
    """``job`` is this process's rank, if the ranks may be at different places."""
    state: dict[str, Any] = {"format": FORMAT, **asdict(identity), **asdict(place)}
    if state.pop("ids") and identity.args != ANY_ARGS:
        state["args"] += "/" + json.dumps(identity.ids, sort_keys=True)
    state = {key: value for key, value in state.items() if value or key not in _OPTIONAL}
    if notes := "|".join(state.pop(name) or "" for name in _NOTES).rstrip("|"):
        state["checksum"] = f"{_checksum(state | {'order': notes})}/{notes}"
    else:
        state["checksum"] = _checksum(state)
    if job is not None:
        state["ranks"] = {"count": job.size, str(job.rank): dict(state)}
    return state


def sign(state: dict[str, Any], rank: int) -> None:
    """Notes which of the job's ranks has saved a state, for ``signer``."""
    checksum, slash, order = str(state["checksum"]).partition("/")
    state["checksum"] = f"{checksum}@{rank}{slash}{order}"


def signer(state: Mapping[str, Any]) -> int | None:
    parts = _CHECKSUM.fullmatch(str(state["checksum"]))
    return int(parts[2]) if parts and parts[2] else None


def owner(state: Mapping[str, Any]) -> int | None:
    """The job's rank that saved a valid state with ``even=False``."""
    return next((int(key) for key in state.get("ranks", ()) if key != "count"), None)


def parse(state: Any) -> tuple[int, Identity, Place]:
    """Returns the format's version, and what was saved."""
    version = version_of(state, _damaged)
    readable(state, FORMAT)
    unchecked = state.get("order") == ANY_ORDER
    state = {key: value for key, value in _own_copy(state).items() if (key, value) != _WAIVER}
    names = [[one.name for one in fields(part)] for part in (Identity, Place)]
    expected = {"format", "checksum", *names[0], *names[1]} - {*_OPTIONAL, *_NOTES}
    expected |= {"stage", "files"} & set(state)
    if set(state) != expected:
        raise _damaged(f"these keys are missing or unknown: {expected.symmetric_difference(state)}")
    args, ids = _split_args(state["args"])
    if parts := isinstance(state["checksum"], str) and _CHECKSUM.fullmatch(state["checksum"]):
        state |= {"checksum": int(parts[1])} | ({"order": parts[3]} if parts[3] else {})
    if type(state["checksum"]) is not int or state["checksum"] != _checksum(state):
        raise _damaged("its values do not match its checksum", if_ranks_were_mixed())
    notes = zip(_NOTES, state.pop("order", "").split("|"), strict=False)
    state |= {name: note for name, note in notes if note}
    if unchecked:
        state["order"], state["tally"] = ANY_ORDER, tally.unchecked(state.get("tally"))
    if state["format"] < 3:
        state["leg"] = RELEASED
    if state["source"] == _COMPRESSED_ARROW:
        state["source"] = ARROW
    state |= {"args": args, "ids": ids}
    identity, place = ({name: state[name] for name in part if name in state} for part in names)
    return version, Identity(**identity), Place(**place)


def if_ranks_were_mixed() -> str:
    """Ends a message about values that a distributed checkpoint may have from several ranks."""
    job = process_group()
    return "" if job is None or job.size == 1 else f" {checkpoints.REMEDY}"


def _own_copy(state: Mapping[str, Any]) -> Mapping[str, Any]:
    """This rank's copy under "ranks", if there is one; else the state itself."""
    if "ranks" not in state:
        return state
    shared = {key: value for key, value in state.items() if key != "ranks"}
    match state["ranks"]:
        case {"count": int(count), **copies} if len(copies) == 1:
            [(rank, own)] = copies.items()
        case _:
            raise _damaged(f"its ranks are {state['ranks']!r}")
    if not (str(rank).isdigit() and isinstance(own, Mapping)):
        raise _damaged(f"its ranks are {state['ranks']!r}")
    if state["format"] == 1 or int(str(rank)) >= count:
        # The checkpoint had no copy for this rank, so ``own`` is left over from the new loader.
        return shared
    return {**own, "args": ANY_ARGS} if state.get("args") == ANY_ARGS else own


def _split_args(saved: object) -> tuple[str, dict[str, str]]:
    with suppress(ValueError):
        if parts := _ARGS.fullmatch(str(saved)):
            return parts[1], json.loads(parts[2] or "{}")
    raise _damaged(f"its digest of args is {saved!r}")


def _checksum(state: Mapping[str, Any]) -> int:
    covered = {key: value for key, value in state.items() if key not in ("checksum", "args")}
    return checksum_of(covered)


def _damaged(reason: str, more: str = "") -> BridgeValueError:
    return BridgeValueError(
        f"The state is damaged: {reason}. Pass what Loader.state_dict() returned, unchanged.{more}"
    )
