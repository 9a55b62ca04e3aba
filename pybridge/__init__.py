"""Training batches from the JVM into PyTorch, with no copy.

Importing this package starts no JVM. Its names load at first use, so that ``pybridge doctor`` can
run where torch or JPype is broken.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _exit as _exit
from ._errors import (
    BridgeError,
    ClosedError,
    JavaError,
    JVMUnavailableError,
    MemoryLimitError,
    ShardingError,
)

__version__ = "0.1.0"
__all__ = [
    "Batch",
    "BridgeError",
    "ClosedError",
    "JVMUnavailableError",
    "JavaError",
    "Loader",
    "MemoryLimitError",
    "Ragged",
    "ShardingError",
    "from_java",
    "function",
    "memory_stats",
    "start",
    "to_java",
]

if _TYPE_CHECKING:
    from ._batch import Batch
    from ._from_java import from_java
    from ._function import function
    from ._jvm import start
    from ._loader import Loader
    from ._ragged import Ragged
    from ._stats import memory_stats
    from ._to_java import to_java
else:
    _HOMES = {"start": "jvm", "memory_stats": "stats"}

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'pybridge' has no attribute {name!r}")
        module = _import_module(f"._{_HOMES.get(name, name.lower())}", __name__)
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
