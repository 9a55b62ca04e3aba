"""JavaCPP's pointers, with the real library."""

import os
import sys

import jpype
import pytest
import torch

import pybridge
from pybridge import BridgeError, JavaError, Loader, from_java, memory_stats
from tests import support


@pytest.fixture(scope="module")
def classpath(tmp_path_factory):
    jars = sorted((support.ROOT / "build/deps/javacpp").glob("*.jar"))
    source = support.ROOT / "tests/java/javacpp/Legacy.java"
    entries = [support.javac(tmp_path_factory.mktemp("legacy"), source, classpath=jars), *jars]
    pybridge.start(entries)
    return entries


@pytest.fixture
def pointer(classpath):
    return lambda kind, size: jpype.JClass(f"org.bytedeco.javacpp.{kind}Pointer")(jpype.JLong(size))


def is_freed(pointer):
    memory_stats()
    return pointer.isNull()


@pytest.mark.parametrize(
    ("kind", "dtype", "value"),
    [
        ("Float", torch.float32, 1.5),
        ("Double", torch.float64, 1e300),
        ("Long", torch.int64, -(2**62)),
        ("CLong", torch.int64, -5),
        ("SizeT", torch.int64, 2**40),
        ("Int", torch.int32, -(2**30)),
        ("Short", torch.int16, -300),
        ("Byte", torch.int8, -3),
        ("Char", torch.uint16, 0xFFFD),
        ("Bool", torch.bool, True),
        ("Boolean", torch.bool, True),
    ],
)
def test_every_primitive_pointer_is_shared_with_its_dtype(pointer, kind, dtype, value):
    java = pointer(kind, 6).zero()
    java.put(jpype.JLong(4), chr(value) if kind == "Char" else value)
    tensor = from_java(java, shape=(-1, 3))
    assert (tensor.dtype, tensor.data_ptr()) == (dtype, java.address())
    assert tensor.tolist() == [[0, 0, 0], [0, value, 0]]


def test_a_pointer_is_shared_from_its_position_to_its_limit(pointer):
    java = pointer("Float", 10)
    java.put(jpype.JArray(jpype.JFloat)(range(10)))
    assert from_java(java.position(2).limit(6), (2, -1)).tolist() == [[2, 3], [4, 5]]


def test_a_pointer_is_freed_with_its_last_view_and_a_habitual_close_is_harmless(pointer):
    java = pointer("Float", 10_000_000)
    tensor = from_java(java)
    tensor[-1] = 7
    assert java.get(9_999_999) == 7
    view = tensor[-2:].numpy()
    java.close()
    java.close()
    del tensor
    assert not is_freed(java)
    assert view[1] == 7
    del view
    support.eventually(java.isNull)
    java.close()


def test_a_refused_pointer_stays_the_callers(pointer):
    java = pointer("Float", 10)
    for shape, message in [((3, 4), "needs 12.*capacity.*is 10"), ((-1, 443), "does not divide")]:
        with pytest.raises(ValueError, match=message):
            from_java(java, shape)
    with pytest.raises(ValueError, match="FLOAT32 cannot be shared as INT32"):
        from_java(java, dtype=torch.int32)
    with pytest.raises(ValueError, match="position 0, limit 11 and capacity 10"):
        from_java(java.limit(11))
    java.close()
    assert is_freed(java)
    with pytest.raises(ValueError, match="pointer is null"):
        from_java(java)


def test_a_pointer_that_is_still_held_is_refused(pointer):
    java = pointer("Float", 10)
    held = from_java(java.limit(6))
    with pytest.raises(BridgeError, match="still held"):
        from_java(java.position(5).limit(10))
    rest = from_java(java.position(6))
    del held
    assert not is_freed(java)
    del rest
    assert is_freed(java)


def test_a_loader_takes_the_class_as_it_is(classpath):
    with Loader("Legacy", [100, 7, 0]) as loader:
        for _ in range(2):
            batches = [batch["data"] for batch in loader]
            assert [(len(data), data[0], data[-1]) for data in batches] == [
                (7, number, number) for number in range(100)
            ]
    made = list(jpype.JClass("Legacy").MADE)
    assert [data.data_ptr() for data in batches] == [java.address() for java in made]
    del batches
    assert all(map(is_freed, made))


def test_a_refilled_pointer_is_an_error_and_gives_no_wrong_value(classpath):
    with Loader("Legacy", [5, 7, 1]) as loader:
        iterator = iter(loader)
        first = next(iterator)
        with pytest.raises(JavaError, match="still held"):
            next(iterator)
    assert first["data"][0] == 0
    # Either side may be first to notice: the worker by the pointer, or the hand-off by the bytes.
    refilled = pytest.raises(JavaError, match=r"overwritten.*prefetch=0")
    with Loader("Legacy", [50, 7, 3]) as loader, refilled:
        list(loader)


def test_an_error_in_the_second_call_comes_after_the_first_batch(classpath):
    with Loader("Legacy$Failing") as loader:
        iterator = iter(loader)
        assert len(next(iterator)["data"]) == 7
        with pytest.raises(JavaError, match="the second call"):
            next(iterator)
    assert all(map(is_freed, jpype.JClass("Legacy").MADE))


@pytest.mark.parametrize("ring", [1, 2])
def test_a_pointer_may_be_refilled_once_its_batch_is_closed(classpath, ring):
    seen = []
    with Loader("Legacy", [5, 7, ring], prefetch=0) as loader:
        for batch in loader:
            with batch:
                seen.append(batch["data"][0].item())
    assert seen == [0, 1, 2, 3, 4]
    assert all(map(is_freed, jpype.JClass("Legacy").MADE))


@pytest.mark.slow
def test_a_small_heap_while_torch_holds_gigabytes(child, classpath):
    result = child(f"""
        import torch
        pybridge.start({os.pathsep.join(map(str, classpath))!r}, "-Xmx64m")
        ballast = torch.ones(3 << 28)
        kept = [batch["data"] for batch in pybridge.Loader("Legacy", [10, 10_000_000, 0])]
        print([int(data[-1]) for data in kept])
    """)
    assert (result.stdout, result.stderr) == (f"{list(range(10))}\n", "")


@pytest.mark.slow
def test_the_javacpp_example_prints_its_expected_output(tmp_path):
    result = support.run([sys.executable, support.ROOT / "examples/javacpp/read.py"], cwd=tmp_path)
    assert result.stdout.splitlines() == [
        *(f"batch (1000, 443) {total}" for total in (1.0, 2.0, 3.0)),
        *("pointer (2, 443) 0.0", "buffer [0, 7]"),
    ]
