"""Runs the tests in ``cases/`` on each Spark, in a process that has one session for them all.

To run some by hand: SPARK_MASTER='local[2,2]' pytest --confcutdir=tests/spark tests/spark/cases/X
"""

import os
import re
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from pybridge import sources
from pybridge._jvm import cache, jdks
from tests import support
from tests.distributed.test_distributed import LOOPBACK

from .cases.reading import ids

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

OLD = "3.5.10"
CASES = Path(__file__).with_name("cases")
#: The second number of local mode is the attempts that a task has.
SESSIONS = {
    "local": ("local[2,2]", ["columns", "fields", "modes", "faults", "calls"]),
    "cluster": ("local-cluster[2,1,1024]", ["faults", "cluster"]),
}


def old_pyspark():
    """A folder with PySpark 3.5, which cannot share an environment with the newest."""
    folder = cache.folder() / f"pyspark-{OLD}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            install = [sys.executable, "-m", "pip", "install", "--no-deps", f"pyspark=={OLD}"]
            support.run([*install, f"--target={scratch}/new"], deadline=500)
            Path(scratch, "new").rename(folder)
    return folder


def run_cases(folder, master, names, *python_path, **env):
    files = [CASES / f"{name}.py" for name in names]
    flags = ["-q", "-pno:cacheprovider", f"--confcutdir={CASES}", f"--basetemp={folder / 'cases'}"]
    path = os.pathsep.join(map(str, [*python_path, support.ROOT]))
    (folder / "tmp").mkdir()
    env |= {"SPARK_MASTER": master, "PYTHONPATH": path, "TMPDIR": folder / "tmp"}
    result = support.run([sys.executable, "-m", "pytest", *flags, *files], 400, cwd=folder, **env)
    assert re.search(r"^\d+ passed(, \d+ warnings?)? in", result.stdout, re.M), result.stdout
    assert not list(folder.glob("tmp/pybridge-spark-*")), "a temporary folder outlived its process"


@pytest.mark.parametrize("session", SESSIONS)
def test_the_cases_pass_on_the_newest_spark(session, tmp_path):
    run_cases(tmp_path, *SESSIONS[session], SPARK_MAJOR=4)


@pytest.mark.parametrize("session", SESSIONS)
def test_the_cases_pass_on_spark_3_5(session, tmp_path):
    run_cases(tmp_path, *SESSIONS[session], old_pyspark(), SPARK_MAJOR=3)


def test_the_cases_pass_over_spark_connect(tmp_path):
    run_cases(tmp_path, "local[2]", ["connect"], SPARK_MAJOR=4)


@pytest.mark.parametrize("old", [False, True], ids=["newest", OLD])
def test_a_java_job_that_is_given_the_jar_writes_a_readable_folder(old, tmp_path):
    home = old_pyspark() / "pyspark" if old else Path(find_spec("pyspark").origin).parent
    source = support.ROOT / "tests/java/spark/Job.java"
    classes = support.javac(tmp_path / "classes", source, classpath=[home / "jars/*"])
    with zipfile.ZipFile(tmp_path / "job.jar", "w") as jar:
        jar.write(classes / "Job.class", "Job.class")
    submit = [home / "bin/spark-submit", "--master=local[2]", "--conf=spark.ui.enabled=false"]
    job = ["--jars", jdks.own_jar(jdks.SPARK_JAR), "--class=Job", "job.jar", tmp_path / "out"]
    support.run([*submit, *job], 240, cwd=tmp_path, SPARK_HOME=home, SPARK_LOCAL_IP="127.0.0.1")
    assert ids(sources.arrow(tmp_path / "out")) == list(range(100))


def test_the_example_trains_on_two_ranks(tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1", "PET_LOCAL_ADDR": "127.0.0.1", **LOOPBACK}
    script = support.ROOT / "examples/spark/train.py"
    out = support.run([sys.executable, script], 240, cwd=tmp_path, **env).stdout
    assert "The ranks saw 16,384 rows an epoch, of 16,384 users" in out
    model, baseline = map(float, re.search(r"accuracy: (\S+)%, against (\S+)%", out).groups())
    assert model > baseline + 15
