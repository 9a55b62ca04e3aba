"""Every use of the internals of JPype and the JDK. A test fails when one of them changes.

Each workaround runs under ``cure``: if it no longer works it warns, and the JVM starts without it.
"""

import ctypes
import functools
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import _jpype
import jpype
import jpype.config
from jpype import JClass

from .._errors import warn

#: Add a version once its JPypeContext.onShutdown is the same and tests/jvm/test_fork.py passes.
FORK_TESTED = ("1.8.1",)


@contextmanager
def cure(without_it: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn(
            f"pybridge could not adjust JPype {jpype.__version__} on this JDK ({error!r}), so "
            f"{without_it}. JPype 1.8 on JDK 17 to 25 is known to work."
        )


def separate_collectors() -> None:
    """Removes the two links by which JPype has each garbage collector trigger the other."""
    with cure("Python's collections may force Java's, and hang a forked child"):
        if _jpype._collect in gc.callbacks:
            gc.callbacks.remove(_jpype._collect)
    with cure("Java's collections may force Python's"):
        JClass("org.pybridge.internal.python.JPypeInternals").disarmSentinel(_reference_queue())


def disconnect_after_fork() -> None:
    """Tells JPype in a forked child that the JVM is gone, as dropping a Java object can hang there.

    That is a call to a native function, which would crash if its signature had changed. So on a
    version that is not tested it is left out, and a fork warns.
    """
    if jpype.__version__ not in FORK_TESTED:
        message = (
            f"pybridge could not adjust JPype {jpype.__version__}, on which forking is not tested, "
            "so a forked child that drops a Java object may hang. Start children with 'spawn', or "
            f"install JPype1=={FORK_TESTED[-1]}."
        )
        os.register_at_fork(after_in_parent=functools.cache(lambda: warn(message)))
        return
    with cure("a forked child that drops a Java object may hang"):
        stopped = ctypes.PyDLL(_jpype.__file__).Java_org_jpype_JPypeContext_onShutdown
        stopped.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
        stopped.restype = None
        context = int(_context().getContext())
        os.register_at_fork(after_in_child=lambda: stopped(None, None, context))


def take_over_exit() -> Callable[[int], bool]:
    """Keeps JPype from waiting for Java's threads at exit.

    Returns a function that runs the shutdown hooks instead, and says if they ended in that many
    milliseconds.
    """
    jpype.config.onexit = False
    hooks = None
    with cure("Java's shutdown hooks will not run"):
        void = JClass("java.lang.invoke.MethodType").methodType(JClass("java.lang.Void").TYPE)
        registry = _class("java.lang.ApplicationShutdownHooks")
        threads = _lookup().findStaticGetter(registry, "hooks", _class("java.util.IdentityHashMap"))
        shutdown = _lookup().findStatic(_class("java.lang.Shutdown"), "shutdown", void)
        hooks = shutdown, threads.invokeWithArguments()

    def run_hooks(millis: int) -> bool:
        internals = JClass("org.pybridge.internal.python.JPypeInternals")
        with cure("the exit may crash"):
            internals.prepareShutdown(_context(), _reference_queue())
        return hooks is None or bool(internals.runWithin(*hooks, millis))

    return run_hooks


def shared_class_loader() -> Any:
    """Sees the system class path, and whatever was added through JPype."""
    return _context().getClassLoader()


def append_to_class_path(path: Path, above_system: bool) -> None:
    """Extends the system class path, so that a library finds all as under ``java -cp``."""
    uri = path.as_uri() + ("/" if path.is_dir() else "")
    url = JClass("java.net.URI")(uri).toURL()
    system = JClass("java.lang.ClassLoader").getSystemClassLoader()
    if not above_system and not isinstance(system, JClass("java.net.URLClassLoader")):
        with cure("libraries that search the system class path will not see added jars"):
            search_path = _class("jdk.internal.loader.URLClassPath")
            field = _lookup().findGetter(system.getClass(), "ucp", search_path)
            add = _lookup().unreflect(search_path.getMethod("addURL", url.getClass()))
            add.invokeWithArguments(field.invokeWithArguments(system), url)
            return
    shared_class_loader().addURL(url)


def interrupt_thread(identifier: int) -> None:
    """Raises ``SystemExit`` in a thread that runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(identifier), ctypes.py_object(SystemExit)
    )


def _context() -> Any:
    return JClass("org.jpype.JPypeContext").getInstance()


def _reference_queue() -> Any:
    return JClass("org.jpype.ref.JPypeReferenceQueue").getInstance()


def _class(name: str) -> Any:
    return JClass("java.lang.Class").forName(name, False, None)


@functools.cache
def _lookup() -> Any:
    """A lookup with access to the JDK's own members, which opens no module to other code."""
    lookup = _class("java.lang.invoke.MethodHandles$Lookup")
    integer = JClass("java.lang.Integer")
    of_class = _class("java.lang.Class")
    hidden = lookup.getDeclaredConstructor(of_class, of_class, integer.TYPE)
    factory = JClass("sun.reflect.ReflectionFactory").getReflectionFactory()
    trusted = integer(-1)
    return factory.newConstructorForSerialization(lookup, hidden).newInstance(
        _class("java.lang.Object"), None, trusted
    )
