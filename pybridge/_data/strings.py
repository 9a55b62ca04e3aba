"""Strings as one int32 array: their number, each one's length or -1, and then all code points.

Lists of strings start with their own number and lengths, and then have all their strings.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CODEC = "utf-32-le" if np.little_endian else "utf-32-be"


def decode(words: NDArray[Any]) -> list[str | None]:
    count = int(words[0])
    return _split(str(words[count + 1 :].data, _CODEC, "surrogatepass"), words[1 : count + 1])


def decode_lists(words: NDArray[Any]) -> list[list[str | None] | None]:
    count = int(words[0])
    return _split(decode(words[count + 1 :]), words[1 : count + 1])


def encode(strings: Sequence[str | None]) -> NDArray[np.int32]:
    points = "".join(filter(None, strings)).encode(_CODEC, "surrogatepass")
    return np.concatenate([_header(strings), np.frombuffer(points, np.int32)])


def encode_lists(rows: Sequence[Sequence[str | None] | None]) -> NDArray[np.int32]:
    return np.concatenate([_header(rows), encode([item for row in rows for item in row or ()])])


def are_lists(rows: Sequence[Any]) -> bool:
    """Whether a field of text has a list in each row, as far as its first value shows."""
    return isinstance(next((row for row in rows if row is not None), None), list | tuple)


def _header(parts: Sequence[Sequence[Any] | None]) -> NDArray[np.int32]:
    return np.array([len(parts), *(-1 if part is None else len(part) for part in parts)], np.int32)


def _split(whole: Sequence[Any], lengths: NDArray[Any]) -> list[Any]:
    parts: list[Any] = []
    start = 0
    for length in lengths.tolist():
        if length < 0:
            parts.append(None)
        else:
            parts.append(whole[start : start + length])
            start += length
    return parts
