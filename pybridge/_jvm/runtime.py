"""The JVM's life cycle: starting or joining it, and shutting it down."""

import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jpype

from .. import _exit
from .._errors import JVMUnavailableError, warn
from . import internals, jdks, launch_options, libraries, signals
from .classpath import entries, overlaps, running
from .properties import java_property, relax_javacpp

_CLOSE_MILLIS = 700
_CALLBACK_MILLIS = 200
_HOOK_MILLIS = 10_000

#: Options without which a program runs out of memory or gives the same results.
_SIZES = ("-Xmx", "-Xms", "-Xmn", "-Xss", "-XX:MaxRAM", "-XX:MaxDirectMemorySize")

#: Why this process can no longer use its JVM, or None. It is a plain global: every batch reads it.
unavailable: str | None = None

#: The threads on which Java is calling Python.
calling_threads: list[int] = []

_FORKED = (
    "This process was forked from one that runs a JVM, and a JVM does not survive a fork. Use "
    "pybridge in the parent, or start children with 'spawn': multiprocessing.get_context('spawn'), "
    "or DataLoader(..., multiprocessing_context='spawn')."
)
_EXITING = "Python is exiting, and the JVM has shut down."

_lock = threading.RLock()
_ready = False
_given_options: list[str] = []
_classes: dict[str, Any] = {}

#: The entries that any loader may use without naming them: the JVM's first, and those of ``start``.
_common: dict[Path, None] = {}


def start(
    classpath: entries.ClassPath = (),
    jvm_args: str | Iterable[str] = (),
    java_home: str | os.PathLike[str] | None = None,
) -> None:
    """Starts the JVM, or joins the one that runs. It is optional, and may be called again.

    ``classpath`` takes jars, folders, ``"lib/*"`` and Maven coordinates, and adds to what is there.
    ``jvm_args`` and ``java_home`` apply only when this call starts the JVM. Otherwise those that it
    lacks are an error, or a warning if they only size its memory.
    """
    paths = _start(classpath, jvm_args, java_home, None)
    with _lock:
        _common.update(dict.fromkeys(paths))


def start_for(source: str | None, classpath: entries.ClassPath) -> None:
    """As ``start``, for a loader that will look for the class named ``source``."""
    _start(classpath, (), None, source)
    with _lock, signals.holding_ctrl_c():
        running.check_unchanged(list(_common))


def _start(
    classpath: entries.ClassPath,
    jvm_args: str | Iterable[str],
    java_home: str | os.PathLike[str] | None,
    source: str | None,
) -> list[Path]:
    check_available()
    paths = entries.resolve(entries.parse(classpath), java_home)
    options = launch_options.normalise(jvm_args)
    with _lock, signals.holding_ctrl_c():
        launching = not jpype.isJVMStarted()
        if launching:
            _launch(jdks.find(java_home), options)
        if not _ready:
            _adopt(joined=not launching)
        if not launching:
            _check_not_late(options, java_home)
        if paths:
            running.check_unchanged(paths)
            searched = [Path(entry).resolve() for entry in running.class_path()]
            overlaps.refuse(paths, [*searched, *paths], source)
            running.extend(paths)
    return paths


def java_class(name: str) -> Any:
    """A class of the JDK or of pybridge's jar. Starts the JVM if need be."""
    if unavailable or name not in _classes:
        start()
        _classes[name] = jpype.JClass(name)
    return _classes[name]


def is_ready() -> bool:
    return _ready


def check_available() -> None:
    if unavailable is _EXITING and threading.current_thread() is not threading.main_thread():
        raise SystemExit  # Ends a daemon thread without a traceback.
    if unavailable:
        raise JVMUnavailableError(unavailable)
    if _ready and not jpype.isJVMStarted():
        raise JVMUnavailableError("The JVM was shut down, and cannot restart. Use a new process.")


def has_compiler() -> bool:
    return bool(java_class("java.lang.ModuleLayer").boot().findModule("jdk.compiler").isPresent())


