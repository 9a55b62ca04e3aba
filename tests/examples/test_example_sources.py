"""The ways to name a source of examples: their epochs, shards, resumes and closing."""

import pickle
from itertools import islice

import jpype
import pytest

from pybridge import BridgeError, JavaError, Loader, ShardingError
from tests.support import eventually, ids

from .reading import read

FILE = """
import java.util.stream.*;
class Own {
  record Row(long id) {}
  static Stream<Row> read(int count) { return LongStream.range(0, count).mapToObj(Row::new); }
}
"""


def streams(name, *args, batch_size=4, **options):
    return Loader(f"fixtures.Streams{name}", args, batch_size=batch_size, **options)


@pytest.mark.parametrize(
    "name", ["::stream", "::unsized", "::parallel", "::iterator", "::iterable", ".Once", ".Many"]
)
def test_each_epoch_reads_anew_and_closes(name, events):
    with streams(name, 1001, batch_size=100) as loader:
        assert [len(batch["id"]) for batch in loader] == [100] * 10 + [1]
        assert ids(loader) == list(range(1001))
        assert ids(islice(loader, 1)) == list(range(100))
    assert events() == ["closed"] * 3


def test_no_examples_make_no_batches():
    assert read("fixtures.Streams::unsized", 0) == {}


def test_a_varargs_method_may_return_a_stream_of_primitives():
    assert read("fixtures.Streams::numbers", 4, 5) == {"data": ("int64", [4, 5])}


def test_flat_map_is_read_an_element_at_a_time(events):
    with Loader("fixtures.Samples::flattened", batch_size=30) as loader:
        assert ids(islice(loader, 5)) == list(range(150))
    assert events() == ["closed 0", "closed 50", "closed 100", "closed all"]


def test_closing_interrupts_a_stream_that_waits(events):
    with streams("::stuck", timeout=0.01) as loader:
        with pytest.raises(TimeoutError):
            next(batches := iter(loader))
        eventually(lambda: events() == ["waiting"])
    assert events() == ["waiting", "closed"]
    del batches


def test_a_stream_that_waits_in_an_abandoned_epoch_is_interrupted(events):
    with streams("::stuck", timeout=0.01) as loader:
        with pytest.raises(TimeoutError):
            next(first := iter(loader))
        eventually(lambda: events() == ["waiting"])
        del first
        second = iter(loader)

        def restarted():
            with pytest.raises(TimeoutError):
                next(second)
            return events() == ["waiting", "closed", "waiting"]

        eventually(restarted)


def test_a_stream_that_reads_in_an_abandoned_epoch_keeps_its_channel(events):
    pipe = jpype.JClass("java.nio.channels.Pipe").open()
    with pipe.sink() as sink, pipe.source() as channel:
        with streams("::piped", channel, timeout=0.4) as loader:
            with pytest.raises(TimeoutError):
                next(first := iter(loader))
            eventually(lambda: events() == ["reading"])
            del first
            second = iter(loader)
            for _ in range(2):  # A worker counts as stuck after half a second.
                with pytest.raises(TimeoutError):
                    next(second)
            assert channel.isOpen()
            sink.write(jpype.JClass("java.nio.ByteBuffer").wrap(bytes([1, 2])))
            eventually(lambda: events().count("closed") == 2)
            assert ids(second) == [2]


@pytest.mark.parametrize("sized", [True, False])
def test_an_exception_comes_after_the_batches_before_it(sized, events):
    seen = []
    with streams("::failing", 42, sized) as loader, pytest.raises(JavaError) as caught:
        for batch in loader:
            seen += ids([batch])
    assert "java.io.IOException: the disk is gone" in str(caught.value)
    assert (seen, events()) == (list(range(40)), ["closed"])


@pytest.mark.parametrize("kind", [str, lambda path: path], ids=["str", "path"])
def test_a_method_of_a_java_file_is_a_source(tmp_path, kind):
    (tmp_path / "Own.java").write_text(FILE)
    with Loader(kind(tmp_path / "Own.java::read"), [3], batch_size=2) as loader:
        assert ids(loader) == [0, 1, 2]
        assert "Own.java::read" in repr(loader)


