"""What a saved state keeps of its files: a few kilobytes, from which a changed one can be named.

The files are sorted by their names below their common folder, and cut into at most ``_RUNS`` runs.
Of each run it keeps the first name, the count, and two sums modulo a prime: of the files' hashes,
and of each hash times a hash of the name. If one file of a run is changed or new, the quotient of
the two differences is the hash of its name. All this is part of the state's format.
"""

import bisect
import hashlib
import json
import os

from .snapshot import Snapshot

_RUNS = 32
_PRIME = (1 << 61) - 1


class Summary:
    def __init__(self, snapshot: Snapshot, log: bytes = b"") -> None:
        """``log`` is what a table's log says of the files: their columns and partitions."""
        self._logged = bool(log)
        self._root = snapshot.root()
        skipped = len(os.path.join(self._root, ""))
        contents = {str(file.path)[skipped:]: file.content for file in snapshot.files}
        self._names = sorted(contents)
        self._hashes = {name: _hash(f"{name}/{content}") for name, content in contents.items()}
        #: Of the files' names, contents and order, and of the log.
        self.digest = f"{_hash(str(list(self._hashes.values())) + log.decode()):016x}"
        step = -(-len(self._names) // _RUNS)
        runs = [self._names[start : start + step] for start in range(0, len(self._names), step)]
        #: One string, since checkpoint libraries take lists and dicts apart.
        self.text = json.dumps([self.digest, [[run[0], *self._sums(run)] for run in runs]])

    def difference(self, saved: str) -> str | None:
        """Says how the files differ from those of another summary's ``text``, if they do."""
        digest, runs = json.loads(saved)
        if digest == self.digest:
            return None
        ends = [bisect.bisect_left(self._names, run[0]) for run in runs[1:]]
        for (first, *sums), start, end in zip(runs, [0, *ends], [*ends, None], strict=True):
            names = self._names[start:end]
            if self._sums(names) != sums:
                return self._explain(first, sums, names)
        if self._logged:
            return f"the table gives those in {self._root} other columns or partition values"
        return f"the files in {self._root} are in another order"

    def differs_only_in_content(self, saved: str) -> bool:
        """Whether another summary's ``text`` seems to be of the same names, with other hashes."""
        own, other = (json.loads(text) for text in (self.text, saved))
        return own != other and [run[:2] for run in own[1]] == [run[:2] for run in other[1]]

    def likeness(self, saved: str) -> int:
        """How many runs are as in another summary's ``text``."""
        own, other = (json.loads(text)[1] for text in (self.text, saved))
        return sum(run in other for run in own)

    def _explain(self, first: str, saved: list[int], names: list[str]) -> str:
        if first not in self._hashes:
            return f"{self._root / first} is no longer among the files"
        pairs = zip(self._sums(names), saved, strict=True)
        count, plain, weighted = (now - was for now, was in pairs)
        wanted = weighted * pow(plain, _PRIME - 2, _PRIME) % _PRIME
        if name := next((name for name in names if _hash(name) == wanted), None):
            return f"{self._root / name} {'is new' if count else 'has changed'}"
        if saved[0] == 1:
            return f"{self._root / next(name for name in names if name != first)} is new"
        what = "are gone" if count < 0 else "are new" if count > 0 else "have changed"
        return (
            f"files {what} among those from {self._root / names[0]} to {self._root / names[-1]}, "
            f"of which there were {saved[0]} and are {len(names)}"
        )

    def _sums(self, names: list[str]) -> list[int]:
        plain = sum(self._hashes[name] for name in names)
        weighted = sum(self._hashes[name] * _hash(name) for name in names)
        return [len(names), plain % _PRIME, weighted % _PRIME]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(text)).digest()[:8], "big") % _PRIME
