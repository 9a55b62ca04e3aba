"""The rules for an epoch: how it is shared among ranks, and what keeps them in step."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._distributed.agreement import other_rank_with, restarted
from .._distributed.ranks import Ranks, can_vote, process_group
from .._distributed.tally import Tally
from .._errors import BridgeValueError, ShardingError, warn
from . import handover, resuming
from .engine import Engine
from .position import Place, Position, Progress
from .settings import Settings


def plan_epoch(
    engine: Engine, settings: Settings, ranks: Ranks, start: Place, peeking: bool = False
) -> tuple[Any, Progress, bool]:
    """Returns Java's ``Plan``, its progress, and whether the ranks vote at each step.

    It raises or warns where an epoch from ``start`` would repeat or drop samples. A peek drops
    none, and gets no warning.
    """
    _check_shardable(engine, ranks.size, settings.workers)
    start = handover.fitted(engine, ranks, start)
    if engine.counted:
        even = bool(settings.even)
        # The ranks are even with no vote. It still shows one that has failed, or is out of step.
        votes = even and not engine.by_row and ranks.can_talk()
        plan = plan_counted(engine, settings, ranks, start)
        if not engine.by_row and 0 < engine.size() % int(plan.stepRows()) < ranks.size:
            resuming.check_even(start, even)
        if not (settings.drop_last or peeking) and (dropped := plan.dropped()):
            warn(
                f"The last {dropped} row(s) of this epoch are dropped, because they cannot give "
                f"each of {ranks.size} ranks a batch. Pass even=False to get every row."
            )
    else:
        votes = even = bool(settings.even) and not peeking and can_vote(ranks)
        # Uneven ranks may have loaded the state of one with more data.
        plan = engine.plan(ranks, start, exact=even or ranks.size == 1)
    resuming.check_rank(start, ranks.rank, engine.by_row)
    own = ranks.rank if ranks.size > 1 and not even else None
    start = replace(start, world_size=ranks.size, workers=settings.workers, rank=own)
    end, batches = (int(plan.end()), int(plan.batches())) if engine.by_row else (None, None)
    progress = Progress(start, int(plan.stride()), end, batches, ranks.rank, Tally(start.tally))
    progress.leg = (leg := plan.text(None)) and str(leg)
    return plan, progress, votes


def plan_counted(engine: Engine, settings: Settings, ranks: Ranks, start: Place) -> Any:
    plan = engine.plan(ranks, start, exact=bool(settings.even) or ranks.size == 1)
    if settings.drop_last and start.position == 0 and 0 < engine.size() < plan.stepRows():
        raise _all_dropped(
            engine.size(), settings, f"each of {ranks.size} ranks" * (ranks.size > 1)
        )
    return plan


def replica_check(plan: Any, ranks: Ranks, label: str) -> Callable[[], None] | None:
    """Where other groups must get the same batches, the check to call once the data is open."""
    job = process_group()
    if not (ranks.members and job and ranks.size < job.size):
        return None

    def check() -> None:
        if plan.isEndless():
            raise ShardingError(
                f"{label} is endless, so timing decides the order of its rows, and group has "
                f"{ranks.size} of the job's {job.size} ranks: the ranks of a replica would get "
                "different batches. Read it on one rank of each replica, with rank, world_size "
                "and even=False in place of group, and broadcast each batch to the others."
            )

    return check


def end_check(
    new: Progress, settings: Settings, ranks: Ranks, label: str, position: Position
) -> Callable[[], None]:
    """Call it before an epoch begins, and the result at the end of its data."""
    last, start, all_restarted = position.current, new.start, None
    abandoned = last and last.received < (last.batches or 0) and not position.is_chosen
    if abandoned and new.end and settings.shuffle and settings.even:
        all_restarted = restarted(ranks, start.epoch, new.end)

    def check() -> None:
        # In another epoch, or with another seed, one rank may well have another's rows.
        key, sums = f"rows/{label}/{settings.seed}/{start.epoch}", new.trail.check
        for total in sums.sums() if settings.check else ():
            if (other := other_rank_with(f"{key}/{total}", ranks)) is not None:
                raise ShardingError(str(sums.sameRows(f"rank {other}", f"rank {ranks.rank}")))
        if not (new.received or start.position) and (rows := new.trail.dropped.get()):
            many = f"any of {settings.workers} workers" * (settings.workers > 1)
            raise _all_dropped(rows, settings, many)
        if all_restarted:
            all_restarted()

    return check


def shared_settings(
    engine: Engine, settings: Settings, start: Place, interleave: int
) -> dict[str, object]:
    """The values that would repeat or drop samples if they differed between ranks."""
    if not engine.by_row:
        names = ["seed", "workers", "batch_size", "drop_last", "shuffle", "shuffle_buffer"]
        more: dict[str, object] = {"size": engine.size()} if engine.counted else {}
        if engine.is_elastic and settings.shuffle:
            # A loaded state's, which may not be the setting.
            more["interleave"] = interleave or None
        return {name: getattr(settings, name) for name in names} | more
    # Workers never change the order of such rows, and the seed and epoch only a shuffled one.
    shared: dict[str, object] = {"size": engine.rows, "batch_size": settings.batch_size}
    shared |= {"shuffle": settings.shuffle, "drop_last": settings.drop_last}
    if settings.shuffle:
        shared["seed"] = settings.seed
    if settings.even:
        shared["position"] = start.position
    if settings.even and settings.shuffle:
        shared["epoch"] = start.epoch
    return shared


def _check_shardable(engine: Engine, ranks: int, workers: int) -> None:
    name, shards = engine.name or "The source", ranks * workers
    if shards > 1 and not engine.traits.takesRanks():
        raise ShardingError(
            f"{name} is a bare BatchIterator, so all {shards} shards (ranks times workers) would "
            "give the same data. Implement BatchSource or RowSource, or use workers=1 and "
            "world_size=1."
        )
    if workers > 1 and not engine.traits.takesWorkers():
        raise ShardingError(
            f"{name} gives one stream of examples, which {workers} workers cannot split. Use a "
            "method that takes a Shard as its first parameter and reads only that part, or use "
            "workers=1."
        )


def _all_dropped(rows: int, settings: Settings, takers: str) -> BridgeValueError:
    return BridgeValueError(
        f"drop_last leaves this epoch empty: its {rows} row(s) do not make a batch of "
        f"{settings.batch_size}{takers and ' for ' + takers}. Lower batch_size, or pass "
        "drop_last=False."
    )
