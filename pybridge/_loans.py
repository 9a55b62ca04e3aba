"""Python objects that Java refers to by key, and keeps alive until it gives the key back."""

import itertools
from typing import Any

import jpype

from . import _jvm

kept: dict[int, Any] = {}

_keys = itertools.count(1)
_connected = False


def new_key() -> int:
    """Returns a key for ``kept``, which Java gives back on any thread.

    The caller has the key before anything is kept under it, so no exception can lose it.
    """
    global _connected
    if not _connected:
        loans = _jvm.java_class("org.pybridge.Loans")
        loans.setLender(jpype.JProxy("java.util.function.LongConsumer", {"accept": give_back}))
        _connected = True
    return next(_keys)


def give_back(key: int) -> None:
    """Keys are never reused, so it is harmless to give one back twice."""
    kept.pop(int(key), None)
