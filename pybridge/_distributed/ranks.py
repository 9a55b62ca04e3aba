"""Which rank of how many this process is."""

import os
from dataclasses import dataclass
from typing import Any

import torch.distributed as dist
from torch.utils.data import get_worker_info

from .._errors import BridgeTypeError, ShardingError, warn


@dataclass(frozen=True)
class Ranks:
    rank: int
    size: int
    #: The job's ranks that share the data, in this order, unless they are all of them.
    members: tuple[int, ...] = ()

    def can_talk(self) -> bool:
        """Whether they are several, and are exactly the ranks of a process group."""
        return self.size > 1 and (bool(self.members) or self == process_group())


def process_group() -> Ranks | None:
    if dist.is_available() and dist.is_initialized():
        return Ranks(dist.get_rank(), dist.get_world_size())
    return None


def members_of(group: Any) -> tuple[int, ...]:
    """The job's ranks in a process group. Unlike the group, they can be pickled."""
    if getattr(group, "ndim", None) == 1 and hasattr(group, "get_group"):  # A DeviceMesh.
        group = group.get_group()
    if process_group() and isinstance(group, int) and group == dist.GroupMember.NON_GROUP_MEMBER:
        raise _outside("that group")
    if not (dist.is_available() and isinstance(group, dist.ProcessGroup)):
        raise BridgeTypeError(
            f"group must be a process group, not {group!r}. Pass the data-parallel one, as from "
            "mesh.get_group('dp') or torch.distributed.new_group()."
        )
    try:
        return tuple(dist.get_process_group_ranks(group))
    except (KeyError, ValueError) as error:
        raise ShardingError(
            "group has been destroyed, or torch.distributed did not make it. Pass one from "
            "torch.distributed.new_group() or a DeviceMesh."
        ) from error


def ranks_in(members: tuple[int, ...]) -> Ranks:
    """This process's place among the job's ranks that ``members_of`` gave."""
    _check_dataloader_worker(None, None)
    job = process_group()
    if job is None or job.size <= max(members):
        raise ShardingError(
            f"This loader's group has the ranks {list(members)}, and the job has "
            f"{job.size if job else 'no process group'}. Make the Loader in the job that reads it."
        )
    if job.rank not in members:
        raise _outside(f"this loader's group, which has the ranks {list(members)}")
    whole = members == tuple(range(job.size))
    return job if whole else Ranks(members.index(job.rank), len(members), members)


def _outside(group: str) -> ShardingError:
    return ShardingError(
        f"Rank {dist.get_rank()} is not in {group}. Give each rank's Loader the data-parallel "
        "group that the rank is in."
    )


def resolve_ranks(rank: int | None, world_size: int | None) -> Ranks:
    """The arguments win, then ``torch.distributed``, then ``RANK`` and ``WORLD_SIZE``."""
    rank = 0 if world_size == 1 else rank
    _check_dataloader_worker(rank, world_size)
    if rank is not None and world_size is not None:
        return Ranks(rank, world_size)
    job = process_group() or _from_environment()
    if world_size is not None and world_size != job.size:
        raise ShardingError(
            f"world_size is {world_size} and the job has {job.size} rank(s), so this process's "
            "rank is unknown. Pass rank too."
        )
    if rank is not None and rank >= job.size:
        raise ShardingError(f"rank is {rank} and the job has {job.size}. Pass world_size too.")
    return job if rank is None else Ranks(rank, job.size)


def _check_dataloader_worker(rank: int | None, world_size: int | None) -> None:
    """Each of a job's ranks has a copy of the loader in each worker, which needs its own rank."""
    worker = get_worker_info()
    if worker is None or worker.num_workers == 1:
        return
    if rank is not None and world_size is not None and world_size % worker.num_workers == 0:
        job_ranks = world_size // worker.num_workers
        if worker.id in (rank % worker.num_workers, rank // job_ranks):
            return
    raise ShardingError(
        f"The {worker.num_workers} workers of this DataLoader would read the same data. Use the "
        "Loader in place of the DataLoader, with workers=. Or give each worker's Loader a rank of "
        "its own: rank * num_workers + id, with world_size * num_workers."
    )


def _from_environment() -> Ranks:
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE") or "1"
    if size == "1":
        return Ranks(0, 1)
    if not (rank.isdigit() and size.isdigit() and int(rank) < int(size)):
        raise ShardingError(
            f"WORLD_SIZE is {size!r} and RANK is {rank!r}, which names no rank. Start the process "
            "group before iterating, or pass rank and world_size."
        )
    return Ranks(int(rank), int(size))


def can_vote(ranks: Ranks) -> bool:
    """Whether the ranks can stop together through a ``Vote``. One rank needs none."""
    if ranks.size == 1:
        return False
    group = process_group()
    if group is None or group.size == 1:
        warn(
            "even=True needs torch.distributed to stop the ranks together, and it is not "
            "initialised: this rank gives all its batches. Start it first, or pass even=False."
        )
        return False
    if group.size != ranks.size and not ranks.members:
        raise ShardingError(
            f"even=True votes among all {group.size} ranks of the job, and this loader has "
            f"world_size={ranks.size}. Pass the data-parallel process group as group, in place of "
            "rank and world_size, or pass even=False."
        )
    return True
