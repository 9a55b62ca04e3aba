"""Which rank of how many this process is."""

import os
from dataclasses import dataclass

import torch.distributed as dist
from torch.utils.data import get_worker_info

from .._errors import ShardingError, warn


@dataclass(frozen=True)
class Ranks:
    rank: int
    size: int


def process_group() -> Ranks | None:
    if dist.is_available() and dist.is_initialized():
        return Ranks(dist.get_rank(), dist.get_world_size())
    return None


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
    if group.size != ranks.size:
        raise ShardingError(
            f"even=True votes among all {group.size} ranks of the job, and this loader has "
            f"world_size={ranks.size}. Pass even=False, and give each rank as many batches."
        )
    return True
