"""Python callables for Java."""

import functools
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import jpype
import torch

from .._data.batch import Batch
from .._errors import BridgeTypeError
from .._jvm import internals, runtime
from . import failures, leases, loans
from .layout import unpack
from .loans import examine


def function(fn: Callable[[Batch], Mapping[str, Any]]) -> Any:
    """Returns an ``org.pybridge.BatchFunction`` that calls ``fn`` on the Java caller's thread.

    ``fn`` gets a ``Batch`` over the caller's tensors, which is closed when it returns. It returns a
    mapping of contiguous CPU tensors, ``Ragged`` rows or lists of strings. Tensors are detached and
    shared, not copied, and stay alive until Java closes the result.
    """
    if not callable(fn):
        raise BridgeTypeError(f"function() takes a callable, not a {type(fn).__name__}.")
    java_type = runtime.java_class("org.pybridge.internal.python.PythonFunction")
    leases.connect()
    _link_causes()

    def accept(call: Any) -> None:
        thread = threading.get_ident()
        keys: list[int] = []
        runtime.calling_threads.append(thread)
        try:
            _call(fn, call, keys)
        except BaseException as error:
            # Java discards the results, and may not have received the last key to give it back.
            for key in keys:
                loans.give_back(key)
            _fail(call, error)
        finally:
            runtime.calling_threads.remove(thread)

    return java_type(jpype.JProxy("java.util.function.Consumer", {"accept": accept}))


@functools.cache
def _link_causes() -> None:
    """Makes the original Python exception the ``__cause__`` when JPype raises Java's wrapper."""
    exception = runtime.java_class("org.pybridge.internal.python.PythonException")
    cause = property(
        lambda thrown: failures.causes.get(int(thrown.key())), lambda thrown, new: None
    )
    with internals.cure("a Python exception that went through Java has only its traceback"):
        exception._customize("__cause__", cause)


def _call(fn: Callable[[Batch], Mapping[str, Any]], call: Any, keys: list[int]) -> None:
    with unpack(call.inputs()) as inputs:
        outputs = fn(inputs)
        if not isinstance(outputs, Mapping):
            raise BridgeTypeError(
                f"A function for Java must return a mapping of tensors, not a "
                f"{type(outputs).__name__}. Return {{'name': tensor}}."
            )
        for name, value in outputs.items():
            with loans.naming("The result", name):
                adder, parts = loans.parts_of(name, value, _detached)
                getattr(call, adder)(name, *(_lend(part, keys) for part in parts))


def _detached(value: Any) -> Any:
    return value.detach() if isinstance(value, torch.Tensor) else value


def _lend(tensor: Any, keys: list[int]) -> bytes:
    keys.append(loans.new_key())
    return examine(tensor).lend(keys[-1])


def _fail(call: Any, error: BaseException) -> None:
    text = "".join(traceback.format_exception(error)).encode(errors="backslashreplace").decode()
    # The exception lives as long as Java's does, and its frames would keep the inputs that long.
    pending, seen = [error], set()
    while pending:
        link = pending.pop()
        seen.add(id(link))
        traceback.clear_frames(link.__traceback__)
        members = getattr(link, "exceptions", ())  # Of an ExceptionGroup.
        links = (link.__cause__, link.__context__, *(members if type(members) is tuple else ()))
        pending += [e for e in links if isinstance(e, BaseException) and id(e) not in seen]
    key = loans.new_key()
    try:
        failures.causes[key] = error
        call.fail(text, key)
    except BaseException:
        loans.give_back(key)
        raise
