"""Streams that bend the rules of java.util.stream give the right rows, or an error."""

import pytest

from pybridge import JavaError

from .reading import read

# With a map(), the stream runs on a thread of its own.
BOTH_WAYS = pytest.mark.parametrize("mapped", [False, True])


@BOTH_WAYS
def test_a_step_that_gives_no_example_is_not_the_end(mapped):
    assert read("fixtures.Unusual::skipping", 100, mapped)["id"][1] == list(range(0, 100, 2))


@BOTH_WAYS
def test_a_stream_cannot_catch_the_error_for_a_bad_example(mapped, events):
    with pytest.raises(JavaError, match=r'"id" has .*String.* example 21'):
        read("fixtures.Unusual::forgiving", 100, mapped)
    assert events() == []


@BOTH_WAYS
def test_examples_from_another_thread_are_refused(mapped):
    with pytest.raises(JavaError, match="from another thread"):
        read("fixtures.Unusual::delegating", 100, mapped, timeout=60)


def test_examples_from_several_threads_at_once_are_refused():
    with pytest.raises(JavaError, match="from another thread"):
        read("fixtures.Unusual::crowded", 1_000_000, batch_size=1000, timeout=60)
