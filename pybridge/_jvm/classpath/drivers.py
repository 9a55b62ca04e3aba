"""JDBC drivers in jars that are added late: ``DriverManager`` looks for drivers only once."""

from pathlib import Path

import jpype

from .. import internals
from . import jars


def register(entry: Path) -> None:
    """Registers the drivers of an entry that was just added to the class path, if it has any."""
    if jars.summary(entry).offers_drivers:
        finder = jpype.JClass("org.pybridge.internal.launch.ClassFinder")
        finder.registerDrivers(internals.shared_class_loader())
