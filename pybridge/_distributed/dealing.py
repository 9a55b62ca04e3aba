"""The rule by which ranks that have batches fill a step for those that have run out.

Every rank computes it from the vote. It remembers nothing but the step's number, so a resumed epoch
deals as an unbroken one does. Saved states depend on it.
"""

from collections.abc import Sequence


def asked(counts: Sequence[int], live: Sequence[int], step: int) -> list[int]:
    """How many batches each rank should have for the step: the live ones make up the deficit."""
    wanted = list(counts)
    for turn in range(len(counts) - sum(counts)):
        wanted[live[(step + turn) % len(live)]] += 1
    return wanted


def routes(counts: Sequence[int]) -> list[tuple[int, int]]:
    """The donor and the receiver of each batch to send, in order. A donor keeps its first batch."""
    donors = [rank for rank, count in enumerate(counts) for _ in range(count - 1)]
    receivers = [rank for rank, count in enumerate(counts) if count == 0]
    return list(zip(donors, receivers, strict=True))
