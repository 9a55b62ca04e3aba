"""The process's one JVM: starting or joining it, its class path, and its end."""

import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jpype

from . import (
    __version__,
    _classpath,
    _exit,
    _hidden,
    _internals,
    _jars,
    _jdk,
    _machine,
    _options,
    _signals,
)
from ._errors import JVMUnavailableError, warn

_CLOSE_MILLIS = 700
_CALLBACK_MILLIS = 200
_HOOK_MILLIS = 10_000

#: Why this process can no longer use its JVM. It is read for every batch.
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
_on_path: dict[Path, float | None] = {}
_above_system = False
_classes: dict[str, Any] = {}


def start(
    classpath: _classpath.ClassPath = (),
    jvm_args: str | Iterable[str] = (),
    java_home: str | os.PathLike[str] | None = None,
) -> None:
    """Starts the JVM, or joins the one that runs. It is optional, and may be called again.

    ``classpath`` takes jars, folders, ``"lib/*"`` and Maven coordinates, and adds to what is there.
    ``jvm_args`` and ``java_home`` apply only when this call starts the JVM, and otherwise warn.
    """
    start_for(None, classpath, jvm_args, java_home)


def start_for(
    source: str | None,
    classpath: _classpath.ClassPath,
    jvm_args: str | Iterable[str] = (),
    java_home: str | os.PathLike[str] | None = None,
) -> None:
    """As ``start``, for a loader that will look for the class named ``source``."""
    check_available()
    paths = _classpath.resolve(_classpath.parse(classpath), java_home)
    options = _options.normalise(jvm_args)
    with _lock:
        launching = not jpype.isJVMStarted()
        if launching:
            _launch(_jdk.find(java_home), options)
        if not _ready:
            _adopt(joined=not launching)
        if not launching:
            _warn_of_late(options, java_home)
        _extend_class_path(paths)
        if paths:
            _hidden.report(paths, [Path(entry).resolve() for entry in class_path()], source)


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


def class_path() -> list[str]:
    """Everything that a source can be loaded from or compiled against."""
    told = java_property("java.class.path").split(os.pathsep)
    added = [
        str(jpype.JClass("java.nio.file.Paths").get(url.toURI()))
        for url in _internals.shared_class_loader().getURLs()
    ]
    return list(dict.fromkeys(filter(os.path.exists, [*told, *added, *map(str, _on_path)])))


def has_compiler() -> bool:
    return bool(java_class("java.lang.ModuleLayer").boot().findModule("jdk.compiler").isPresent())


def java_property(name: str) -> str:
    return str(jpype.JClass("java.lang.System").getProperty(name, ""))


def _launch(jdk: _jdk.Jdk, options: list[str]) -> None:
    _jdk.try_options(jdk, options)
    inherited = [entry for entry in jpype.getClassPath().split(os.pathsep) if entry]
    with _signals.jvm_starting(), _options.environment():
        try:
            jpype.startJVM(
                *_options.defaults(),
                *options,
                jvmpath=str(jdk.library),
                classpath=[*filter(str.isascii, [str(_jdk.own_jar())]), *inherited],
                interrupt=True,  # Despite the name: JPype then installs no signal handlers.
            )
        except (OSError, RuntimeError) as error:
            raise JVMUnavailableError(
                f"Java {jdk.version} in {jdk.home} did not start: {error}. Check jvm_args, and "
                "that this JDK is built for this machine; 'pybridge doctor' shows what is found."
            ) from error
    _given_options.extend(options)


def _adopt(joined: bool) -> None:
    """Makes a running JVM safe to train beside."""
    global _ready
    if joined:
        _check_joinable()
    _load_own_jar()
    if joined:
        _signals.jvm_joined()
    _internals.separate_collectors()
    _internals.disconnect_after_fork()
    run_hooks = _internals.take_over_exit()
    _exit.at_exit(lambda: _shut_down(run_hooks))
    _relax_javacpp()
    _ready = True


