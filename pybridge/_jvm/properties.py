"""The running JVM's system properties."""

import jpype

from .. import _machine
from .launch_options import joined_ranks


def java_property(name: str) -> str:
    return str(jpype.JClass("java.lang.System").getProperty(name, ""))


def relax_javacpp() -> None:
    """JavaCPP's limits default to the heap's size, and count torch's memory against it."""
    system = jpype.JClass("java.lang.System")
    share = _machine.total_memory() // _machine.local_ranks(joined_ranks())
    for name, value in (("maxPhysicalBytes", 0), ("maxBytes", share)):
        key = f"org.bytedeco.javacpp.{name}"
        if not java_property(key) and not java_property(key.lower()):
            system.setProperty(key, str(value))
