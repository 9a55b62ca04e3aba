import os
import sys
import time
from pathlib import Path

import pytest

from tests import support

from .reading import usage


def pytest_configure(config):
    """PySpark uses deprecated names, warns of a newer pandas, and leaves its sockets open."""
    for ignored in ":ResourceWarning", ":DeprecationWarning", "PySpark does not yet:FutureWarning":
        config.addinivalue_line("filterwarnings", f"ignore:{ignored}")


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    """The folder in which ``Faulty`` leaves a file for each way that it has failed."""
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="session")
def settings(tmp_path_factory, faults):
    """For a session on the loopback interface, with no pybridge setting."""
    import pyspark

    major = pyspark.__version__[0]
    assert major == os.environ.get("SPARK_MAJOR", major)
    # A cluster's workers write below Spark's home.
    home = tmp_path_factory.mktemp("home")
    for name in "bin", "jars", "python":
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    (home / "RELEASE").touch()
    sources = (support.ROOT / "tests/java/spark").glob("*.java")
    classes = support.javac(home / "classes", *sources, classpath=[home / "jars/*"])
    os.environ.update(
        FAULTS=str(faults),
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_SCALA_VERSION="2.12" if major == "3" else "2.13",
    )
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    return {
        **{f"spark.{side}.extraClassPath": str(classes) for side in ("driver", "executor")},
        **{f"spark.{side}.extraJavaOptions": quick_start for side in ("driver", "executor")},
        "spark.executorEnv.FAULTS": str(faults),
        "spark.hadoop.fs.small.impl": "SmallDisk",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.task.maxFailures": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


@pytest.fixture(scope="session")
def spark(settings):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master(os.environ["SPARK_MASTER"]).config(map=settings)
    with builder.getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")
        session.udf.registerJavaFunction("faulty", "Faulty", "long")
        yield session


@pytest.fixture
def with_format(spark):
    """The session, as a job that was given the jar has it."""
    from pybridge._spark import session

    session.add_format(spark)
    return spark


@pytest.fixture
def nothing_leaks(spark):
    """A failed job's other tasks end a little after it."""
    yield
    deadline = time.monotonic() + 30
    while any(held := usage(spark)[::2]):
        assert time.monotonic() < deadline, f"bytes and files still held: {held}"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
