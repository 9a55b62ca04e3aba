import gc
import shutil
from functools import partial

import jpype
import pytest

import pybridge

from . import support


@pytest.fixture(scope="session", autouse=True)
def _jvm():
    shutil.rmtree(support.FIXTURES, ignore_errors=True)
    support.javac(support.FIXTURES, *(support.ROOT / "tests/java/fixtures").glob("*.java"))
    pybridge.start(classpath=support.FIXTURES)


@pytest.fixture(autouse=True)
def _nothing_leaks(_jvm):
    """Every test ends with no bytes in use."""
    jpype.JClass("fixtures.Events").reset()
    before = pybridge.memory_stats().in_use  # Not 0 only if an earlier test has failed.
    yield

    def is_empty():
        if pybridge.memory_stats().in_use:
            gc.collect()
        return pybridge.memory_stats().in_use <= before

    support.eventually(is_empty, seconds=5)


@pytest.fixture
def events():
    """Returns what the fixture sources have logged so far."""
    return lambda: [str(event) for event in jpype.JClass("fixtures.Events").LOG]


@pytest.fixture(params=[17, pytest.param(25, marks=pytest.mark.slow)], ids="jdk{}".format)
def jdk(request):
    home = support.jdk_home(request.param)
    if home is None:
        pytest.skip(f"no JDK {request.param}: set JAVA{request.param}_HOME")
    return home


@pytest.fixture
def child(jdk, tmp_path):
    """Runs a script in a new process on each JDK, with a deadline."""
    return partial(support.run_script, tmp_path, JAVA_HOME=jdk)
