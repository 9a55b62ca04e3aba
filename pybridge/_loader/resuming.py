"""Whether a saved state may continue on a loader, and what to do if not."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._distributed import checkpoints
from .._distributed.ranks import process_group
from .._errors import BridgeValueError, ShardingError, warn
from .._files.summary import Summary
from .._files.tree import with_urls
from .._trainers import lightning
from . import handover, saved_state
from .handover import to_go_on
from .position import RELEASED, Place, Places
from .saved_state import ANY_ARGS, Identity, if_ranks_were_mixed


def place_of(
    state: Any,
    identity: Callable[[int], Identity],
    summary_like: Callable[[str | None], Summary | None],
    told: int | None,
    from_checkpoint: bool,
    grouped: bool,
) -> Place | None:
    """Returns where to go on, or None if the state is passed over.

    Args:
        state: One, or a list of those of all the ranks.
        identity: The loader's, for a version of the format.
        summary_like: That of the loader's files, if it has any, to compare with a saved one.
        told: The epoch that ``set_epoch`` has chosen. Under Lightning, which loads the state by
            itself, that can only come first, and so it counts for more there.
        from_checkpoint: Whether ``torch.distributed.checkpoint`` may have filled the state in.
        grouped: Whether the loader has a ``group``, so that a replica's state may serve too.
    """
    restoring = lightning.is_restoring()
    if restoring and state is None:  # An earlier loader has taken it.
        return None
    is_list = isinstance(state, list | tuple) and len(state) > 0
    parsed = [saved_state.parse(one) for one in (state if is_list else [state])]
    place = handover.gathered([one[2] for one in parsed]) if is_list else parsed[0][2]
    moved_on = told is not None and told >= place.next_start
    if restoring and moved_on and not place.is_endless:
        return None
    if restoring and not place.position:
        # Its ranks end an epoch together, and it saves only the first one's state.
        place = place.anew()
        if lightning.reloads_data():
            return place
    try:
        if not (is_list or grouped):
            _check_owner(state, place)
        if from_checkpoint:
            _check_signer(state, place)
        files = summary_like(parsed[0][1].files)
        owns = {version: identity(version) for version in {one[0] for one in parsed}}
        # Ranks may have different args, as for a folder, and this loader needs those of one.
        fits = any(saved.args in (owns[version].args, ANY_ARGS) for version, saved, _ in parsed)
        for version, saved, _ in {repr(one[:2]): one for one in parsed}.values():
            if files:
                _check_files(saved, place, files)
            _check_identity(replace(saved, args=ANY_ARGS) if fits else saved, place, owns[version])
    except (BridgeValueError, ShardingError):
        if moved_on or (restoring and told is not None and told < place.epoch):
            return None
        raise
    if parsed[0][1].rows is not None and not is_list and (from_checkpoint or "ranks" not in state):
        # Rows that are read by row have one order, in which such a state stands for every rank.
        return replace(place, rank=None)
    return place


def _check_identity(saved: Identity, place: Place, own: Identity) -> None:
    """Refuses a state that would not continue the run that saved it."""
    if saved.source is not None and (saved.source, saved.rows) != (own.source, own.rows):
        raise BridgeValueError(
            f"The state is from another data set: it was saved from {_describe(saved)}, and this "
            f"loader reads {_describe(own)}. Load it into a loader of the same data. "
            + to_go_on(place)
        )
    for name in ("seed", "shuffle"):
        if getattr(saved, name) != getattr(own, name):
            raise BridgeValueError(
                f"The state was saved with {name}={getattr(saved, name)}, and this loader has "
                f"{name}={getattr(own, name)}, which gives another order. Pass the same {name}. "
                + to_go_on(place)
            )
    stage = saved.stage
    parts = place.parts if isinstance(place, Places) else [place]
    if (
        stage
        and own.stage
        and own.stage["batch_size"]
        and any(part.leg not in (None, RELEASED) for part in parts)
    ):
        stage = stage | {"batch_size": own.stage["batch_size"]}  # A leg can go on with any.
    if place.position > 0 and stage != own.stage:
        raise BridgeValueError(
            f"The state was saved in mid-epoch with {_stage_difference(stage, own.stage)}, "
            "so its batches are not this loader's. Pass the same settings. " + to_go_on(place)
        )
    if saved.args not in (own.args, ANY_ARGS):
        problem = f"The state was saved from {_describe(saved)} with other args"
        _refuse_or_warn(place, problem, "it may be from another data set", "the data is the same")
    if changed := [name for name, how in own.ids.items() if saved.ids.get(name, how) != how]:
        names = ", ".join(map(repr, changed))
        _refuse_or_warn(
            place,
            f"The state was saved with another hash or vocab for {names}",
            "a value may not get the id that the model has learnt",
            "that is meant",
        )


def _refuse_or_warn(place: Place, problem: str, harm: str, unless: str) -> None:
    """For what may rightly change between epochs."""
    remedy = f"If {unless}, set state['args'] = {ANY_ARGS!r} before loading it."
    if place.position > 0:
        raise BridgeValueError(
            f"{problem}, so {harm}. {remedy} {to_go_on(place)}" + if_ranks_were_mixed()
        )
    warn(
        f"{problem}, and this loader goes on with epoch {place.epoch} of its own, although {harm}. "
        + remedy
    )


def _check_files(saved: Identity, place: Place, files: Summary) -> None:
    """Refuses a state of other files, and names one of them."""
    if saved.files and saved.args != ANY_ARGS and (problem := files.difference(saved.files)):
        raise BridgeValueError(
            f"The files are not those that the state was saved with: {with_urls(problem)}. "
            "Restore them. If the rows and their order are the same, set state['args'] = "
            f"{ANY_ARGS!r} before loading it. {to_go_on(place)}"
        )


def check_even(place: Place, even: bool) -> None:
    """Refuses another ``even`` for a released state. Call it where that decides a rank's rows."""
    if place.position > 0 and place.leg == RELEASED and (was_even := place.rank is None) != even:
        raise ShardingError(
            f"The state was saved in mid-epoch with even={was_even}, which deals these rows "
            "otherwise: samples would be repeated and lost. Pass the same even. " + to_go_on(place)
        )


