"""What all ranks have taken from their own feeds, so that any rank's state serves every rank.

Its text is ``"digest:surplus,surplus,…"``, and either side may be empty. A rank's *surplus* is how
many more batches it has taken than there were steps: above 0 for a donor, and below for a receiver.
The digest is the sum of the ranks' digests of those batches. Saved states hold this text.
"""

from collections.abc import Iterable

#: A trainer's saved place is fewer steps than this behind the last one that was decided.
_REMEMBERED = 64


#: The surplus of each rank that has one, and the digest, which is 0 if there is nothing to check.
_Mark = tuple[dict[int, int], int]


class Tally:
    """The tally after each of an epoch's last few steps, which are counted from its start."""

    def __init__(self, text: str | None) -> None:
        digest, _, listed = (text or "").partition(":")
        surplus = {rank: int(count) for rank, count in enumerate(listed.split(",")) if count}
        self._start = self._latest = (surplus, int(digest or "0", 16))
        self._marks = {0: self._start}

    def surplus(self, rank: int, steps: int = 0) -> int:
        return self._after(steps)[0].get(rank, 0)

    def text(self, steps: int) -> str | None:
        surplus, digest = self._after(steps)
        ranks = range(max(surplus, default=-1) + 1)
        listed = ",".join(str(surplus.get(rank) or "") for rank in ranks).rstrip(",")
        return f"{f'{digest:016x}' if digest else ''}:{listed}" if digest or listed else None

    def starts_with(self, digests: Iterable[int]) -> bool:
        """Whether the ranks, with these digests at the start, are where the tally was saved."""
        return self._start[1] in (0, _total(digests))

    def record(self, steps: int, digests: Iterable[int], taken: Iterable[tuple[int, int]]) -> None:
        """Notes a step, for which some ranks have ``taken`` other than one batch. It may recur."""
        surplus, _ = self._marks[steps - 1]
        if taken:
            surplus = surplus | {rank: surplus.get(rank, 0) + count - 1 for rank, count in taken}
        self._marks[steps] = self._latest = surplus, _total(digests)
        self._marks.pop(steps - _REMEMBERED, None)

    def _after(self, steps: int) -> _Mark:
        """With no vote, each rank takes one batch a step, and knows nothing of the others' data."""
        if steps == 0:
            return self._start
        return self._marks.get(steps) or (self._latest[0], 0)


def unchecked(text: str | None) -> str | None:
    """The same tally, from which a resume goes on whatever the ranks' batches were."""
    listed = (text or "").partition(":")[2]
    return f":{listed}" if listed else None


def _total(digests: Iterable[int]) -> int:
    return sum(digests) % (1 << 64)
