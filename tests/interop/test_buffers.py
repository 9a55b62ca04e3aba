"""from_java for Java's own tensors, buffers and segments."""

import jpype
import numpy as np
import pytest
import torch
from jpype import JClass

from pybridge import BridgeError, from_java, memory_stats
from tests import support


def direct(size):
    native = JClass("java.nio.ByteOrder").nativeOrder()
    return JClass("java.nio.ByteBuffer").allocateDirect(size).order(native)


def test_a_java_tensor_is_taken_over():
    java = JClass("org.pybridge.Tensor").zeros(JClass("org.pybridge.DType").INT32, 2, 3)
    java.putInt(5, 9)
    address = java.address()
    with pytest.raises(ValueError, match=r"\[4\] does not fit"):
        from_java(java, 4)
    tensor = from_java(java, (3, -1))
    java.close()
    assert (tensor.data_ptr(), tensor.tolist()) == (address, [[0, 0], [0, 0], [0, 9]])
    assert memory_stats().in_use == 24
    with pytest.raises(BridgeError, match="handed over"):
        from_java(java)


@pytest.mark.parametrize(
    ("view", "dtype"),
    [
        ("Short", "int16"),
        ("Int", "int32"),
        ("Long", "int64"),
        ("Float", "float32"),
        ("Double", "float64"),
    ],
)
def test_a_typed_buffer_is_shared_from_its_position_to_its_limit(view, dtype):
    buffer = getattr(direct(64).position(8), f"as{view}Buffer")()
    tensor = from_java(buffer.position(1).limit(4))
    tensor[0] = 5
    buffer.put(3, 6)
    assert (tensor.dtype, tensor.tolist()) == (getattr(torch, dtype), [5, 0, 6])
    assert buffer.get(1) == 5


@pytest.mark.parametrize("dtype", [torch.float32, np.float32, np.dtype("f4"), "float32"])
def test_bytes_as_another_dtype_keep_their_buffer_alive(dtype):
    buffer = direct(40_000_000).putFloat(39_999_996, 2.5)
    tensor = from_java(buffer, (-1, 1000), dtype)
    del buffer
    JClass("java.lang.System").gc()
    assert tensor[-1, -1] == 2.5


def test_a_mapped_file_is_shared_unless_it_is_read_only(tmp_path):
    np.arange(4, dtype="i8").tofile(tmp_path / "data")
    modes = JClass("java.nio.channels.FileChannel").MapMode
    with JClass("java.io.RandomAccessFile")(str(tmp_path / "data"), "rw") as file:
        with pytest.raises(ValueError, match=r"read-only.*MapMode\.PRIVATE"):
            from_java(file.getChannel().map(modes.READ_ONLY, 0, 32))
        mapped = file.getChannel().map(modes.READ_WRITE, 0, 32)
    from_java(mapped.order(direct(0).order()), dtype=torch.int64).mul_(2)
    assert np.fromfile(tmp_path / "data", "i8").tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("make", "shape", "message"),
    [
        (lambda: JClass("java.nio.ByteBuffer").allocate(8), None, "heap.*allocateDirect"),
        (lambda: direct(8).slice(), None, "big-endian.*nativeOrder"),
        (lambda: direct(8).slice().asFloatBuffer(), None, "big-endian"),
        (lambda: direct(8).asReadOnlyBuffer(), None, "read-only"),
        (lambda: direct(9).position(1), None, "misaligned.*multiple of 4"),
        (lambda: direct(8), (3,), "too small"),
        (lambda: direct(7), None, "not a whole number"),
        (lambda: direct(8), (-1, -1), "negative size"),
        (lambda: jpype.JArray(jpype.JFloat)(2), None, r"float\[\].*heap"),
        (lambda: np.zeros(2), None, "not a ndarray"),
    ],
)
def test_a_buffer_that_cannot_be_shared_is_refused_with_the_reason(make, shape, message):
    with pytest.raises(BridgeError, match=message):
        from_java(make(), shape, torch.float32)


@pytest.mark.slow
def test_segments_and_buffers_are_shared_on_jdk_25_without_unsafe(tmp_path):
    home = support.jdk_home(25) or pytest.skip("no JDK 25: set JAVA25_HOME")
    script = """
        import torch
        pybridge.start(jvm_args="--sun-misc-unsafe-memory-access=deny")
        foreign = lambda name: jpype.JClass(f"java.lang.foreign.{name}")
        arena = foreign("Arena").ofShared()
        segment = arena.allocate(3 << 30, 8)
        tensor = pybridge.from_java(segment, (3, -1), torch.int64)
        tensor[2, -1] = 7
        print(segment.get(foreign("ValueLayout").JAVA_LONG, (3 << 30) - 8))
        with pybridge.to_java(tensor[2, -2:]) as java:
            print(pybridge.from_java(java.asByteBuffer().asLongBuffer().position(1)).tolist())
        del tensor
        arena.close()
        heap = foreign("MemorySegment").ofArray(jpype.JArray(jpype.JInt)(2))
        for bad in segment, heap, foreign("Arena").ofAuto().allocate(8).asReadOnly():
            try:
                pybridge.from_java(bad)
            except ValueError as error:
                print(str(error).split(".")[0].split(",")[0])
    """
    result = support.run_script(tmp_path, script, JAVA_HOME=home)
    assert result.stdout.splitlines() == [
        *("7", "[7]", "The segment's arena is closed"),
        *("The segment is on the Java heap", "The segment is read-only"),
    ]
    assert result.stderr == ""
