"""The third-party jars behind the sources of files: fetching them, and keeping them apart."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import sys
import termios
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from pybridge._jvm import libraries
from pybridge._jvm.maven import pinned
from tests import support
from tests.arrow.rows_support import save

from .maven_repository import Handler, mirror, write_settings
from .maven_repository import home as home
from .maven_repository import repository as repository
from .maven_repository import resolver_jars as resolver_jars
from .maven_repository import serve as serve

COMMAND = [sys.executable, "-m", "pybridge"]
BY_NAME = """
    source = "org.pybridge.arrow.ArrowRows"
    try:
        with pybridge.Loader(source, [["a.arrow"]], batch_size=9, workers=2) as loader:
            print(next(iter(loader))["id"].tolist())
    except pybridge.JavaError as error:
        print(str(error).splitlines()[0])
"""


@pytest.fixture(scope="module")
def arrow_jars():
    return dict(zip(pinned.digests("arrow"), libraries.jars("arrow"), strict=True))


@pytest.fixture
def first_use(arrow_jars, repository, home, monkeypatch):
    """A machine that has fetched nothing, and whose mirror has Arrow's jars."""
    for name, jar in arrow_jars.items():
        repository.add(f"/{name}", jar.read_bytes())
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    save(home / "a.arrow", {"id": [1, 2]})
    return repository


@pytest.mark.parametrize("name", ["arrow", "parquet"])
def test_the_pins_are_the_versions_that_gradle_resolves(name):
    resolved = {jar.name for jar in (support.ROOT / "build/deps/arrow").iterdir()}
    jars = {os.path.basename(path) for path in pinned.digests(name)}
    assert {jar for jar in jars - resolved if not jar.startswith("slf4j-nop")} == set()


@pytest.mark.slow
def test_eight_ranks_fetch_each_jar_once_and_then_need_no_network(first_use, arrow_jars, home):
    with ThreadPoolExecutor(8) as pool:
        commands = [[*COMMAND, "fetch", "arrow"]] * 8
        ranks = list(pool.map(lambda command: support.run(command, deadline=200), commands))
    told = f"arrow: {len(arrow_jars)} jars in {home}/cache/pybridge/maven\n"
    assert [(rank.stdout, rank.stderr) for rank in ranks] == [(told, "")] * 8
    result = support.run_script(home, BY_NAME)
    assert (result.stdout, result.stderr) == ("[1, 2]\n", "")
    assert sorted(first_use.requests) == sorted(f"/{name}" for name in arrow_jars)


@pytest.mark.slow
def test_java_asks_for_the_jars_and_can_ask_again(first_use, home):
    write_settings("<offline>true</offline>" + mirror(first_use.url))
    online = f"""
    with open(os.path.expanduser("~/.m2/settings.xml"), "w") as settings:
        settings.write("<settings>{mirror(first_use.url)}</settings>")
    """
    result = support.run_script(home, BY_NAME + online + BY_NAME)
    assert re.fullmatch(
        r".*fetched at first use.*offline.*pybridge fetch.*\n\[1, 2]\n", result.stdout
    )
    assert result.stderr == ""


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(first_use, monkeypatch):
    answer = Handler.do_GET
    monkeypatch.setattr(Handler, "do_GET", lambda self: time.sleep(0.15) or answer(self))
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    options = {"stdout": subprocess.DEVNULL, "stderr": terminal, "timeout": 90, "check": True}
    subprocess.run([*COMMAND, "fetch", "arrow"], env=support.child_env(), **options)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as output:
        while block := output.read(4096):
            shown += block
    assert re.search(rb"Fetching jars: [\d.]+MB", shown)


@pytest.mark.slow
def test_other_versions_on_the_class_path_do_not_clash(arrow_jars, child, tmp_path):
    """Each of these classes would fail to load."""
    with zipfile.ZipFile(tmp_path / "other.jar", "w") as other:
        for jar in arrow_jars.values():
            with zipfile.ZipFile(jar) as ours:
                for name in ours.namelist():
                    if name.endswith(".class") and "-" not in name:
                        other.writestr(name, b"another version")
    save(tmp_path / "a.arrow", {"id": [1, 2]}, compression="zstd")
    script = """
        jpype.startJVM(classpath=["other.jar"])
        with pybridge.Loader(pybridge.sources.arrow("a.arrow"), batch_size=2) as loader:
            print([batch["id"].tolist() for batch in loader])
    """
    assert child(script).stdout == "[[1, 2]]\n"