def _check_owner(state: Mapping[str, Any], place: Place) -> None:
    """Refuses what another of the job's ranks saved in mid-epoch with ``even=False``."""
    job, owner = process_group(), saved_state.owner(state)
    if job and owner not in (None, job.rank) and place.position > 0:
        raise _of_another_rank(job.rank, owner, place)


def check_rank(place: Place, rank: int, by_row: bool) -> None:
    if place.rank not in (None, rank) and (place.position or not by_row):
        raise _of_another_rank(rank, place.rank, place)


def _of_another_rank(rank: int, owner: int | None, place: Place) -> ShardingError:
    return ShardingError(
        f"Rank {rank} has the state of rank {owner}. With even=False, or with no process group, "
        "ranks may be at different places, so batches would be repeated or lost. Save and load "
        f"each rank's own state. {to_go_on(place)}"
    )


def _check_signer(state: Mapping[str, Any], place: Place) -> None:
    """For a state that a distributed checkpoint has filled in, from whichever rank it kept."""
    job, signer = process_group(), saved_state.signer(state)
    if job and signer not in (None, job.rank) and state["args"] != ANY_ARGS:
        raise ShardingError(
            f"The checkpoint has only the state of rank {signer}, and rank {job.rank} may have "
            f"been elsewhere. {checkpoints.REMEDY} If all ranks read the same batches, set "
            f"state['args'] = {ANY_ARGS!r} before loading it. {to_go_on(place)}"
        )


def _stage_difference(saved: dict[str, Any] | None, own: dict[str, Any] | None) -> str:
    saved, own = saved or {}, own or {}
    names = [name for name in own or saved if (saved.get(name) or None) != (own.get(name) or None)]
    return " and ".join(
        "other fields" if name == "fields" else f"{name}={saved.get(name)}, not {own.get(name)}"
        for name in names
    )


def _describe(identity: Identity) -> str:
    size = "" if identity.rows is None else f" with {identity.rows} rows"
    return (identity.source or "a live object") + size
