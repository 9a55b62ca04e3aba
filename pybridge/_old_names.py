"""Keeps old pickles loading: they name classes and functions by the module that had them then.

When a name that a pickle can hold moves, add its old place here. Nothing is imported until a
pickle asks for it.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

from . import _jvm

#: For each old module, the names that it had, and the module that has each now.
MOVED = {
    "_source": {"Source": "_loader.source"},
    "_settings": {"Settings": "_loader.settings"},
    "_position": {"Place": "_loader.position"},
    "_stats": dict.fromkeys(("LoaderStats", "MemoryStats", "memory_stats"), "_loader.stats"),
    "_from_java": {"from_java": "_interop.from_java"},
    "_function": {"function": "_interop.function"},
    "_to_java": {"to_java": "_interop.loans"},
    "_jvm": {"start": "_jvm.runtime"},
}


def _find(old: str, name: str) -> object:
    if name not in MOVED[old]:
        raise AttributeError(f"module 'pybridge.{old}' has no attribute {name!r}")
    return getattr(import_module(f"pybridge.{MOVED[old][name]}"), name)


for _old in MOVED:
    _module = _jvm if _old == "_jvm" else ModuleType(f"pybridge.{_old}")
    vars(_module)["__getattr__"] = partial(_find, _old)
    sys.modules[_module.__name__] = _module
