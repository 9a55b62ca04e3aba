"""The third-party jars in the package, which never join the class path.

Java's ``Libraries`` gives Arrow's and Parquet's one class loader, and Maven's run in a child.
"""

import re
from pathlib import Path
from typing import Any

from .._errors import JVMUnavailableError
from . import jdks

SETS = ("arrow", "parquet", "resolver")
_FORMATS = ("arrow", "parquet")
_LIBRARIES = "org.pybridge.internal.launch.Libraries"
FOLDER = Path(__file__).resolve().parents[1] / "jars"


def pinned(name: str) -> list[Path]:
    """Where a set's jars belong."""
    pins = Path(__file__).with_name("maven") / "pins" / f"{name}.sha256"
    return [FOLDER / jar for jar in re.findall(r"^\w+  \S+/(\S+)$", pins.read_text(), re.M)]


def jars(name: str) -> list[Path]:
    """A set's jars, which must be there."""
    found = pinned(name)
    if missing := [jar for jar in found if not jar.is_file()]:
        raise JVMUnavailableError(
            f"{missing[0]} is missing. Run 'make jar' in a checkout, or install pybridge again."
        )
    return found


def tell_java() -> None:
    """Lets Java load them on any thread, as when an author's class constructs a source."""
    import jpype  # The command lists the jars even where JPype is broken.

    found = [jdks.own_jar(jdks.ARROW_JAR), *(jar for name in _FORMATS for jar in pinned(name))]
    jpype.JClass(_LIBRARIES).provide([jar.as_uri() for jar in found])


def inside(name: str) -> Any:
    """A class of ``org.pybridge.internal`` that runs on those jars, such as "files.Listing"."""
    import jpype

    for each in _FORMATS:
        jars(each)  # Java would only say which class it lacks.
    face = jpype.JClass("org.pybridge.arrow.ArrowRows")
    return jpype.JClass(jpype.JClass(_LIBRARIES).find(face, f"org.pybridge.internal.{name}"))
