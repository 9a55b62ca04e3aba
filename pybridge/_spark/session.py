"""A running Spark session: classic, where Py4J reaches the driver, or Spark Connect."""

import functools
import re
import shutil
from pathlib import Path
from typing import Any

from .._errors import JVMUnavailableError
from .._files import folders
from .._jvm import jdks

_OLDEST_SPARK = (3, 5)


def is_connect(session: Any) -> bool:
    return any(kind.__module__.startswith("pyspark.sql.connect") for kind in type(session).__mro__)


def is_local(session: Any) -> bool:
    """Whether the tasks run on this machine, in the driver."""
    if is_connect(session) and session.client.host not in ("localhost", "127.0.0.1", "::1"):
        return False
    return bool(re.fullmatch(r"local(\[.*\])?", session.conf.get("spark.master", "")))


def add_format(session: Any) -> None:
    """Makes the format known to a classic session, for writes from this thread."""
    java = str(session.sparkContext._jvm.System.getProperty("java.specification.version"))
    spark = tuple(map(int, re.findall(r"\d+", session.version)[:2]))
    # An older JVM would fail on the jar at every later look for any format.
    if int(java.partition(".")[0]) < jdks.OLDEST or spark < _OLDEST_SPARK:
        raise JVMUnavailableError(
            f"This is Spark {session.version} on Java {java}, and the pybridge format needs Spark "
            f"3.5 or later on Java {jdks.OLDEST} or later. Upgrade, or write Parquet and read it "
            "with sources.parquet()."
        )
    if Path(jdks.SPARK_JAR).stem not in session.sparkContext.getConf().get("spark.jars", ""):
        # Unlike addJar and addArtifact, this also reaches the driver's class loader.
        session.sql(f"ADD JAR {_plain_jar()}")


def how_to_add() -> str:
    return (
        f"The Spark server does not have the pybridge format. Copy {jdks.own_jar(jdks.SPARK_JAR)} "
        "to it, and start it with that file in --jars (spark.jars)."
    )


@functools.cache
def _plain_jar() -> Path:
    """The jar, at a path that ADD JAR takes: it parses one as SQL, and then twice as a URI."""
    jar = jdks.own_jar(jdks.SPARK_JAR)
    if re.fullmatch(r"(-?[\w./])+", str(jar), re.ASCII):
        return jar
    return shutil.copyfile(jar, folders.temporary("spark") / jdks.SPARK_JAR)
