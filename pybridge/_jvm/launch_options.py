"""The options and environment that the JVM starts with."""

import locale
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .. import _machine
from .._errors import BridgeTypeError, JVMUnavailableError
from . import jdks, signals

_TWO_WORDS = ("--add-opens", "--add-exports", "--add-modules", "--add-reads", "--module-path")
_CLASS_PATH = ("-cp", "-classpath", "--class-path", "-Djava.class.path")


def normalise(jvm_args: str | Iterable[str]) -> list[str]:
    """Turns the ``java`` command's ``--option value`` into the ``=`` form that JNI requires."""
    words = iter(shlex.split(jvm_args) if isinstance(jvm_args, str) else jvm_args)
    options = []
    for word in words:
        if not isinstance(word, str):
            raise BridgeTypeError(f"jvm_args must be strings such as '-Xmx2g', not {word!r}.")
        if word.partition("=")[0] in _CLASS_PATH:
            raise JVMUnavailableError(f"jvm_args cannot take {word}. Pass classpath= instead.")
        if not word.startswith("-"):
            raise JVMUnavailableError(
                f"{word!r} in jvm_args is not a JVM option. Options start with '-', as '-Xmx2g'."
            )
        name, _, value = word.partition(" ")
        options.append(f"{name}={value or next(words, '')}" if name in _TWO_WORDS else word)
    return options


def defaults() -> list[str]:
    """Options that go before the user's, so that the user's override them."""
    options = [
        # Leaves SIGINT, SIGTERM and SIGHUP to Python.
        "-Xrs",
        # With no launcher named, HotSpot cuts the main thread's stack to a Java thread's size.
        "-Dsun.java.launcher=pybridge",
        # Arrow Java needs it to read, and is often added after the JVM has started.
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
    ]
    inherited = " ".join(os.environ.get(name, "") for name in jdks.OPTION_VARIABLES)
    if "MaxRAM" not in inherited:
        # Any -Xmx overrides this.
        percent = 100 * _machine.SHARE / _machine.local_ranks(joined_ranks())
        options.append(f"-XX:MaxRAMPercentage={percent:.3f}")
    return options


@contextmanager
def environment() -> Iterator[None]:
    """Sets what the JVM reads only from the environment, for the duration of its start."""
    changes = {}
    if signals.SUSPEND and "_JAVA_SR_SIGNUM" not in os.environ:
        changes["_JAVA_SR_SIGNUM"] = str(signals.SUSPEND)
    if locale.setlocale(locale.LC_CTYPE) in ("C", "POSIX"):
        # Python reads file names as UTF-8 in this locale, and Java would read them as ASCII.
        changes["LC_ALL"] = "C.UTF-8"
    before = {name: os.environ[name] for name in changes if name in os.environ}
    python_locale = locale.setlocale(locale.LC_ALL)
    os.environ.update(changes)
    try:
        yield
    finally:
        locale.setlocale(locale.LC_ALL, python_locale)
        for name in changes.keys() - before:
            del os.environ[name]
        os.environ.update(before)


def joined_ranks() -> int:
    """The size of the process group, or 1. It does not import torch."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_world_size())
    return 1
