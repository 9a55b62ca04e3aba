"""Python objects that Java refers to by key, and keeps alive until it gives the key back."""

import itertools
from typing import Any

import jpype

from . import _jvm

kept: dict[int, Any] = {}

_keys = itertools.count(1)
_connected = False


def keep(value: object) -> int:
    """Returns the key, which Java gives back on any thread."""
    global _connected
    if not _connected:
        loans = _jvm.java_class("org.pybridge.Loans")
        loans.setLender(jpype.JProxy("java.util.function.LongConsumer", {"accept": _give_back}))
        _connected = True
    key = next(_keys)
    kept[key] = value
    return key


def _give_back(key: int) -> None:
    kept.pop(int(key), None)