def test_a_live_iterable_gives_every_epoch():
    with Loader(jpype.JClass("fixtures.Streams$Many")(5), batch_size=2) as loader:
        assert ids(loader) == ids(loader) == list(range(5))


@pytest.mark.parametrize("method", ["stream", "unsized", "iterator"])
def test_a_live_stream_or_iterator_gives_one_pass(method, events):
    make = getattr(jpype.JClass("fixtures.Streams"), method)
    with Loader(make(5), batch_size=2) as loader:
        assert ids(loader) == list(range(5))
        with pytest.raises(JavaError, match="one pass"):
            ids(loader)
    Loader(make(5), batch_size=2).close()
    assert events() == ["closed", "closed"]


def test_args_of_an_instance_method_go_to_a_constructor_for_each_worker(events):
    with streams("::own", 50, workers=2, shuffle=True) as loader:
        assert sorted(ids(loader)) == sorted(ids(loader)) == list(range(50))
    counts = {event: events().count(event) for event in events()}
    assert counts == {"made": 2, "shuffled true": 4, "closed": 4, "closed source": 2}


@pytest.mark.parametrize(("name", "workers"), [("::stream", 1), (".Many", 1), ("::sharded", 2)])
def test_ranks_share_the_examples(name, workers):
    for rank in range(3):
        with streams(name, 700, rank=rank, world_size=3, even=False, workers=workers) as loader:
            assert sorted(ids(loader)) == list(range(rank, 700, 3))


def test_examples_that_would_be_repeated_are_refused():
    with streams("::stream", 9, workers=2) as loader, pytest.raises(ShardingError, match="Shard"):
        ids(loader)
    with streams("::ignoring", 9, workers=2) as loader:
        with pytest.raises(ShardingError, match=r"shard\.index"):
            ids(loader)


def test_a_factory_gives_a_released_kind_of_source():
    with streams("::rows", 10, workers=2) as loader:
        assert (len(loader), ids(loader)) == (3, list(range(10)))
    for name in "::batches", ".Both":
        with streams(name, batch_size=None) as loader:
            assert ids(loader) == ids(loader) == [0, 0, 0]


@pytest.mark.parametrize(("name", "workers"), [("::stream", 1), ("::sharded", 3)])
def test_a_resume_or_a_pickle_goes_on_exactly(name, workers):
    options = {"shuffle": True, "shuffle_buffer": 32, "workers": workers}
    with streams(name, 300, **options) as whole, streams(name, 300, **options) as broken:
        first, second = ids(whole), ids(whole)
        assert first != second
        assert sorted(first) == sorted(second) == list(range(300))
        before = ids(islice(broken, 11))
        state, pickled = broken.state_dict(), pickle.dumps(broken)
    with streams(name, 300, **options) as resumed, pickle.loads(pickled) as copy:
        resumed.load_state_dict(state)
        assert before + ids(resumed) == before + ids(copy) == first
        assert ids(resumed) == second


def test_a_state_belongs_to_one_method():
    with streams("::stream", 9) as one, streams("::unsized", 9) as other:
        with pytest.raises(ValueError, match="Streams::stream"):
            other.load_state_dict(one.state_dict())


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("", [1], 'is not a source. Name a method .*"fixtures.Streams::read"'),
        ("::read", [], "no method read .* are: failing, ignoring, iterable"),
        ("::stream", ["x"], r"(?s)Streams::stream takes args \(str\).*stream\(int count\)"),
        ("::stream()", [], "no parentheses"),
        ("::needs", [1], "is not static, so args go to the constructor"),
        ("::vague", [], "returns java.lang.Object, which is not a source"),
        ("::nothing", [], r"nothing\(\) returned null"),
    ],
)
def test_a_source_method_that_cannot_be_used_is_refused_with_the_reason(name, args, message):
    with pytest.raises(BridgeError, match=message), streams(name, *args) as loader:
        ids(loader)


def test_examples_need_batch_size():
    with pytest.raises(ValueError, match="needs batch_size"):
        read("fixtures.Streams::stream", 1, batch_size=None)
