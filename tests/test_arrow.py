import datetime
import decimal
import gc
import math
import re
import sys

import jpype
import numpy as np
import pyarrow as pa
import pytest
import torch

import pybridge

from . import support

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


NUMBERS = [
    ("bool", [True, False, True] * 3, torch.bool),
    ("int8", [-128, 0, 127], torch.int8),
    ("int16", [-(2**15), 0, 2**15 - 1], torch.int16),
    ("int32", [-(2**31), 0, 2**31 - 1], torch.int32),
    ("int64", [-(2**63), 0, 2**63 - 1], torch.int64),
    ("uint8", [1, 128, 255], torch.uint8),
    ("uint16", [1, 2**15, 2**16 - 1], torch.int32),
    ("uint32", [1, 2**31, 2**32 - 1], torch.int64),
    ("uint64", [1, 2**32, 2**63 - 1], torch.int64),
    ("float16", [-(2**-24), 65504.0, math.inf], torch.float16),
    ("float32", [-1.5, 2.0**100, NAN], torch.float32),
    ("float64", [0.1, 1e300, -math.inf], torch.float64),
]


@pytest.mark.parametrize(("name", "values", "dtype"), NUMBERS, ids=[n[0] for n in NUMBERS])
def test_numbers_keep_their_values_in_every_layout(write, name, values, dtype):
    flat = pa.array(np.array(values, name))
    count = len(values)
    offsets = [0] * count + [count]
    columns = {
        "plain": flat,
        "sliced": pa.concat_arrays([flat[:1], flat])[1:],
        "encoded": encoded(reversed(range(count)), flat),
        "fixed": pa.FixedSizeListArray.from_arrays(flat, 1),
        "list": pa.ListArray.from_arrays(offsets, flat),
        "large": pa.LargeListArray.from_arrays(offsets, flat),
    }
    (batch,) = load(write(columns))
    assert list(batch) == list(columns)
    assert_same(batch["plain"], values, dtype)
    assert_same(batch["sliced"], values, dtype)
    assert_same(batch["encoded"], values[::-1], dtype)
    assert_same(batch["fixed"], [[value] for value in values], dtype)
    for field in ("list", "large"):
        assert_same(batch[field].values, values, dtype)
        assert batch[field].offsets.tolist() == offsets


@pytest.mark.parametrize(
    ("value", "kind", "number", "dtype"),
    [
        (datetime.date(1969, 12, 30), pa.date32(), -2, torch.int32),
        (datetime.date(1970, 1, 2), pa.date64(), 86_400_000, torch.int64),
        (datetime.datetime(1970, 1, 1, 0, 0, 1), pa.timestamp("ns"), 10**9, torch.int64),
        (5, pa.timestamp("ms", "Asia/Tokyo"), 5, torch.int64),
        (datetime.time(0, 1), pa.time32("s"), 60, torch.int32),
        (datetime.timedelta(seconds=-1), pa.duration("us"), -(10**6), torch.int64),
        (decimal.Decimal("-12.34"), pa.decimal128(10, 2), -12.34, torch.float64),
        (decimal.Decimal("0.1"), pa.decimal256(50, 20), 0.1, torch.float64),
    ],
    ids=str,
)
def test_times_and_decimals(read, value, kind, number, dtype):
    assert_same(read(pa.array([value], kind)), [number], dtype)


def test_nested_fixed_size_lists_give_the_shape(read):
    values = np.arange(24).reshape(4, 2, 3).tolist()
    array = pa.array(values, pa.list_(pa.list_(pa.int16(), 3), 2))
    assert_same(read(array[1:]), values[1:], torch.int16)


def test_a_sliced_list_of_encoded_values(read):
    rows = read(pa.ListArray.from_arrays([0, 1, 3, 3], encoded([0, 1, 0], [50, 60]))[1:])
    assert (rows.values.tolist(), rows.offsets.tolist()) == ([60, 50], [0, 2, 2])


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_text(write, kind):
    text = pa.array(TEXT, kind)
    (batch,) = load(write({"plain": text, "encoded": encoded([4, 3, None, 1, 2], text)}))
    assert batch["plain"] == TEXT
    assert batch["encoded"] == [TEXT[4], TEXT[3], None, None, TEXT[2]]


def test_unsigned_dictionary_indices(read):
    assert read(encoded([255], list(range(1000, 1256)), "uint8")).tolist() == [1255]


