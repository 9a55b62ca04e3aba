"""One exit handler, registered at import, so that the user's later ones still have the JVM."""

import atexit
import os
from collections.abc import Callable

_steps: list[Callable[[], None]] = []


def at_exit(step: Callable[[], None]) -> None:
    """Runs ``step`` when this process exits, latest first, and not in a forked child."""
    _steps.append(step)


@atexit.register
def _run() -> None:
    if _steps:
        try:
            _steps.pop()()
        finally:
            _run()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_steps.clear)
