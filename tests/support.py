"""Paths and helpers that the tests share."""

import hashlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import suppress
from pathlib import Path

from pybridge._jvm import jdks

ROOT = Path(__file__).resolve().parent.parent
#: Files from Apache's test suites, in parquet/ and arrow/. Their tests skip without them.
PUBLIC_DATA = Path(os.environ.get("PUBLIC_DATA") or ROOT.parent / "shared" / "data")

#: One package, whose sources that misbehave on purpose are under faulty/.
_FIXTURE_SOURCES = sorted((ROOT / "tests/java").glob("**/fixtures/*.java"))
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, [jdks.own_jar(), *_FIXTURE_SOURCES])))
#: Named for its inputs and never changed, so that runs side by side can share it.
FIXTURES = ROOT / "build" / "test-fixtures" / _DIGEST.hexdigest()[:16]

_CALLERS_PATH = [
    path
    for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if entry and (path := Path(entry).resolve()) != ROOT
]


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


def compile_fixtures():
    if not FIXTURES.exists():
        FIXTURES.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FIXTURES.parent) as folder:
            classes = javac(Path(folder, "classes"), *_FIXTURE_SOURCES)
            with suppress(OSError):  # Another process was first.
                classes.rename(FIXTURES)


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


def python_path(*first):
    """A PYTHONPATH of these folders and then the caller's own, less the checkout."""
    return os.pathsep.join(map(str, [*first, *_CALLERS_PATH]))


def child_env(**changes):
    """This environment, with the checkout importable. A value of None removes a variable."""
    env = {**os.environ, "PYTHONPATH": python_path(ROOT), "FIXTURES": str(FIXTURES), **changes}
    return {name: str(value) for name, value in env.items() if value is not None}


def unexpected_warnings(stderr, expected=None):
    """The warnings that a Python printed, but for those whose message matches ``expected``.

    Libraries' own are left out. pybridge's are plain UserWarnings, and count wherever they point.
    """
    return [
        found[0]
        for found in re.finditer(r"([^\n]*?):\d+: (\w*Warning): (.*)", stderr)
        if found[2] == "UserWarning" or "site-packages" not in found[1]
        if not (expected and re.search(expected, found[3]))
    ]


def run(command, deadline=90, status=0, cwd=None, warns=None, **env):
    """Runs a command with a deadline, kills all it started, and checks its status unless None.

    It fails on any warning whose message does not match the pattern ``warns``.
    """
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
    assert not unexpected_warnings(err, warns), err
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
