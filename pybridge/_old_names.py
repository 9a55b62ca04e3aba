"""The private names in released pickles, which name a class or function by its module of the time.

Nothing is imported until a pickle asks for it.
"""

import sys
from functools import partial
from pkgutil import resolve_name
from types import ModuleType

from . import _jvm

#: For each old module, the names that it had, and what each is now.
MOVED = {
    "_source": {"Source": "sources:Source"},
    "_loader.description": dict.fromkeys(("Description", "FileDescription"), "sources:Source"),
    "_loader.arrow": {"ArrowFiles": "sources:Source"},
    "_settings": {"Settings": "_loader.settings:Settings"},
    "_position": {"Place": "_loader.position:Place"},
    "_stats": {
        name: f"_loader.stats:{name}" for name in ("LoaderStats", "MemoryStats", "memory_stats")
    },
    "_from_java": {"from_java": "_interop.from_java:from_java"},
    "_function": {"function": "_interop.function:function"},
    "_to_java": {"to_java": "_interop.loans:to_java"},
    "_jvm": {"start": "_jvm.runtime:start"},
}


def _find(old: str, name: str) -> object:
    if name not in MOVED[old]:
        raise AttributeError(f"module 'pybridge.{old}' has no attribute {name!r}")
    return resolve_name(f"pybridge.{MOVED[old][name]}")


for _old in MOVED:
    _module = _jvm if _old == "_jvm" else ModuleType(f"pybridge.{_old}")
    vars(_module)["__getattr__"] = partial(_find, _old)
    sys.modules[_module.__name__] = _module
