"""Strings as one int32 array: their number, each one's length or -1, and then all code points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CODEC = "utf-32-le" if np.little_endian else "utf-32-be"


def decode(words: NDArray[Any]) -> list[str | None]:
    count = int(words[0])
    text = str(words[count + 1 :].data, _CODEC, "surrogatepass")
    strings: list[str | None] = []
    start = 0
    for length in words[1 : count + 1].tolist():
        if length < 0:
            strings.append(None)
        else:
            strings.append(text[start : start + length])
            start += length
    return strings


def encode(strings: Sequence[str | None]) -> NDArray[np.int32]:
    header = [len(strings), *(-1 if string is None else len(string) for string in strings)]
    points = "".join(filter(None, strings)).encode(_CODEC, "surrogatepass")
    return np.concatenate([np.array(header, np.int32), np.frombuffer(points, np.int32)])
