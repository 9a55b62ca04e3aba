"""Who handles which signal. The JVM needs the fault signals; Python keeps the rest."""

import ctypes
import faulthandler
import functools
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_SIGACTION_BYTES = 256  # More than struct sigaction on any platform; it is only saved and restored.

_libc = ctypes.CDLL(None)
_jvm_handlers: dict[int, Any] = {}


@contextmanager
def jvm_starting() -> Iterator[None]:
    """Lets the JVM install its fault handlers, and then keeps them in place."""
    wanted = faulthandler.is_enabled()
    faulthandler.disable()
    try:
        yield
    except BaseException:
        if wanted:
            _enable_on_stderr()
        raise
    _keep_jvm_handlers(wanted)


def jvm_joined() -> None:
    """Takes Python's handlers back from a JVM that another library started."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if callable(handler := signal.getsignal(number)):
                signal.signal(number, handler)
    wanted = faulthandler.is_enabled()
    _save_handlers()
    faulthandler.disable()
    if _is_jvm_code(_jvm_handlers[signal.SIGSEGV]):
        # If faulthandler came first, disabling it has put back what was there before either.
        restore_jvm_handlers()
    _keep_jvm_handlers(wanted)


def restore_jvm_handlers() -> None:
    """Compiled Java code faults on purpose, for null checks and safepoints."""
    for number, action in _jvm_handlers.items():
        _libc.sigaction(number, action, None)


def _save_handlers() -> None:
    for number in _FAULTS:
        _jvm_handlers[number] = ctypes.create_string_buffer(_SIGACTION_BYTES)
        _libc.sigaction(number, None, _jvm_handlers[number])


def _is_jvm_code(action: Any) -> bool:
    """A sigaction starts with its handler, and a Dl_info with the name of a library."""
    info = (ctypes.c_char_p * 4)()
    found = _libc.dladdr(ctypes.c_void_p.from_buffer(action), info)
    return bool(found) and b"libjvm" in (info[0] or b"")


def _enable_on_stderr() -> None:
    with suppress(OSError, ValueError, RuntimeError, AttributeError):
        faulthandler.enable(sys.__stderr__ or sys.stderr)


def _keep_jvm_handlers(wanted: bool) -> None:
    """Leaves faulthandler enabled for good underneath, because then enabling it installs nothing.

    Repairing after each ``enable()`` instead would leave a moment in which a running worker's null
    check kills the process. ``disable()`` now only silences it.
    """
    enable = faulthandler.enable
    nowhere = os.open(os.devnull, os.O_WRONLY)
    _save_handlers()
    enable(nowhere)
    restore_jvm_handlers()

    @functools.wraps(enable)
    def guarded_enable(*args: Any, **kwargs: Any) -> None:
        nonlocal wanted
        enable(*args, **kwargs)
        restore_jvm_handlers()
        wanted = True

    @functools.wraps(faulthandler.disable)
    def guarded_disable() -> bool:
        nonlocal wanted
        was = wanted
        guarded_enable(nowhere)
        wanted = False
        return was

    vars(faulthandler).update(
        enable=guarded_enable, disable=guarded_disable, is_enabled=lambda: wanted
    )
    if wanted:
        _enable_on_stderr()
