"""A source that fills the Java heap: the loader waits, reports it, closes and exits."""

import pytest

pytestmark = pytest.mark.slow

READ = """
    # With that limit, JDK 25 may refuse an allocation after the heap has been freed.
    pybridge.start(os.environ["FIXTURES"], ["-Xmx48m", "-XX:-UseGCOverheadLimit"])
    hoarder = jpype.JClass("fixtures.Hoarder")
    hoarder.drop()  # JPype's first call of a method needs heap.
    try:
        with fixture("Hoarder", {ending!r}, workers=2, prefetch=0) as loader:
            for batch in loader:
                print(int(batch["id"]))
    except pybridge.JavaError as error:
        print(error.java_class, "-Xmx" in str(error))
"""
GO_ON = """
    hoarder.drop()
    from tests.support import eventually
    eventually(lambda: hoarder.CLOSED.get() == 2)
    print([int(batch["x"].sum()) for batch in fixture("Numbers", 3)])
"""
FAILED = ["0", "1", "java.lang.OutOfMemoryError True"]
#: Each allocation that fails takes a full collection, so the workers may end late.
SLOW = "is still busy"


def test_an_epoch_goes_on_when_the_source_recovers(child):
    result = child(READ.format(ending="recovers") + GO_ON)
    assert result.stdout.splitlines() == [*"012345", "[0, 4, 8]"]


@pytest.mark.parametrize("ending", ["fails", "fails and takes more"])
def test_a_full_heap_is_an_error_and_not_the_end(child, ending):
    result = child(READ.format(ending=ending) + GO_ON, warns=SLOW)
    assert result.stdout.splitlines() == [*FAILED, "[0, 4, 8]"]


def test_python_exits_with_the_heap_still_full(child):
    script = READ.format(ending="fails and takes more") + "    sys.exit(3)"
    result = child(script, status=3, warns=SLOW)
    assert result.stdout.splitlines() == FAILED
    assert "Traceback" not in result.stderr
