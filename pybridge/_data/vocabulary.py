"""A ``Field``'s words and their ids, packed as ``Vocabulary.java`` reads them."""

import hashlib
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import BridgeTypeError, BridgeValueError

#: What one Java array holds.
_MOST_BYTES = (1 << 31) - 16
_LONG = np.dtype("<i8")
_held: weakref.WeakValueDictionary[str, "Vocabulary"] = weakref.WeakValueDictionary()


class Vocabulary(Mapping[str | int, int]):
    """The ids of words, which never change. A process holds equal ones once.

    It keeps no Python object for a word, until one is looked up here.
    """

    def __init__(self, packed: bytes, digest: str) -> None:
        self.packed, self.digest = packed, digest

    @property
    def ids(self) -> NDArray[np.int64]:
        """In rising order."""
        return self._entries[:, 0]

    def __len__(self) -> int:
        return int.from_bytes(self.packed[:8], "little")

    def __iter__(self) -> Iterator[str | int]:
        keys: list[int] = self._entries[:, 1].tolist()
        if not self.packed[8]:
            return iter(keys)
        text = self.packed[16 * (len(self) + 1) :]
        spans = zip([0, *keys], keys, strict=False)
        return (text[start:end].decode("utf-8", "surrogatepass") for start, end in spans)

    def __getitem__(self, word: str | int) -> int:
        return self._dict[word]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Vocabulary):
            return self.digest == other.digest
        return super().__eq__(other)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(zip(self, self.ids.tolist(), strict=True)),)

    def __repr__(self) -> str:
        """A saved state has a hash of this."""
        return f"<{len(self)} words, digest {self.digest}>"

    @property
    def _entries(self) -> NDArray[np.int64]:
        return np.frombuffer(self.packed, _LONG, 2 * len(self), 16).reshape(-1, 2)

    @cached_property
    def _dict(self) -> dict[str | int, int]:
        return dict(zip(self, self.ids.tolist(), strict=True))


def unpack(packed: bytes) -> Vocabulary:
    digest = hashlib.sha256(packed).hexdigest()[:32]
    return _held.setdefault(digest, Vocabulary(packed, digest))


def parse(given: Any) -> Vocabulary:
    """Checks a ``vocab`` argument. The same words with the same ids give the same result."""
    if isinstance(given, Vocabulary):
        return given
    _check_unambiguous(given)
    words = list(given) if isinstance(given, Mapping) else _sequence(given)
    if not words:
        raise BridgeValueError("vocab is empty. Give it at least one word, or pass only hash.")
    is_text = isinstance(words[0], str)
    if not is_text:
        words = _integers("word", words).tolist()
    elif not all(issubclass(kind, str) for kind in set(map(type, words))):
        raise _unfit("word", next(word for word in words if not isinstance(word, str)))
    if len(set(words)) < len(words):
        twice = next(word for word, count in Counter(words).items() if count > 1)
        raise BridgeValueError(f"vocab has {twice!r} more than once. Give each word one id.")
    if not isinstance(given, Mapping):
        return _pack(words, np.arange(len(words)), is_text)
    ids = _integers("id", list(given.values()))
    if ids.min() == -(1 << 63):
        raise BridgeValueError(f"vocab has the id {ids.min()}. Use ids above that.")
    order = np.argsort(ids, kind="stable")
    if not np.diff(ids[order]).all():
        by_word = np.array(sorted(range(len(words)), key=words.__getitem__))
        order = by_word[np.argsort(ids[by_word], kind="stable")]
    return _pack([words[index] for index in order.tolist()], ids[order], is_text)


def _check_unambiguous(given: Any) -> None:
    """Refuses what would give ids that were probably not meant."""
    if isinstance(given, Counter):
        raise BridgeTypeError(
            "vocab is a Counter, whose counts would become the ids. Pass a list of its words, as "
            "[word for word, _ in counts.most_common()]."
        )
    labels = getattr(given, "index", None)
    of_integers = getattr(getattr(given, "dtype", None), "kind", None) in ("i", "u")
    if of_integers and labels is not None and list(labels) != list(range(len(given))):
        raise BridgeTypeError(
            "vocab is a Series of integers with an index, so either could be the words. Pass its "
            "tolist() if the values are, or its to_dict() if they are the ids."
        )


def _sequence(given: Any) -> Sequence[Any]:
    """Takes the arrays of NumPy, torch, pandas, polars and pyarrow too."""
    ways = (getattr(given, name, None) for name in ("to_pylist", "tolist", "to_list"))
    words = next(filter(None, ways), lambda: given)()
    if isinstance(words, Sequence) and not isinstance(words, str | bytes | bytearray):
        return words
    if isinstance(given, set | frozenset):
        remedy = "Its order, and so each id, would differ between runs. Pass sorted(words)."
    else:
        remedy = "Pass a list of the words, or a dict from each to its id."
    raise BridgeTypeError(
        f"vocab must be a sequence or a mapping, not a {type(given).__name__}. {remedy}"
    )


def _integers(what: str, values: Sequence[Any]) -> NDArray[np.int64]:
    for kind in set(map(type, values)):
        if kind is bool or not issubclass(kind, int | np.integer):
            raise _unfit(what, next(value for value in values if type(value) is kind))
    try:
        return np.fromiter(map(int, values), _LONG, len(values))
    except OverflowError:
        beyond = next(value for value in values if not -(1 << 63) <= int(value) < 1 << 63)
        raise BridgeValueError(
            f"vocab has the {what} {beyond}, which int64 does not hold. Leave it out."
        ) from None


def _unfit(what: str, value: Any) -> BridgeTypeError:
    if what == "id":
        remedy = "Map each word to a whole number."
    elif value is None or (isinstance(value, float) and np.isnan(value)):
        remedy = "Leave it out, and pass the id for a null as fill."
    else:
        remedy = "Its words must be all str or all int."
    return BridgeTypeError(f"vocab has the {what} {value!r}. {remedy}")


def _pack(words: Sequence[Any], ids: NDArray[Any], is_text: bool) -> Vocabulary:
    table = np.empty((len(words) + 1, 2), _LONG)
    table[0] = len(words), is_text
    table[1:, 0] = ids
    text = b""
    if is_text:
        joined = "".join(words)
        text = joined.encode("utf-8", "surrogatepass")
        if not joined.isascii():
            words = [word.encode("utf-8", "surrogatepass") for word in words]
        table[1:, 1] = np.fromiter(map(len, words), _LONG, len(words)).cumsum()
    else:
        table[1:, 1] = words
    if table.nbytes + len(text) > _MOST_BYTES:
        raise BridgeValueError(
            f"vocab has {table.nbytes + len(text)} bytes, and may have {_MOST_BYTES}. Leave out "
            "the rare words, and give the Field a hash for those."
        )
    return unpack(table.tobytes() + text)
