"""The one exit handler. Registered at import, it runs after the user's, which may need Java."""

import atexit
import os
from collections.abc import Callable

_steps: list[tuple[int, Callable[[], None]]] = []


def at_exit(step: Callable[[], None]) -> None:
    """Runs ``step`` when this process exits, latest first, and not in a forked child."""
    _steps.append((os.getpid(), step))


@atexit.register
def _run() -> None:
    if _steps:
        process, step = _steps.pop()
        try:
            if process == os.getpid():
                step()
        finally:
            _run()