def _check_joinable() -> None:
    tasks = Path("/proc/self/task")
    if tasks.is_dir() and not any(map(_is_jvm_thread, tasks.iterdir())):
        raise JVMUnavailableError(_FORKED)
    if jpype.getJVMVersion()[0] < _jdk.OLDEST:
        raise JVMUnavailableError(
            f"Another library has started Java {java_property('java.version')}, and pybridge needs "
            f"{_jdk.OLDEST} or later. Set JAVA_HOME to a newer JDK before Python starts."
        )


def _is_jvm_thread(task: Path) -> bool:
    with suppress(OSError):
        return (task / "comm").read_text().startswith(("VM Thread", "JIT ", "Signal Dispatch"))
    return False


def _load_own_jar() -> None:
    global _above_system
    shared = _internals.shared_class_loader()
    if shared.getResource("org/pybridge/Engine.class") is None:
        _internals.append_to_class_path(_jdk.own_jar(), above_system=False)
    _on_path[_jdk.own_jar()] = None
    engine = jpype.JClass("org.pybridge.Engine").class_
    # Jars must go where they can see pybridge's classes.
    _above_system = engine.getClassLoader() == shared
    found = engine.getPackage().getImplementationVersion()
    if found is not None and not _above_system and str(found) != __version__:
        where = engine.getProtectionDomain().getCodeSource().getLocation()
        if "pybridge" in str(where).rpartition("/")[2]:
            raise JVMUnavailableError(
                f"The JVM has loaded pybridge {found} from {where}, and this package is "
                f"{__version__}. Take that jar off the class path: the package brings its own."
            )


def _relax_javacpp() -> None:
    """JavaCPP's limits default to the heap's size, and count torch's memory against it."""
    system = jpype.JClass("java.lang.System")
    share = _machine.total_memory() // _machine.local_ranks()
    for name, value in (("maxPhysicalBytes", 0), ("maxBytes", share)):
        key = f"org.bytedeco.javacpp.{name}"
        if not java_property(key) and not java_property(key.lower()):
            system.setProperty(key, str(value))


def _warn_of_late(options: list[str], java_home: str | os.PathLike[str] | None) -> None:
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
        warn(
            f"The JVM is already running, so these no longer apply: {' '.join(late)}. Call "
            "pybridge.start() before anything else uses Java."
        )


def _extend_class_path(paths: list[Path]) -> None:
    for path in paths:
        modified = path.stat().st_mtime if path.is_file() else None
        if path in _on_path:
            if _on_path[path] not in (None, modified):
                warn(
                    f"{path} has changed since the JVM opened it. Restart Python to use all of it."
                )
            continue
        _internals.append_to_class_path(path, _above_system)
        _on_path[path] = modified
        jpype.JClass("java.lang.System").setProperty(
            "java.class.path", java_property("java.class.path") + os.pathsep + str(path)
        )
        if _jars.summary(path).offers_drivers:
            finder = jpype.JClass("org.pybridge.internal.ClassFinder")
            finder.registerDrivers(_internals.shared_class_loader())


def _shut_down(run_hooks: Any) -> None:
    """Closes the sources, ends calls into Python and runs the hooks. It waits for nothing else."""
    global unavailable
    if not jpype.isJVMStarted():
        return
    unavailable = _EXITING
    _signals.restore_jvm_handlers()
    gate = jpype.JClass("org.pybridge.internal.Gate")
    try:
        jpype.JClass("org.pybridge.Engine").closeAll(_CLOSE_MILLIS)
    finally:
        if not gate.shut(_CALLBACK_MILLIS):
            for thread in tuple(calling_threads):
                _internals.interrupt_thread(thread)
            gate.shut(_CALLBACK_MILLIS)
        if not run_hooks(_HOOK_MILLIS):
            print("pybridge: a Java shutdown hook did not end in 10 s", file=sys.stderr)


def _after_fork() -> None:
    global unavailable, _lock
    _lock = threading.RLock()
    if _ready or jpype.isJVMStarted():
        unavailable = _FORKED


os.register_at_fork(after_in_child=_after_fork)
