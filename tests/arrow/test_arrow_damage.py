"""Arrow files that are cut short or damaged."""

import os
import re
import struct

import jpype
import numpy as np
import psutil
import pyarrow as pa
import pytest

import pybridge
from tests import support

from .arrow_support import FILE, TEXT, adapter, drain, encoded, footer, load, messages, numbered
from .arrow_support import _arrow as _arrow
from .arrow_support import read as read
from .arrow_support import write as write


def mixed():
    return {
        "id": [1, 2, 3],
        "text": ["a", None, "bcd"],
        "list": [[1.0], [], [2.0, 3.0]],
        "pairs": pa.array([[1, 2]] * 3, pa.list_(pa.int8(), 2)),
        "view": pa.array(TEXT[1:4], pa.string_view()),
        "encoded": encoded([0, 1, 0], ["x", "y"]),
    }


def patch(path, code, where, value):
    """Overwrites the number that ``where`` finds in the last message."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<" + code, data, where(messages(data)[-1]), value)
    path.write_bytes(data)


def assert_damaged(path, finding):
    with pytest.raises(pybridge.JavaError, match=f"{re.escape(str(path))} is damaged.*{finding}"):
        load(path)


@pytest.mark.slow
@pytest.mark.parametrize("legacy", [False, True])
def test_every_cut_is_an_error(write, legacy):
    batches = [{"x": encoded([0], ["a"])}] * 2
    path = write(*batches, use_legacy_format=legacy)
    data = path.read_bytes()
    assert drain(path) == 2
    for size in range(len(data)):
        path.write_bytes(data[:size])
        problem = f"{re.escape(str(path))} is (damaged|not an Arrow|cut short)"
        assert re.match(problem, str(drain(path))), size


@pytest.mark.parametrize("write", ["stream"], indirect=True)
def test_every_worker_finds_a_cut_in_a_batch_of_another(write):
    path = write(*numbered(3))
    path.write_bytes(path.read_bytes()[:-9])
    for workers in 2, 5:
        with pytest.raises(pybridge.JavaError, match="damaged or cut short"):
            load(path, workers=workers)


@pytest.mark.parametrize("write", ["stream"], indirect=True)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_stream_cut_between_messages_is_an_error(write, workers):
    path = write(*numbered(3))
    data = path.read_bytes()
    path.write_bytes(data[: messages(data)[-1].start])
    with pytest.raises(pybridge.JavaError, match="no end marker.*close its writer"):
        load(path, workers=workers)


@pytest.mark.parametrize("write", ["stream"], indirect=True)
@pytest.mark.parametrize("extra", [0, 1, 2, 3])
def test_a_cut_is_an_error_with_arrows_own_reader_too(write, extra):
    data = write(*numbered(2)).read_bytes()
    cut = jpype.JClass("java.io.ByteArrayInputStream")(data[: messages(data)[-1].start + extra])
    allocator = jpype.JClass("org.apache.arrow.memory.RootAllocator")()
    reader = jpype.JClass("org.apache.arrow.vector.ipc.ArrowStreamReader")(cut, allocator)
    with pybridge.Loader(adapter(reader, allocator)) as loader:
        with pytest.raises(pybridge.JavaError, match="stream is cut short"):
            list(loader)


@pytest.mark.parametrize("write", ["stream"], indirect=True)
def test_data_after_an_end_marker_is_an_error(write):
    path = write(*numbered(2))
    data = path.read_bytes()
    last = messages(data)[-1].start
    for content in data * 2, data[:last].ljust(len(data), b"\0"):
        path.write_bytes(content)
        assert_damaged(path, "the stream ends there")


@pytest.mark.parametrize(
    "content", [b"PAR1" + bytes(100), b"a,b\n1,2\n", b"FEA1", bytes(64), b"\x08\0\0\0" * 9]
)
def test_another_kind_of_file_is_named_as_such(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(pybridge.JavaError, match="other is not an Arrow IPC file"):
        load(tmp_path / "other")
    with pytest.raises(pybridge.JavaError, match="is a folder"):
        load(tmp_path)


FAULTS = {
    "metadata": ("i", lambda m: m.start + 4, 2**31 - 8, "a message claims 2147483640 bytes"),
    "body": ("q", lambda m: m.body_length, 2**40, "body claims 1099511627776 bytes"),
    "negative body": ("q", lambda m: m.body_length, -8, "body claims -8 bytes"),
    "more rows": ("q", lambda m: m.rows, 2**30, "3 rows in a record batch of 1073741824"),
    "fewer rows": ("q", lambda m: m.rows, 2, "3 rows in a record batch of 2"),
    "no rows": ("q", lambda m: m.rows, 0, "3 rows in a record batch of 0"),
    "rows that wrap": ("q", lambda m: m.rows, 2**32 + 3, "claims 4294967299 rows"),
    "elements": ("q", lambda m: m.nodes[3], 2**30, "24 bytes where 8589934592 are needed"),
    "few elements": ("q", lambda m: m.nodes[5], 5, '"pairs" has 5 values where 6'),
    "nulls": ("q", lambda m: m.nodes[1] + 8, 0, '"text" claims 0 nulls and marks 1'),
    "no bitmap": ("q", lambda m: m.nodes[0] + 8, 1, "0 bytes where 1 are needed"),
    "long buffer": ("q", lambda m: m.buffers[1] + 8, 2**33, "a buffer claims 8589934592"),
    "short buffer": ("q", lambda m: m.buffers[1] + 8, 16, "16 bytes where 24 are needed"),
    "overlap": ("q", lambda m: m.buffers[3], 0, "a buffer claims 16 bytes from byte 0"),
    "few buffers": ("i", lambda m: m.buffers[0] - 4, 5, "other columns than the schema"),
    "text offset": ("i", lambda m: m.buffer(3).start + 4, 2**30, "offset 1073741824"),
    "list offset": ("i", lambda m: m.buffer(6).start + 12, 2**30, "offset 1073741824"),
    "view": ("i", lambda m: m.buffer(13).start + 32, 2**30, "view of 1073741824 bytes"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_size_in_a_message_is_reported_as_damage(write, fault):
    *change, finding = FAULTS[fault]
    path = write(mixed())
    patch(path, *change)
    assert_damaged(path, finding)


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
@pytest.mark.parametrize("length", [-2, 7992, 8008, 2**31, 2**62])
def test_a_wrong_uncompressed_length_is_named(write, compression, length):
    path = write({"x": np.ones(1000)}, compression=compression)
    patch(path, "q", lambda message: message.buffer(1).start, length)
    assert_damaged(path, f'"x" (has .* claim to give {length}|does not decompress)')


@pytest.mark.parametrize("write", ["file"], indirect=True)
@pytest.mark.parametrize(("code", "offset"), [("q", 0), ("i", 8), ("q", 16)])
def test_a_wrong_size_in_the_footer_is_refused_before_the_first_batch(write, code, offset):
    path = write(*numbered(3))
    data = bytearray(path.read_bytes())
    struct.pack_into("<" + code, data, footer(data).items(3, 24)[-1] + offset, 2**30)
    path.write_bytes(data)
    with pybridge.Loader(FILE, [path]) as loader:
        with pytest.raises(pybridge.JavaError, match="damaged.*footer.*1073741824"):
            next(iter(loader))


@pytest.mark.parametrize("write", ["file"], indirect=True)
@pytest.mark.parametrize("listed", [[], [0, 1], [0, 1, 1], [0, 0, 2]], ids=str)
def test_a_footer_cannot_leave_out_or_repeat_a_record_batch(write, listed):
    path = write(*numbered(3))
    list_in_footer(path, listed)
    assert_damaged(path, "the footer (does not list|lists .* twice)")


@pytest.mark.parametrize("write", ["file"], indirect=True)
def test_a_footer_may_give_another_order(write):
    path = write(*numbered(3))
    list_in_footer(path, [2, 0, 1])
    assert support.ids(load(path)) == [4, 5, 0, 1, 2, 3]


def list_in_footer(path, numbers):
    data = bytearray(path.read_bytes())
    blocks = footer(data).items(3, 24)
    items = b"".join(data[blocks[number] : blocks[number] + 24] for number in numbers)
    data[blocks[0] - 4 : blocks[0] + len(items)] = struct.pack("<i", len(numbers)) + items
    path.write_bytes(data)


@pytest.mark.parametrize("left", [1, 0], ids=["a batch left", "the end left"])
def test_a_file_that_is_written_over_is_not_read_with_its_old_dictionary(write, left):
    path = write(*[{"x": encoded([0], ["a", "b"])}] * (1 + left))
    os.utime(path, (0, 0))
    with pybridge.Loader(FILE, [path], prefetch=0) as loader:
        batches = iter(loader)
        next(batches)
        write(*[{"x": encoded([1], ["b", "a"])}] * (1 + left))
        with pytest.raises(pybridge.JavaError, match=f"{re.escape(str(path))} has changed"):
            next(batches)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "compression"), [("file", None), ("stream", "lz4")], indirect=["write"]
)
def test_no_changed_byte_costs_memory_or_gives_a_nameless_error(write, tmp_path, compression):
    write(mixed(), compression=compression)
    script = """
        import pathlib, psutil, resource
        from tests.arrow import arrow_support
        from tests import support

        pybridge.start(classpath=support.deps("arrow"), jvm_args=["-Xmx64m"])
        path = pathlib.Path("data.arrow")
        data = path.read_bytes()
        assert arrow_support.drain(path) == 1
        room = psutil.Process().memory_info().vms + (1 << 30)
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        files = psutil.Process().num_fds()
        for at, byte in enumerate(data):
            path.write_bytes(data[:at] + bytes([byte ^ 0x7F]) + data[at + 1 :])
            outcome = arrow_support.drain(path)
            assert outcome == 1 or str(outcome).startswith("data.arrow"), (at, outcome)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak < 200 << 10
        assert psutil.Process().num_fds() < files + 10
    """
    support.run_script(tmp_path, script, deadline=240)


@pytest.mark.slow
def test_a_sound_buffer_that_fills_the_heap_is_not_called_damaged(tmp_path):
    table = pa.table({"x": np.random.default_rng(0).integers(1 << 40, size=8 << 20)})
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema, options=options) as writer:
        writer.write(table)
    script = """
        pybridge.start(jvm_args=["-Xmx32m"])
        list(pybridge.Loader(pybridge.sources.arrow("a.arrow"), batch_size=1))
    """
    error = support.run_script(tmp_path, script, status=1).stderr
    assert "needs a larger heap" in error
    assert "damaged" not in error


def test_an_iterator_keeps_its_file_from_open_until_close(write):
    path, J = write({"x": [5]}), jpype.JClass
    source = J(FILE)(J("java.nio.file.Paths").get(str(path)))

    def is_open():
        return any(str(path) in file.path for file in psutil.Process().open_files())

    with source.open(J("org.pybridge.Shard").of(0, 1, 0, 0)):
        assert is_open()
    with pytest.raises(ValueError, match='"y"'):
        load(path, fields={"y": "y"})
    assert not is_open()
    with source.open(J("org.pybridge.Shard").of(0, 1, 0, 0)) as batches:
        path.unlink()
        with J("org.pybridge.Batch")() as batch:
            assert batches.nextBatch(batch)
            assert batch.get("x").getLong(0) == 5
