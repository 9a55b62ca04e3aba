"""Lightning's data fetcher, as far as a checkpoint must allow for it.

With no ``len()`` it reads one batch ahead, which its checkpoint would lose. With one it never asks
for the batch after the last, so its epoch is over before the iterator knows.
"""

import sys
import weakref
from collections.abc import Callable
from types import FrameType

_FETCHERS = ("lightning.pytorch.loops.fetchers", "pytorch_lightning.loops.fetchers")
_FRAMES_SEARCHED = 12


def calling_fetcher() -> Callable[[], tuple[int, bool]] | None:
    """If Lightning called ``iter()``, returns ``Progress.trainer`` for its fetcher."""
    frame: FrameType | None = sys._getframe()
    for _ in range(_FRAMES_SEARCHED):
        if frame is None:
            break
        if frame.f_globals.get("__name__") in _FETCHERS and "self" in frame.f_locals:
            return _Fetcher(frame.f_locals["self"])
        frame = frame.f_back
    return None


class _Fetcher:
    def __init__(self, fetcher: object) -> None:
        self._fetcher = weakref.ref(fetcher)

    def __call__(self) -> tuple[int, bool]:
        fetcher = self._fetcher()
        return len(getattr(fetcher, "batches", ())), bool(getattr(fetcher, "done", False))
