"""Makes sure that a loader can still fail and close once a source has filled the Java heap.

JPype needs heap for its first use of each class and method. If there is none, it tries to describe
the ``OutOfMemoryError``, which fails in the same way, and it never returns.
"""

from contextlib import suppress
from functools import cache

from .._interop.failures import from_thrown
from .._jvm.runtime import java_class

#: These need no heap themselves: see Java's ``HeapReserve``.
_METHODS = {
    "python.HandOff": ["peek", "waitUpTo", "starvation", "isReplaying", "cancel", "failure"],
    "engine.Engine": ["close", "takeCloseFailure", "closeAll"],
}


@cache
def prepare() -> None:
    from_thrown(java_class("java.lang.OutOfMemoryError")())
    for name, methods in _METHODS.items():
        for method in methods:
            # JPype looks the method up, and then finds that these arguments do not fit.
            with suppress(TypeError):
                getattr(java_class(f"org.pybridge.internal.{name}"), method)(None, None, None)
