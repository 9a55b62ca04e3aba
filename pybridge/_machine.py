"""How much memory this process may count on."""

import math
import os
import re
from pathlib import Path

from ._errors import BridgeValueError, whole_number

#: The share of a rank's memory that is the default for the Java heap, and for each loader's limit.
SHARE = 0.25

#: Each launcher's variables for its number of tasks: on this machine, and in the whole job. MPI
#: comes first, since it may run inside Slurm.
_TASKS = (
    ("OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE"),
    ("MPI_LOCALNRANKS", "PMI_SIZE"),
    ("SLURM_STEP_TASKS_PER_NODE", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_NTASKS_PER_NODE", "SLURM_NTASKS"),
)
_USUAL_RANKS_ON_A_NODE = 8
_LARGEST_LIMIT = 1 << 62


def local_ranks(world_size: int = 1) -> int:
    """The ranks on this machine, from the launcher; else a guess from the size of the job."""
    if ranks := _count("LOCAL_WORLD_SIZE"):
        return ranks
    world_size = max(world_size, _count("WORLD_SIZE"))
    for here, in_all in _TASKS:
        if _count(here) and _count(in_all):
            # A task is not always a rank: it may spawn several.
            return _count(here) * math.ceil(world_size / _count(in_all))
        if _count(here) > 1:
            return _count(here)
    return min(world_size, _USUAL_RANKS_ON_A_NODE)


def total_memory(root: Path = Path("/")) -> int:
    """The machine's memory, or the tightest limit of a control group above this process."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / ("memory" if controllers else "")
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            text = _read(
                mount / folder / ("memory.limit_in_bytes" if controllers else "memory.max")
            )
            if text.strip().isdigit():
                limits.append(int(text))
    return min(limits)


def default_memory_limit(world_size: int = 1) -> int:
    return int(total_memory() * SHARE / local_ranks(world_size))


def parse_memory_limit(limit: int | float | str) -> int:
    """Reads bytes, or text such as ``"2GiB"``. ``GB`` is 10^9; ``G`` is 2^30, as in ``-Xmx``."""
    if isinstance(limit, str):
        found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?b|i)?|b)?\s*", limit.lower())
        if not found:
            raise BridgeValueError(
                f"memory_limit={limit!r} is not a size. Pass bytes, or text such as '2GiB'."
            )
        power = "kmgt".index(found[2]) + 1 if found[2] else 0
        limit = int(float(found[1]) * (1000 if found[3] == "b" else 1024) ** power)
    elif isinstance(limit, float) and limit.is_integer():
        limit = int(limit)
    return min(whole_number("memory_limit", limit, least=1), _LARGEST_LIMIT)


def format_bytes(count: float) -> str:
    unit = 0
    while count >= 1024 and unit < 4:
        count, unit = count / 1024, unit + 1
    return f"{count:.1f}".removesuffix(".0") + " " + ("B", "KiB", "MiB", "GiB", "TiB")[unit]


def _count(variable: str) -> int:
    """The variable's number, or 0. For Slurm's lists by node, such as ``1,4(x2)``, the largest."""
    return max(map(int, re.findall(r"(?:^|,)(\d+)", os.environ.get(variable, ""))), default=0)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
