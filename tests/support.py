"""Paths and helpers that the tests share."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

from pybridge._jvm import jdks

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "build" / "test-fixtures"


def deps(name):
    """The class path of a set of libraries in tests/libraries.properties."""
    folder = ROOT / "build" / "deps" / name
    assert folder.is_dir(), f"{folder} is missing: run 'make deps'"
    return str(folder / "*")


def jdk_home(major):
    """An installed JDK of that version, or None. JAVA<major>_HOME names one anywhere."""
    if told := os.environ.get(f"JAVA{major}_HOME"):
        return Path(told)
    for release in sorted(Path("/usr/lib/jvm").glob("*/release")):
        if re.search(rf'^JAVA_VERSION="{major}[."]', release.read_text(), re.M):
            return release.parent
    return None


def javac(output, *sources, classpath=(), release=17, home=None):
    path = os.pathsep.join(map(str, [jdks.own_jar(), *classpath]))
    command = [(home or jdks.find().home) / "bin" / "javac", "--release", str(release)]
    options = ["-encoding", "UTF-8", "-parameters", "-cp", path, "-d", output]
    subprocess.run([*command, *options, *sources], check=True)
    return output


def write_source(folder, name, body, members="", package=""):
    """Writes a BatchIterator of one batch, whose nextBatch runs ``body``."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.java"
    path.write_text(
        f"""{f"package {package};" if package else ""}
        import java.util.*;
        import org.pybridge.*;
        public class {name} implements BatchIterator {{
          private boolean done;
          {members}
          public boolean nextBatch(Batch batch) throws Exception {{
            if (done) return false;
            done = true;
            {body}
            return true;
          }}
        }}""",
        encoding="utf-8",
    )
    return path


def ids(batches):
    """The "id" field of every batch, end to end."""
    return [number for batch in batches for number in batch["id"].reshape(-1).tolist()]


def eventually(condition, seconds=20):
    """Waits for something that Java does with no event to wait on."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


def child_env(**changes):
    """This environment, with the checkout importable. A value of None removes a variable."""
    env = {**os.environ, "PYTHONPATH": str(ROOT), "FIXTURES": str(FIXTURES), **changes}
    return {name: str(value) for name, value in env.items() if value is not None}


def run(command, deadline=90, status=0, cwd=None, **env):
    """Runs a command with a deadline, kills all it started, and checks its status unless None."""
    with subprocess.Popen(
        list(map(str, command)),
        env=child_env(**env),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    ) as child:
        try:
            out, err = child.communicate(timeout=deadline)
        except subprocess.TimeoutExpired:
            # A launcher passes SIGTERM on to ranks that are in sessions of their own.
            os.killpg(child.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise AssertionError(f"hung for {deadline} s:\n{child.communicate()}") from None
    assert status in (None, child.returncode), f"status {child.returncode}\n{out}\n{err}"
    return subprocess.CompletedProcess(command, child.returncode, out, err)


PRELUDE = """\
import os, signal, sys, threading, time
import jpype, pybridge

def fixture(name, *args, **options):
    return pybridge.Loader(f"fixtures.{name}", args, classpath=os.environ["FIXTURES"], **options)

"""


def write_script(folder, script):
    """Writes a script that has the names of PRELUDE."""
    path = Path(folder, "script.py")
    path.write_text(PRELUDE + textwrap.dedent(script), encoding="utf-8")
    return path


def run_script(folder, script, *flags, **options):
    return run([sys.executable, *flags, write_script(folder, script)], cwd=folder, **options)
