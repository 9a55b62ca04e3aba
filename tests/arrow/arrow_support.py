"""Writes Arrow files, finds the parts of their messages, and reads them with pybridge."""

import itertools
import math
import struct

import jpype
import pyarrow as pa
import pytest
import torch

import pybridge
from tests import support

FILE = "org.pybridge.arrow.ArrowFile"
FORMATS = {"file": pa.ipc.new_file, "stream": pa.ipc.new_stream}
TEXT = ["", None, "é漢😀", "longer than the twelve bytes of a view", "a\0b"]
NAN = math.nan


@pytest.fixture(scope="module", autouse=True)
def _arrow(_jvm):
    pybridge.start(classpath=support.deps("arrow"))


@pytest.fixture(params=FORMATS)
def write(request, tmp_path):
    """Writes record batches, each a dict of columns, in each IPC format."""

    def write(*batches, **options):
        batches = [pa.record_batch(b) if isinstance(b, dict) else b for b in batches]
        path = tmp_path / "data.arrow"
        options = pa.ipc.IpcWriteOptions(**options)
        with FORMATS[request.param](path, batches[0].schema, options=options) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return path

    return write


@pytest.fixture
def read(write):
    """What one column becomes. The loader is closed before anything looks at it."""

    def read(array):
        (batch,) = load(write({"x": array}))
        return batch["x"]

    return read


def load(*args, **options):
    with pybridge.Loader(FILE, args, **options) as loader:
        return list(loader)


def numbered(count):
    return [{"id": [2 * n, 2 * n + 1]} for n in range(count)]


def assert_same(tensor, values, dtype):
    expected = torch.tensor(values, dtype=dtype)
    torch.testing.assert_close(tensor, expected, rtol=0, atol=0, equal_nan=True)


def encoded(indices, values, index_type="int8"):
    return pa.DictionaryArray.from_arrays(pa.array(indices, index_type), values, safe=False)


def open_stream(table):
    """An Arrow Java reader of a table, and its allocator."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    data = jpype.JClass("java.io.ByteArrayInputStream")(sink.getvalue().to_pybytes())
    allocator = jpype.JClass("org.apache.arrow.memory.RootAllocator")()
    return jpype.JClass("org.apache.arrow.vector.ipc.ArrowStreamReader")(data, allocator), allocator


def adapter(*args):
    return jpype.JClass("org.pybridge.arrow.ArrowBatches")(*args)


def drain(path, *columns):
    """Reads a file with no Loader, which is quicker. Returns the batches' number, or the error."""
    J = jpype.JClass
    chosen = [J("java.util.ArrayList")(columns)] if columns else []
    source = J(FILE)(J("java.nio.file.Paths").get(str(path)), *chosen)
    try:
        with source.open(J("org.pybridge.Shard").of(0, 1, 0, 0)) as batches:
            for count in itertools.count():
                with J("org.pybridge.Batch")() as batch:
                    if not batches.nextBatch(batch):
                        return count
    except (
        J("java.io.IOException"),
        J("org.pybridge.internal.LoaderException"),
        J("java.lang.IllegalArgumentException"),
    ) as error:
        return str(error.getMessage())


class Table:
    """A flatbuffer table in a bytearray. Fields are numbered as in Arrow's .fbs files."""

    def __init__(self, data, reference):
        self.data = data
        self.start = reference + self.get("I", reference)
        self.vtable = self.start - self.get("i", self.start)

    def get(self, code, at):
        return struct.unpack_from("<" + code, self.data, at)[0]

    def at(self, field):
        """Where a field is, or None if it has its default."""
        if 4 + 2 * field >= self.get("H", self.vtable):
            return None
        offset = self.get("H", self.vtable + 4 + 2 * field)
        return self.start + offset if offset else None

    def table(self, field):
        return Table(self.data, self.at(field))

    def items(self, field, size):
        """Where each item of a vector is."""
        start = self.at(field) + self.get("I", self.at(field))
        return [start + 4 + size * i for i in range(self.get("I", start))]


class Message:
    """Where the parts of a message are."""

    def __init__(self, data, start):
        table = Table(data, start + 8)
        self.start = start
        self.header = table.table(2)
        self.body = start + 8 + table.get("i", start + 4)
        self.body_length = table.at(3)
        self.end = self.body + (table.get("q", self.body_length) if self.body_length else 0)
        self.kind = ["schema", "dictionary", "batch"][table.get("B", table.at(1)) - 1]
        if self.kind != "schema":
            batch = self.header.table(1) if self.kind == "dictionary" else self.header
            self.rows = batch.at(0)
            self.nodes = batch.items(1, 16)
            self.buffers = batch.items(2, 16)

    def buffer(self, number):
        offset, length = struct.unpack_from("<qq", self.header.data, self.buffers[number])
        return slice(self.body + offset, self.body + offset + length)


def messages(data):
    found = []
    start = 8 if data.startswith(b"ARROW1") else 0
    while data[start + 4 : start + 8] != bytes(4):
        found.append(Message(data, start))
        start = found[-1].end
    return found


def footer(data):
    return Table(data, len(data) - 10 - struct.unpack_from("<i", data, len(data) - 10)[0])