def _launch(jdk: jdks.Jdk, options: list[str]) -> None:
    jdks.try_options(jdk, options)
    inherited = [entry for entry in jpype.getClassPath().split(os.pathsep) if entry]
    with signals.jvm_starting(), launch_options.environment():
        try:
            jpype.startJVM(
                *launch_options.defaults(),
                *options,
                jvmpath=str(jdk.library),
                classpath=[*filter(str.isascii, [str(jdks.own_jar())]), *inherited],
                interrupt=True,  # Despite the name: JPype then installs no signal handlers.
            )
        except (OSError, RuntimeError) as error:
            raise JVMUnavailableError(
                f"Java {jdk.version} in {jdk.home} did not start: {error}. Check jvm_args, and "
                "that this JDK is built for this machine; 'pybridge doctor' shows what is found."
            ) from error
    _given_options.extend(options)


def _adopt(joined: bool) -> None:
    """Sets up the collectors, forks and exit. ``joined``: another library started the JVM."""
    global _ready
    if joined:
        _check_joinable()
    inherited = [Path(entry).resolve() for entry in running.class_path()]
    _common.update({path: None for path in inherited if path != jdks.own_jar()})
    running.watch(list(_common))
    running.load_own_jars()
    libraries.tell_java()
    if joined:
        signals.jvm_joined()
    internals.separate_collectors()
    internals.disconnect_after_fork()
    run_hooks = internals.take_over_exit()
    _exit.at_exit(lambda: _shut_down(run_hooks))
    relax_javacpp()
    _ready = True


def _check_joinable() -> None:
    tasks = Path("/proc/self/task")
    if tasks.is_dir() and not any(map(_is_jvm_thread, tasks.iterdir())):
        raise JVMUnavailableError(_FORKED)
    if jpype.getJVMVersion()[0] < jdks.OLDEST:
        raise JVMUnavailableError(
            f"Another library has started Java {java_property('java.version')}, and pybridge needs "
            f"{jdks.OLDEST} or later. Set JAVA_HOME to a newer JDK before Python starts."
        )


def _is_jvm_thread(task: Path) -> bool:
    with suppress(OSError):
        return (task / "comm").read_text().startswith(("VM Thread", "JIT ", "Signal Dispatch"))
    return False


def _check_not_late(options: list[str], java_home: str | os.PathLike[str] | None) -> None:
    late = [option for option in options if option not in _given_options]
    if late:
        with suppress(TypeError):  # A trimmed runtime may lack java.management.
            runtime = jpype.JClass("java.lang.management.ManagementFactory").getRuntimeMXBean()
            late = [option for option in late if not runtime.getInputArguments().contains(option)]
    if java_home is not None:
        running = Path(java_property("java.home")).resolve()
        if not running.is_relative_to(Path(java_home).expanduser().resolve()):
            late.append(f"java_home={os.fspath(java_home)!r}")
    if late:
        message = (
            f"The JVM is already running, so these no longer apply: {' '.join(late)}. Call "
            "pybridge.start() before anything else uses Java."
        )
        if not all(option.startswith(_SIZES) for option in late):
            raise JVMUnavailableError(message)
        warn(message)


def _shut_down(run_hooks: Any) -> None:
    """Closes the sources, ends calls into Python and runs the hooks. It waits for nothing else."""
    global unavailable
    if not jpype.isJVMStarted():
        return
    unavailable = _EXITING
    signals.restore_jvm_handlers()
    try:
        # This comes first, since it frees the reserve of heap that loading a class may need.
        if engine := _classes.get("org.pybridge.internal.engine.Engine"):
            engine.closeAll(_CLOSE_MILLIS)
    finally:
        gate = jpype.JClass("org.pybridge.internal.python.Gate")
        if not gate.shut(_CALLBACK_MILLIS):
            for thread in tuple(calling_threads):
                internals.interrupt_thread(thread)
            gate.shut(_CALLBACK_MILLIS)
        if not run_hooks(_HOOK_MILLIS):
            print("pybridge: a Java shutdown hook did not end in 10 s", file=sys.stderr)


def _after_fork() -> None:
    global unavailable, _lock
    _lock = threading.RLock()
    if _ready or jpype.isJVMStarted():
        unavailable = _FORKED


os.register_at_fork(after_in_child=_after_fork)
