"""The rules for an epoch: how it is shared among ranks, and what keeps them in step."""

from dataclasses import dataclass, replace

from .._distributed.agreement import Restart
from .._distributed.ranks import (
    Ranks,
    RowSteps,
    can_vote,
    check_shardable,
    process_group,
    warn_of_dropped_rows,
)
from . import saved_state
from .engine import Engine
from .position import Place, Position
from .settings import Settings


@dataclass(frozen=True)
class EpochPlan:
    start: Place
    #: For a ``RowSource``, whose steps are known beforehand; else None.
    steps: RowSteps | None
    #: Whether the ranks vote at each step on whether all have a batch.
    votes: bool
    #: Whether the source must have ``start.position`` batches. If not, the state may be that of a
    #: rank with more data, and a source that ends sooner is no error.
    exact: bool
    #: The batches that this rank gets from ``start`` on, if that is known beforehand.
    batches: int | None


def plan_epoch(engine: Engine, settings: Settings, ranks: Ranks, start: Place) -> EpochPlan:
    """Raises or warns where an epoch from ``start`` would repeat or drop samples."""
    steps, batches, votes, even = None, None, False, False
    if engine.kind == "ROWS":
        steps = row_steps(engine, settings, ranks, start.position)
        warn_of_dropped_rows(steps)
        batches = steps.batches
    elif engine.counted:
        saved_state.check_sharding(start, ranks.size, settings.workers)
        whole = row_steps(engine, settings, ranks, 0)
        saved_state.check_even(start, whole)
        warn_of_dropped_rows(whole)
        batches, even = whole.batches - start.position, bool(settings.even)
        # The ranks are even with no vote. It still shows one that has failed, or is out of step.
        votes = even and ranks.size > 1 and ranks == process_group()
    else:
        check_shardable(engine.kind, engine.name, ranks.size, settings.workers)
        saved_state.check_sharding(start, ranks.size, settings.workers)
        votes = even = settings.even and can_vote(ranks)
    saved_state.check_rank(start, ranks.rank)
    own = ranks.rank if ranks.size > 1 and not (steps or even) else None
    start = replace(start, world_size=ranks.size, workers=settings.workers, rank=own)
    return EpochPlan(start, steps, votes, exact=even or ranks.size == 1, batches=batches)


def row_steps(engine: Engine, settings: Settings, ranks: Ranks, position: int) -> RowSteps:
    """Only for a ``RowSource`` or a counted source, which always has a ``batch_size``."""
    assert settings.batch_size is not None
    return RowSteps(
        engine.size(), position, settings.batch_size, ranks, settings.drop_last, settings.even
    )


def shared_settings(engine: Engine, settings: Settings, start: Place) -> dict[str, object]:
    """The values that would repeat or drop samples if they differed between ranks."""
    if engine.rows is None:
        names = ("seed", "workers", "batch_size", "shuffle")
        return {name: getattr(settings, name) for name in names}
    # Workers never change a RowSource's order, and the seed and epoch only a shuffled one.
    shared: dict[str, object] = {"size": engine.rows, "batch_size": settings.batch_size}
    shared |= {"shuffle": settings.shuffle, "drop_last": settings.drop_last}
    if settings.shuffle:
        shared["seed"] = settings.seed
    if settings.even:
        shared["position"] = start.position
    if settings.even and settings.shuffle:
        shared["epoch"] = start.epoch
    return shared


def restart_check(plan: EpochPlan, settings: Settings, position: Position) -> Restart | None:
    """The check that is due if this rank abandoned the last epoch of a shuffled ``RowSource``."""
    last, steps = position.current, plan.steps
    if not (last and last.steps and steps and settings.shuffle and settings.even):
        return None
    abandoned = last.received < last.steps.batches and not position.is_chosen
    return Restart.among(steps.ranks, plan.start.epoch, steps.size) if abandoned else None
