"""Training batches from the JVM into PyTorch, with no copy.

Importing this package starts no JVM. Its names load at first use, so that ``pybridge doctor`` can
run where torch or JPype is broken.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _exit as _exit
from . import _old_names as _old_names
from ._errors import (
    BridgeError,
    ClosedError,
    JavaError,
    JVMUnavailableError,
    MemoryLimitError,
    ShardingError,
)
from ._jvm.signals import holding_ctrl_c as _holding_ctrl_c

__version__ = "0.1.0"
__all__ = [
    "Batch",
    "BridgeError",
    "ClosedError",
    "Field",
    "JVMUnavailableError",
    "JavaError",
    "Loader",
    "MemoryLimitError",
    "Mix",
    "Ragged",
    "ShardingError",
    "from_java",
    "function",
    "java_class",
    "memory_stats",
    "sources",
    "start",
    "to_java",
]

if _TYPE_CHECKING:
    from . import sources
    from ._data.batch import Batch
    from ._data.field import Field
    from ._data.ragged import Ragged
    from ._interop.classes import java_class
    from ._interop.from_java import from_java
    from ._interop.function import function
    from ._interop.loans import to_java
    from ._jvm.runtime import start
    from ._loader.loader import Loader
    from ._loader.stats import memory_stats
    from ._mix.mix import Mix
else:
    _HOMES = {
        "Batch": "_data.batch",
        "Field": "_data.field",
        "Loader": "_loader.loader",
        "Mix": "_mix.mix",
        "Ragged": "_data.ragged",
        "from_java": "_interop.from_java",
        "function": "_interop.function",
        "java_class": "_interop.classes",
        "memory_stats": "_loader.stats",
        "start": "_jvm.runtime",
        "to_java": "_interop.loans",
    }

    def _load(module: str) -> object:
        with _holding_ctrl_c():
            return _import_module(f".{module}", __name__)

    def __getattr__(name: str) -> object:
        if name == "sources":
            return _load(name)
        if name not in _HOMES:
            raise AttributeError(f"module 'pybridge' has no attribute {name!r}")
        return globals().setdefault(name, getattr(_load(_HOMES[name]), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
