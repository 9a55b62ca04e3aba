"""Answers Java's ``Stores``: its orders for ranges of objects, and its questions of listings."""

import asyncio
import functools
import itertools
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jpype
import numpy as np
from tqdm import tqdm

from .._errors import BridgeError
from .._files.tree import with_urls
from .._jvm import runtime
from . import loop
from .client import Version, clients
from .listing import Listing

_BREAK = "\0"
_numbers = itertools.count()
_listings: "weakref.WeakValueDictionary[int, Listing]" = weakref.WeakValueDictionary()


def publish(listing: Listing) -> int:
    """Returns the number by which Java reaches a listing, while the caller keeps it."""
    _server()
    number = next(_numbers)
    _listings[number] = listing
    return number


@functools.cache
def _server() -> "_Server":
    server = _Server()
    runtime.java_class("org.pybridge.internal.python.Stores").connect(
        jpype.JProxy("java.util.function.Consumer", {"accept": server.accept}),
        jpype.JProxy("java.util.function.UnaryOperator", {"apply": _answer}),
    )
    return server


def _answer(question: Any) -> str:
    """The first word is an error, or empty. A yes is one more word."""
    number, method, path = str(question).split(_BREAK)
    thread = threading.get_ident()
    own = jpype.JClass("java.lang.Thread").currentThread()
    runtime.calling_threads.append(thread)
    before = loop.interrupted.set(own.isInterrupted)
    try:
        answer = getattr(_listings[int(number)], method)(Path(path))
    except (BridgeError, OSError) as error:
        return with_urls(error)
    finally:
        loop.interrupted.reset(before)
        runtime.calling_threads.remove(thread)
    words = answer if isinstance(answer, list) else [] if answer is False else [str(answer)]
    return _BREAK.join(["", *words])


class _Server:
    """Java keeps it for good, so no buffer is freed under a worker as the interpreter ends.

    All but ``accept`` runs on the loop's thread.
    """

    def __init__(self) -> None:
        self._java = runtime.java_class("org.pybridge.internal.python.Fetch")
        self._longs = jpype.JArray(jpype.JLong)
        #: Each open request's task, whose result keeps its bytes.
        self._tasks: dict[int, asyncio.Task[Any]] = {}
        self._arrived: list[int] = []
        self._bars: dict[str, tqdm[Any]] = {}

    def accept(self, orders: Any) -> None:
        loop.running().call_soon_threadsafe(self._follow, iter(str(orders).split(_BREAK)))

    def _follow(self, words: Iterator[str]) -> None:
        for verb in words:
            if verb == "fetch":
                number, *request = itertools.islice(words, 7)
                self._tasks[int(number)] = asyncio.ensure_future(self._fetch(int(number), *request))
            elif verb == "drop":
                with suppress(KeyError):
                    self._tasks.pop(int(next(words))).cancel()
            else:  # Apart, so that a broken terminal loses no later order.
                job, done, left = itertools.islice(words, 3)
                asyncio.get_running_loop().call_soon(self._show, job, done, left)

    async def _fetch(self, number: int, *request: str) -> Any:
        client, path, size, tag, start, length = request
        try:
            data = await clients[int(client)].read(
                Path(path), Version(int(size), tag), int(start), int(start) + int(length)
            )
            address = np.frombuffer(data, np.uint8).__array_interface__["data"][0]
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:  # A worker waits for the answer, also after Rust's panic.
            if not runtime.unavailable:
                known = isinstance(error, BridgeError)
                self._java.fail(number, str(error) if known else f"{with_urls(path)}: {error!r}")
            return None
        if not self._arrived:
            asyncio.get_running_loop().call_soon(self._report)
        self._arrived += number, address
        return data

    def _report(self) -> None:
        """Each call into Java lets go of the interpreter, which may be long in coming back."""
        arrived, self._arrived = self._arrived, []
        if not runtime.unavailable:
            self._java.arrive(self._longs(arrived))

    def _show(self, job: str, done: str, left: str) -> None:
        if job not in self._bars:
            total = int(done) + int(left)
            self._bars[job] = tqdm(desc="Footers", total=total, unit="file", delay=1, disable=None)
        self._bars[job].update(int(done) - self._bars[job].n)
        if not int(left):
            self._bars.pop(job).close()
