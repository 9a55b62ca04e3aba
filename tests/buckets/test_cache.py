"""The copies in ``cache``."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from pybridge import Loader
from pybridge._stores import copies
from pybridge._stores.client import Version
from tests import support

from .store import CHILD, ids, noise

#: It says when it is ready, and starts at a line of input. It needs neither torch nor a JVM.
COPIER = f"""{CHILD}
import sys
from pathlib import Path
from pybridge._stores import copies
from pybridge._stores.client import client_for
from pybridge._stores.listing import Listing

copies._PIECE_BYTES = 100_000
tree = Listing(client_for(OPTIONS), None)
root = tree.path_of(URL)
objects = {{root / name: tree.version(root / name) for name in sorted(tree.names(root))}}
print("ready", flush=True)
input()
made = copies.make(tree.client, objects, Path(sys.argv[1]))
print(hash(int.from_bytes(b"".join(map(Path.read_bytes, made)), "big")))
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def copiers(bucket, folder):
    """Starts processes that copy the bucket's objects, all at the same moment."""

    def start(count):
        command, env = [sys.executable, "-c", COPIER, folder], support.child_env(**bucket.env())
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        children = [subprocess.Popen(command, env=env, **pipes) for _ in range(count)]
        for child in children:
            stack.enter_context(child)
            stack.callback(child.kill)
        for child in children:
            assert child.stdout.readline() == "ready\n"
        for child in children:
            print(file=child.stdin, flush=True)
        return children

    with ExitStack() as stack:
        yield start


def check_finishes(child, bucket):
    data = b"".join(file.read_bytes() for file in sorted(bucket.folder.iterdir()))
    assert int(child.communicate(timeout=90)[0]) == hash(int.from_bytes(data, "big"))
    assert child.returncode == 0


def test_later_epochs_and_sources_fetch_nothing(bucket, folder, monkeypatch):
    monkeypatch.setattr(copies, "_PIECE_BYTES", 3000)
    bucket.fill()
    with Loader(bucket.source(cache=folder), batch_size=100) as loader:
        assert support.ids(loader) == support.ids(loader) == list(range(1200))
    assert ids(bucket.source(path="part-1", cache=folder)) == list(range(400, 800))
    assert bucket.fetched() == bucket.stored()
    assert len(list(folder.iterdir())) == 3


def test_a_copy_that_is_gone_or_cut_short_is_made_again(bucket, folder):
    bucket.fill()
    source = bucket.source(cache=folder)
    source.count()
    first, second, _ = folder.iterdir()
    first.unlink()
    os.truncate(second, 100)
    assert ids(source) == list(range(1200))
    assert len(bucket.requests()) == 5


def test_a_tag_names_the_same_copy_with_or_without_quotes(folder):
    """Azure's listings have none, and its other replies do."""
    places = {copies._place(folder / "a", Version(1, tag), folder) for tag in ("x", '"x"', "y")}
    assert len(places) == 2


@pytest.mark.parametrize("cause", ["cannot be read", "has been replaced"])
def test_a_copy_that_fails_leaves_nothing(bucket, folder, cause):
    bucket.fill(files=1)
    source = bucket.source(cache=folder)
    bucket.put("part-0", (bucket.folder / "part-0").read_bytes()[::-1])
    bucket.fail(503 if cause == "cannot be read" else bucket.without_if_match)
    with pytest.raises(OSError, match=f"^{bucket.url}/part-0 {cause}"):
        source.count()
    assert not list(folder.iterdir())


def test_a_disk_that_is_too_full_is_found_before_any_request(bucket, folder, monkeypatch):
    bucket.fill()
    usage = shutil.disk_usage(bucket.folder)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(OSError, match=f"too full.*{bucket.stored():,} more bytes, and 1,000 are"):
        bucket.source(cache=folder).count()
    assert not bucket.requests()


def test_a_disk_that_fills_up_is_an_error_and_leaves_no_copy(bucket, folder, monkeypatch):
    bucket.fill()
    source, pwrite = bucket.source(cache=folder), os.pwrite

    def write_a_little(file, data, position):
        if position >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return pwrite(file, data[:1000], position)

    monkeypatch.setattr(os, "pwrite", write_a_little)
    room = 2000
    with pytest.raises(OSError, match=f"{folder} cannot be written: its disk is full. Make room"):
        source.count()
    assert not list(folder.iterdir())
    room = sys.maxsize
    assert ids(source) == list(range(1200))


def test_a_cache_that_is_no_folder_is_an_error(bucket):
    bucket.fill(files=1)
    with pytest.raises(OSError, match="cannot be written: Not a directory.*another folder"):
        bucket.source(cache=bucket.folder / "part-0").count()


@pytest.mark.slow
def test_eight_processes_fetch_each_byte_once(bucket, folder, copiers):
    bucket.fill(files=40, rows=50, make=noise)
    for child in copiers(8):
        check_finishes(child, bucket)
    assert bucket.fetched() == bucket.stored()
    assert len(list(folder.iterdir())) == 40
    bucket.forget()
    check_finishes(*copiers(1), bucket)
    assert not bucket.requests()


@pytest.mark.slow
def test_another_process_takes_over_from_one_that_is_killed(bucket, folder, copiers):
    bucket.fill(files=1, make=noise)
    bucket.fail(lambda request: "hang" if request.range[0] else None)
    [killed] = copiers(1)
    support.eventually(lambda: any(file.stat().st_size for file in folder.glob("*.part")))
    [heir] = copiers(1)
    bucket.fail(None)
    killed.kill()
    check_finishes(heir, bucket)
    assert len(list(folder.iterdir())) == 1
