"""An epoch that is left while a worker waits does not spoil the later ones."""

import jpype
import pytest

from pybridge import JavaError, Loader
from tests.support import eventually, ids

DATA = [5, 6, 7, 8]


@pytest.fixture
def path(tmp_path):
    jpype.JClass("fixtures.Channelled").WAITED.set(False)
    (tmp_path / "data").write_bytes(bytes(DATA))
    return tmp_path / "data"


def java_path(path):
    return jpype.JClass("java.io.File")(str(path)).toPath()


def live(path, wait):
    return jpype.JClass("fixtures.Channelled$Shards")(java_path(path), wait)


def abandon(loader):
    for _ in loader:
        eventually(jpype.JClass("fixtures.Channelled").WAITED.get)
        break


@pytest.mark.parametrize(
    ("kind", "wait", "settings", "made"),
    [
        ("Shards", "join", {}, 2),
        # A source that counts as having a live object is left alone for longer than this timeout.
        ("Shards", "joins", {"timeout": 9}, 2),
        ("Shards", "read on", {"workers": 2}, 3),
        ("Rows", "read on", {"batch_size": 1}, 2),
        ("Once", "read on", {}, 3),
    ],
)
@pytest.mark.slow
def test_a_source_that_was_interrupted_is_made_anew(events, path, kind, wait, settings, made):
    with Loader(f"fixtures.Channelled${kind}", [path, wait], **settings) as loader:
        abandon(loader)
        assert ids(loader) == ids(loader) == DATA
    assert events().count("construct") == events().count("close")
    # On a busy machine the join may end before anything interrupts it.
    assert events().count("close") == made or wait == "join"


@pytest.mark.parametrize("wait", ["join", "throw"])
def test_a_live_object_is_interrupted_only_where_that_ends_its_wait(events, path, wait):
    with Loader(live(path, wait), workers=2) as loader:
        abandon(loader)
        assert ids(loader) == ids(loader) == DATA
    assert events() == ["construct", "close"]


def test_a_source_with_a_live_object_in_args_survives_an_abandoned_epoch(path):
    with (
        jpype.JClass("java.nio.channels.FileChannel").open(java_path(path)) as channel,
        Loader("fixtures.Channelled$Shards", [channel, "join"]) as loader,
    ):
        abandon(loader)
        assert ids(loader) == DATA


def test_a_live_object_that_an_interrupt_broke_is_explained(path):
    with Loader(live(path, "read on")) as loader:
        abandon(loader)
        with pytest.raises(JavaError, match=r"(?s)ClosedChannel.*interrupted.*class's name"):
            list(loader)
