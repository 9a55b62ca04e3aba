"""The leak check that follows every test."""

import gc
import time

import jpype

import pybridge
from pybridge._interop import loans


def census():
    java = jpype.JClass("org.pybridge.internal.python.Census")
    return {
        "bytes in use": pybridge.memory_stats().in_use,
        "lease slots": int(java.leaseSlots()),
        "loans in Java": int(java.loans()),
        "loans in Python": len(loans.kept),
        "quarantined bytes": int(java.quarantinedBytes()),
        "threads": int(java.threads()),
    }


def since(before, seconds=5):
    """The counts that are still higher than ``before`` once both collectors have had their time."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while grown := {
        name: now - before[name] for name, now in census().items() if now > before[name]
    }:
        if time.monotonic() > deadline:
            break
        gc.collect()
        if pause > 0.01:  # Java's collector is the slower, and is seldom needed.
            jpype.JClass("java.lang.System").gc()
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    return grown
