"""Keeps pybridge's own threads from spoiling the capture of a CUDA graph.

While any thread captures, no other may pin memory or wait for the whole device. CUDA cannot be
asked whether one does, so this watches ``torch.cuda.CUDAGraph`` and ``torch.accelerator.Graph``,
through which torch's captures go. A capture by another library is covered only by the driver's
relaxed mode, which allows pinning but no wait for the device.
"""

import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import torch

from . import driver

#: How long a call that the relaxed mode allows and a capture wait for each other. A capture that
#: outlasts this was probably abandoned, and such a call may be waiting for the capturing thread.
PATIENCE_SECONDS = 10.0

_POLL_SECONDS = 0.002

#: Called just before each capture, on its thread.
before_capture: list[Callable[[], None]] = []

#: Held to add to the two tables below, and never during a call into CUDA.
_lock = threading.RLock()

#: The capturing thread of each graph. A graph that is dropped in mid-capture leaves by itself.
_under_way: WeakKeyDictionary[Any, int] = WeakKeyDictionary()

#: The threads that are inside ``excluded``, and how long a capture waits for each.
_busy: dict[int, float] = {}


def watch() -> None:
    """Must be called before ``excluded``. A capture that has begun already is not seen."""
    _watch(torch.cuda.CUDAGraph)
    if generic := getattr(getattr(torch, "accelerator", None), "Graph", None):
        _watch(generic)


@contextmanager
def excluded(patience: float = float("inf")) -> Iterator[None]:
    """Waits until no other thread captures, and keeps a capture from starting meanwhile.

    After ``patience`` seconds either goes on, and relies on the relaxed mode. Any number of threads
    may be inside at once.
    """
    deadline, own = time.monotonic() + patience, threading.get_ident()
    is_nested = own in _busy
    try:
        while own not in _busy:
            with _lock:
                if set(_under_way.values()) <= {own} or time.monotonic() > deadline:
                    _busy[own] = patience
                    break
            time.sleep(_POLL_SECONDS)
        with driver.relaxed():
            yield
    finally:
        if not is_nested:
            _busy.pop(own, None)


@functools.cache
def _watch(graph_type: Any) -> None:
    graph_type.capture_begin = _noting_start(graph_type.capture_begin)
    for name in "capture_end", "capture_end_pre":  # Newer versions can end one with either.
        if hasattr(graph_type, name):
            setattr(graph_type, name, _noting_end(getattr(graph_type, name)))


def _noting_start(begin: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(begin)
    def capture_begin(graph: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            with _lock:
                _under_way[graph] = threading.get_ident()
            _await_busy_threads()
            for step in before_capture:
                step()
            return begin(graph, *args, **kwargs)
        except BaseException:
            _forget(graph)
            raise

    return capture_begin


def _await_busy_threads() -> None:
    start, own = time.monotonic(), threading.get_ident()
    while any(
        thread != own and time.monotonic() - start < patience
        for thread, patience in _busy.copy().items()
    ):
        time.sleep(_POLL_SECONDS)


def _noting_end(end: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(end)
    def capture_end(graph: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return end(graph, *args, **kwargs)
        finally:
            _forget(graph)

    return capture_end


def _forget(graph: Any) -> None:
    with _lock:
        _under_way.pop(graph, None)
