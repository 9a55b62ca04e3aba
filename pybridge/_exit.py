"""The one exit handler. Registered at import, it runs after the user's, which may need Java."""

import atexit
import os
from collections.abc import Callable
from contextlib import ExitStack

_steps = ExitStack()
atexit.register(_steps.close)


def at_exit(step: Callable[[], None]) -> None:
    """Runs ``step`` when this process exits, latest first, and not in a forked child."""
    process = os.getpid()
    _steps.callback(lambda: step() if process == os.getpid() else None)
