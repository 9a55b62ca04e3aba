"""Bad input gets the cause and the remedy, and nothing leaks."""

import gc
import pickle
from contextlib import suppress

import jpype
import pytest

from pybridge import BridgeError, JavaError, Loader, memory_stats
from pybridge._machine import parse_memory_limit
from tests.support import FIXTURES, ids, write_source


def first_batch(*args, **options):
    with Loader(*args, **options) as loader:
        return next(iter(loader))


@pytest.mark.parametrize("workers", [1, 3])
def test_an_exception_comes_after_the_batches_before_it(events, workers):
    with Loader("fixtures.Numbers", [20, {"failAt": 7, "log": 1}], workers=workers) as loader:
        iterator = iter(loader)
        assert ids(next(iterator) for _ in range(7)) == list(range(7))
        with pytest.raises(JavaError, match="bad record 7") as caught:
            next(iterator)
        assert next(iter(loader))["id"] == 0
    assert events().count("close source") == workers
    assert events().count("close iterator") == events().count("open")
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert error.java_class == "java.io.IOException"
        assert "at fixtures.Numbers$Pass.nextBatch(Numbers.java:" in error.java_trace
        assert "Caused by: java.lang.ArithmeticException: root cause" in str(error)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("negative", r"\[3, -1\] has a negative size"),
        ("overflow", "overflows"),
        ("duplicate", 'Duplicate field "x"'),
        ("bounds", "Index 4: out of bounds.*4 elements"),
        ("late write", "handed over"),
        ("closed batch", "batch is closed"),
        ("stack", "StackOverflowError"),
    ],
)
def test_a_sources_mistake_is_named_and_closes_its_iterator(events, step, message):
    with Loader("fixtures.Scripted", ["plain", step]) as loader:
        iterator = iter(loader)
        first = next(iterator)
        with pytest.raises(JavaError, match=message):
            next(iterator)
    assert not first["x"].any()
    assert events() == ["close iterator"]
    assert memory_stats().in_use == 4096


@pytest.mark.parametrize("step", ["straggle", "straggle on a temporary", "straggle in a task"])
def test_a_thread_that_writes_on_after_a_failure_spoils_nothing(step):
    system, scripted = jpype.JClass("java.lang.System"), jpype.JClass("fixtures.Scripted")
    try:
        with Loader("fixtures.Scripted", ["plain", "put", step], prefetch=0) as loader:
            with pytest.raises(JavaError, match="one task failed"):
                list(loader)
            system.gc()
            later = []
            for _ in range(30):
                iterator = iter(loader)
                later += [next(iterator), next(iterator)]
            assert all(batch["x"].min() == 0 for batch in later)
    finally:
        scripted.stopStraggling = True


def test_a_constructor_that_throws_gives_a_java_error_with_its_class():
    with pytest.raises(JavaError, match="cannot construct") as caught:
        first_batch("fixtures.Numbers", [1, {"failConstruct": 1}])
    assert caught.value.java_class == "java.lang.IllegalStateException"


def test_an_unknown_class_lists_the_classpath():
    with pytest.raises(BridgeError, match=r"com\.acme\.Missing was not found") as caught:
        first_batch("com.acme.Missing")
    assert str(FIXTURES) in str(caught.value)


def test_no_constructor_lists_those_that_exist_and_no_values():
    with pytest.raises(TypeError, match=r"takes args \(str, list\[int\]\)") as caught:
        first_batch("fixtures.Numbers", ["hunter2", [1]])
    assert "Numbers(long count, Map<String, Long> options)" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_compile_error_has_javacs_text(tmp_path):
    with pytest.raises(BridgeError, match=r"Broken\.java:\d+: error: cannot find symbol"):
        first_batch(write_source(tmp_path, "Broken", "missing();"))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("java.lang.Object", {}, "not a source"),
        ("org.pybridge.BatchSource", {}, "is abstract"),
        ("Missing.java", {}, "no .java file"),
        ([1, 2], {}, "not a list"),
        ("fixtures.Numbers", {"classpath": "gone.jar"}, "'gone.jar' does not exist"),
        ("fixtures.Numbers", {"classpath": [__file__]}, "not a jar"),
        ("fixtures.Numbers", {"args": "text"}, r"args=\[value\]"),
        ("fixtures.Numbers", {"args": [object()]}, "object in args"),
        ("fixtures.Numbers", {"args": [1], "shuffle": True}, "only with batch_size"),
        ("fixtures.Rows", {"args": [1]}, "needs batch_size"),
        ("fixtures.Rows", {"args": [-1], "batch_size": 1}, r"size\(\) returned -1"),
        ("fixtures.Numbers", {"workers": 0}, "workers must be at least 1"),
        ("fixtures.Numbers", {"prefetch": 1.5}, "prefetch must be a whole number"),
        ("fixtures.Numbers", {"timeout": -1}, "timeout must be"),
        ("fixtures.Numbers", {"memory_limit": "plenty"}, "not a size"),
        ("fixtures.Numbers", {"rank": 2, "world_size": 2}, "below world_size"),
        ("fixtures.Numbers", {"device": "cuda:99"}, "not available"),
        ("fixtures.Numbers", {"device": "gpu"}, "names no device"),
    ],
)
def test_a_loader_refuses_bad_arguments_with_the_reason(source, options, message):
    with pytest.raises(BridgeError, match=message):
        first_batch(source, **options)


@pytest.mark.parametrize(
    ("text", "size"),
    [("2GiB", 2 << 30), ("1.5 gb", 1_500_000_000), ("64m", 64 << 20), ("100", 100), (2e9, 2e9)],
)
def test_a_memory_limit_is_parsed_with_its_unit(text, size):
    assert parse_memory_limit(text) == size


@pytest.mark.slow
def test_a_source_that_returns_when_interrupted_may_leave_a_thread_writing(child):
    result = child("""
        with fixture("Scripted", "plain", "return when interrupted") as loader:
            batches = iter(loader)
            next(batches)
            while not jpype.JClass("fixtures.Events").LOG.contains("straggling"):
                time.sleep(0.01)
        jpype.JClass("java.lang.System").gc()
        time.sleep(0.2)
        print(pybridge.memory_stats().in_use)
    """)
    assert result.stdout == "0\n"


def test_a_caught_error_keeps_no_batch_of_its_catcher_alive():
    def read():
        kept = []
        with Loader("fixtures.Numbers", [5, {"failAt": 3}]) as loader, suppress(JavaError):
            kept.extend(loader)
        return len(kept)

    gc.disable()
    try:
        assert (read(), memory_stats().in_use) == (3, 0)
    finally:
        gc.enable()