def test_a_dictionary_that_grows(write):
    batches = {"x": encoded([0], ["a"])}, {"x": encoded([1, 0], ["a", "b"])}
    path = write(*batches, emit_dictionary_deltas=True)
    assert [batch["x"] for batch in load(path)] == [["a"], ["b", "a"]]


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_null_float_is_nan(write, name):
    values = pa.array(np.array([1, 2, 3, 4], name), mask=np.array([False, True, False, False]))
    columns = {
        "plain": values[:2],
        "encoded": encoded([None, 1], values),
        "fixed": pa.FixedSizeListArray.from_arrays(values, 2, mask=pa.array([False, True])),
        "list": pa.ListArray.from_arrays([0, 1, 4], values),
    }
    (batch,) = load(write(columns))
    dtype = getattr(torch, name)
    assert_same(batch["plain"], [1, NAN], dtype)
    assert_same(batch["encoded"], [NAN, NAN], dtype)
    assert_same(batch["fixed"], [[1, NAN], [NAN, NAN]], dtype)
    assert_same(batch["list"].values, [1, NAN, 3, 4], dtype)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([1, None]), "null in row 1"),
        (pa.array([True, None]), "null in row 1"),
        (pa.array([1, None], pa.date32()), "null in row 1"),
        (encoded([0, None], [5]), "null in row 1"),
        (encoded([0, 1], [5, None]), "null in row 1"),
        (pa.array([[1, 2], [3, None]], pa.list_(pa.int32(), 2)), "null in row 1"),
        (
            pa.FixedSizeListArray.from_arrays(pa.array([1, 2]), 1, mask=pa.array([False, True])),
            "null in row 1",
        ),
        (pa.array([[1], [], [2, None]]), "null in row 2"),
        (pa.array([[1.0], None]), "null in place of a list, in row 1"),
        (pa.array([2**63], pa.uint64()), "uint64 9223372036854775808"),
        (encoded([3], ["a"]), "index 3 is outside"),
        (pa.array([b"a"]), "unsupported type.*Binary"),
        (pa.array([b"abcd"], pa.binary(4)), "unsupported type.*FixedSizeBinary"),
        (pa.array([None]), "unsupported type.*Null"),
        (pa.array([{"a": 1}]), "unsupported type.*Struct"),
        (pa.array([["a"]]), "unsupported type.*Utf8"),
        (pa.array([[[1]]]), "unsupported type.*List"),
        (pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())), "unsupported type.*Map"),
        (encoded([0], [[1]]), "unsupported type"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_what_cannot_be_read_is_named(write, array, message):
    path = write({"fine": range(len(array)), "x": array})
    with pytest.raises(pybridge.JavaError, match=f'column "x".*{message}'):
        load(path)
    assert support.ids({"id": b["fine"]} for b in load(path, ["fine"])) == list(range(len(array)))


def test_column_names(write):
    path = write(pa.record_batch([[1], [2], [3], [4]], names=["a", "a", "b", "c"]))
    assert list(load(path, ["c", "b"])[0]) == ["c", "b"]
    for args, message in [
        ((), '2 columns are named "a"'),
        ((["z"],), r'no column "z".*\[a, a, b, c\]'),
        ((["b", "b"],), "each only once"),
    ]:
        with pytest.raises(pybridge.JavaError, match=message):
            load(path, *args)


def test_an_empty_record_batch_is_a_batch_of_no_rows(write):
    pairs = pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    full = pa.record_batch({"pairs": pairs, "list": [[1]], "text": ["a"]})
    empty, last = load(write(full[:0], full))
    assert (empty["pairs"].shape, len(empty["list"]), empty["text"]) == ((0, 2), 0, [])
    assert last["pairs"].tolist() == [[1, 2]]


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_compressed_files(write, compression):
    assert support.ids(load(write(*numbered(3), compression=compression))) == list(range(6))


def test_other_and_damaged_files_are_errors(write):
    path = write({"id": range(1000)})
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(pybridge.JavaError, match="end of input|Magic"):
        load(path)
    path.write_bytes(b"PAR1" + bytes(100))
    with pytest.raises(pybridge.JavaError, match="not an Arrow IPC file"):
        load(path)


@pytest.mark.parametrize("workers", [1, 3, 9])
def test_workers_and_a_resume_give_each_batch_once(write, workers):
    path = write(*numbered(7))
    with pybridge.Loader(FILE, [path], workers=workers) as loader:
        batches = iter(loader)
        first = support.ids(next(batches) for _ in range(4))
        state = loader.state_dict()
    with pybridge.Loader(FILE, [path], workers=workers) as loader:
        loader.load_state_dict(state)
        assert first + support.ids(loader) == list(range(14))


def test_large_batches_reuse_memory_but_never_a_kept_tensors(write):
    path = write(*({"id": np.full(20_000 + 9_000 * (n % 3), n)} for n in range(20)))
    kept = {}
    with pybridge.Loader(FILE, [path]) as loader:
        for number, batch in enumerate(loader):
            with batch:
                assert batch["id"].unique().tolist() == [number]
                if number % 5 == 0:
                    kept[number] = batch["id"]
    assert [ids.unique().item() for ids in kept.values()] == [0, 5, 10, 15]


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


def is_empty(allocator):
    gc.collect()
    return allocator.getAllocatedMemory() == 0


def test_tensors_lie_in_arrows_memory_and_outlive_the_reader():
    pairs = pa.array([[n, -n] for n in range(6)], pa.list_(pa.float32(), 2))
    others = {"text": pa.array([TEXT[3]] * 6, pa.string_view()), "list": [[1]] * 6}
    reader, allocator = open_stream(pa.table({**others, "id": range(6), "pairs": pairs}))
    with pybridge.Loader(adapter(reader, allocator), prefetch=0) as loader:
        kept = []
        for batch in loader:
            # A list's offsets stay in the root, and lie in the same message as the numbers.
            message = reader.getVectorSchemaRoot().getVector("list").getOffsetBufferAddress()
            assert 0 < batch["id"].data_ptr() - message < 128
            assert 0 < batch["pairs"].data_ptr() - message < 128
            kept.append(batch["pairs"].mul_(2))
            batch.close()
    assert not is_empty(allocator)
    assert torch.cat(kept).tolist() == [[2 * n, -2 * n] for n in range(6)]
    kept.clear()
    support.eventually(lambda: is_empty(allocator))


def test_an_allocator_that_is_closed_too_soon_complains_and_frees_nothing():
    reader, allocator = open_stream(pa.table({"id": range(6)}))
    with pybridge.Loader(adapter(reader)) as loader:
        kept = list(loader)
    with pytest.raises(jpype.JException, match="Memory was leaked"):
        allocator.close()
    assert support.ids(kept) == list(range(6))
    kept.clear()
    support.eventually(lambda: is_empty(allocator))


def test_each_jdk_reads_with_no_option_and_writes_to_mapped_files_safely(child, tmp_path):
    with pa.ipc.new_file(tmp_path / "data.arrow", pa.schema({"id": pa.int64()})) as writer:
        writer.write_table(pa.table({"id": range(4)}), max_chunksize=2)
    script = f"""
        import pyarrow as pa
        pybridge.start()
        with pybridge.Loader("{FILE}", ["data.arrow"], classpath=os.environ["ARROW"]) as loader:
            print([batch["id"].add_(1).tolist() for batch in loader])

        J = jpype.JClass
        allocator = J("org.apache.arrow.memory.RootAllocator")()
        stream = J("org.apache.arrow.c.ArrowArrayStream").allocateNew(allocator)
        mapped = pa.ipc.open_file(pa.memory_map("data.arrow")).read_all()
        mapped.to_reader()._export_to_c(stream.memoryAddress())
        reader = J("org.apache.arrow.c.Data").importArrayStream(allocator, stream)
        with pybridge.Loader(J("org.pybridge.arrow.ArrowBatches")(reader)) as loader:
            print([batch["id"].add_(1).tolist() for batch in loader])
    """
    assert child(script, ARROW=support.deps("arrow")).stdout == "[[1, 2], [3, 4]]\n" * 2


def test_a_joined_jvm_without_the_option_gets_the_remedy(child, tmp_path):
    with pa.ipc.new_stream(tmp_path / "data.arrow", pa.schema({"id": pa.int64()})) as writer:
        writer.write_table(pa.table({"id": range(4)}))
    script = f"""
        jpype.startJVM()
        pybridge.start(classpath=os.environ["ARROW"])
        J = jpype.JClass
        reader = J("org.apache.arrow.vector.ipc.ArrowStreamReader")(
            J("java.io.FileInputStream")("data.arrow"), J("org.apache.arrow.memory.RootAllocator")()
        )
        batches = J("org.pybridge.arrow.ArrowBatches")(reader)
        for source in [("{FILE}", ["data.arrow"]), (batches,)]:
            try:
                list(pybridge.Loader(*source))
            except pybridge.JavaError as error:
                print(str(error).splitlines()[0])
    """
    out = child(script, ARROW=support.deps("arrow")).stdout
    assert (
        len(re.findall("Start the JVM with --add-opens=java.base/java.nio=ALL-UNNAMED", out)) == 2
    )


@pytest.mark.slow
def test_the_example_learns():
    out = support.run([sys.executable, support.ROOT / "examples/arrow/train.py"]).stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", out)]
    assert losses[-1] < losses[0] / 10
