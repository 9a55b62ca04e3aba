"""Makes sure that a loader can still fail and close once a source has filled the Java heap.

JPype needs heap for its first use of each class and method. If there is none, it tries to describe
the ``OutOfMemoryError``, which fails in the same way, and it never returns.
"""

from contextlib import suppress
from functools import cache

from .._interop.failures import from_thrown, to_error
from .._jvm.runtime import java_class

#: These need no heap themselves: see Java's ``HeapReserve``.
_METHODS = {
    "python.HandOff": "take offeredLayout peek waitUpTo starvation isReplaying cancel failure",
    "engine.Engine": "askSize askSchema close takeCloseFailure closeAll",
    "engine.Inquiry": "waitUpTo failure",
}


def reserve() -> None:
    """Call it before a source is given work. It raises if the heap is full already."""
    _look_up_methods()
    failure = java_class("org.pybridge.internal.engine.Engine").reserveHeap()
    if failure is not None:
        raise to_error(failure)


@cache
def _look_up_methods() -> None:
    from_thrown(java_class("java.lang.OutOfMemoryError")())
    for name, methods in _METHODS.items():
        for method in methods.split():
            # JPype looks the method up, and then finds that these arguments do not fit.
            with suppress(TypeError):
                getattr(java_class(f"org.pybridge.internal.{name}"), method)(None, None, None)
