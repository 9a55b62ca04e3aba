"""``pybridge classpath`` and ``pybridge fetch``: where jars are. They need no torch or JPype."""

import os
from argparse import Namespace
from typing import Any

from .._jvm import jdks, libraries
from .._jvm.maven import resolution

JARS = {"core": "pybridge.jar", "arrow": jdks.ARROW_JAR, "spark": jdks.SPARK_JAR}


def classpath(options: Namespace) -> tuple[dict[str, Any], str]:
    """The jars to compile against, in the form that ``javac -cp`` takes."""
    jars = [jdks.own_jar(JARS[name]) for name in options.jars or ("core", "arrow")]
    if options.libraries:
        both = [*libraries.jars("arrow"), *libraries.jars("parquet")]
        # That one would silence the author's own logging.
        jars += [jar for jar in both if not jar.name.startswith("slf4j-nop")]
    paths = list(dict.fromkeys(map(str, jars)))
    return {"jars": paths}, os.pathsep.join(paths)


def fetch(options: Namespace) -> tuple[dict[str, Any], str]:
    """The name of a set of the package's own jars needs no fetching, and gives where they are."""
    words = options.coordinates or libraries.SETS
    found = {word: libraries.jars(word) for word in words if word in libraries.SETS}
    if coordinates := [word for word in words if word not in libraries.SETS]:
        found["classpath"] = resolution.fetch(coordinates)
    lines = []
    for name, jars in found.items():
        where = f" in {os.path.commonpath([jar.parent for jar in jars])}" if jars else ""
        lines.append(f"{name}: {len(jars)} jars{where}")
    return {"jars": {name: list(map(str, jars)) for name, jars in found.items()}}, "\n".join(lines)
