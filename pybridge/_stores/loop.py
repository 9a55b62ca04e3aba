"""The one thread on which all requests run, side by side, so that any of them can be cancelled."""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from .._errors import StorageError
from .._exit import at_exit

T = TypeVar("T")

_WIDTH = 64
_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_unavailable = ""

#: Says whether a thread that gets no Ctrl-C, such as one of Java's, has been told to stop.
interrupted: ContextVar[Callable[[], bool]] = ContextVar("interrupted", default=lambda: False)


def running() -> asyncio.AbstractEventLoop:
    global _loop
    if _unavailable:
        raise StorageError(_unavailable)
    with _lock:
        if _loop is None:
            _loop = loop = asyncio.new_event_loop()
            thread = threading.Thread(target=loop.run_forever, name="pybridge-stores", daemon=True)
            thread.start()
            at_exit(lambda: _stop(loop, thread))
        return _loop


def run(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Waits for the result. Ctrl-C cancels the work."""
    loop = running()
    future = asyncio.run_coroutine_threadsafe(work(), loop)
    try:
        while not (future.done() or _unavailable):
            if interrupted.get()():
                raise StorageError("It was interrupted while it waited for an object store.")
            concurrent.futures.wait([future], 0.05)
        if _unavailable:
            raise StorageError(_unavailable)
        return future.result()
    finally:
        with suppress(RuntimeError):  # The loop is closed.
            future.cancel()


async def each(
    items: Iterable[T], step: Callable[[T], Awaitable[object]], width: int = _WIDTH
) -> None:
    """Takes ``width`` items at a time. A failure ends the other steps before it is raised."""
    left = iter(items)

    async def work() -> None:
        for item in left:
            await step(item)

    tasks = [asyncio.ensure_future(work()) for _ in range(width)]
    try:
        await asyncio.gather(*tasks)
    finally:
        await _cancel(tasks)


async def _cancel(tasks: Iterable["asyncio.Task[Any]"]) -> None:
    cancelled = [task for task in tasks if task.cancel()]
    await asyncio.gather(*cancelled, return_exceptions=True)


def _stop(loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    """A request that ended while the interpreter finalises would call into it."""
    global _unavailable
    _unavailable = "Python is exiting, so no object can be read."

    async def end() -> None:
        await _cancel(asyncio.all_tasks() - {asyncio.current_task()})
        await asyncio.sleep(0.02)  # obstore's threads report each cancellation.
        loop.stop()

    asyncio.run_coroutine_threadsafe(end(), loop)
    thread.join(1)
    if not thread.is_alive():
        loop.close()


def _after_fork() -> None:
    global _unavailable
    if _loop is not None:
        _unavailable = (
            "This process was forked from one that had read a bucket, and obstore would hang in "
            "it. Start processes with 'spawn' or torchrun, or make the source after the fork."
        )


os.register_at_fork(after_in_child=_after_fork)
