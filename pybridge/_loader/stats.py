"""Figures on memory and on waiting."""

from dataclasses import dataclass

from .._jvm import runtime
from .._machine import format_bytes


@dataclass(frozen=True)
class MemoryStats:
    """The process's off-heap memory, in bytes."""

    #: Tensors that Python holds, that wait in a queue or that Java is using.
    in_use: int = 0
    #: Kept for reuse.
    pooled: int = 0
    #: The most that was in use at once.
    peak: int = 0


@dataclass(frozen=True, repr=False)
class LoaderStats:
    """A loader's totals. It prints as one line that names the bottleneck."""

    batches: int = 0
    bytes: int = 0
    #: How long Python waited for Java.
    wait_seconds: float = 0.0
    #: How long Java waited for Python: the mean over the workers.
    idle_seconds: float = 0.0

    def __repr__(self) -> str:
        if not self.batches:
            verdict = "nothing to judge yet"
        elif self.wait_seconds > self.idle_seconds:
            verdict = "Java is the bottleneck"
        else:
            verdict = "the trainer is the bottleneck"
        return (
            f"{self.batches:,} batches, {format_bytes(self.bytes)}; Python waited "
            f"{self.wait_seconds:.2f} s, Java waited {self.idle_seconds:.2f} s: {verdict}"
        )


def memory_stats() -> MemoryStats:
    """Returns ``in_use``, ``pooled`` and ``peak`` for the process. It starts no JVM."""
    if not runtime.is_ready():
        return MemoryStats()
    runtime.check_available()
    census = runtime.java_class("org.pybridge.internal.python.Census")
    return MemoryStats(*map(int, census.memory()))
