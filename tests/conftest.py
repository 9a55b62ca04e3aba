import gc
import re
from functools import partial

import jpype
import pytest

import pybridge
from pybridge._interop import leases

from . import leaks, support


def pytest_terminal_summary(terminalreporter):
    reasons = [str(report.longrepr) for report in terminalreporter.stats.get("skipped", [])]
    if servers := [found[0] for text in reasons if (found := re.search(r"tools/\w+", text))]:
        terminalreporter.write_line(
            f"{len(servers)} tests were skipped for want of a server. To run them beside "
            f"throwaway ones: {' '.join(sorted(set(servers)))} make test"
        )


@pytest.fixture(scope="session", autouse=True)
def _jvm():
    support.compile_fixtures()
    pybridge.start(classpath=support.FIXTURES)
    gc.collect()
    gc.freeze()  # Later collections pass over the imported libraries, and are quick.
    yield
    gc.unfreeze()  # Or Triton, which torch imports, would report its objects as leaks at exit.


@pytest.fixture(autouse=True)
def _nothing_leaks(_jvm):
    jpype.JClass("fixtures.Events").reset()
    before = leaks.census()  # Not all 0 only if an earlier test has failed.
    yield
    assert not leaks.since(before)


@pytest.fixture
def events():
    """Returns what the fixture sources have logged so far."""
    return lambda: [str(event) for event in jpype.JClass("fixtures.Events").LOG]


@pytest.fixture(params=[pytest.param(1000, id="one by one"), pytest.param(1, id="together")])
def _either_wrapping(request, monkeypatch):
    """Runs a test with each of the two ways in which a batch's tensors get their leases."""
    monkeypatch.setattr(leases, "_FEW", request.param)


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
