"""A source that fills the Java heap: the loader waits, reports it, closes and exits."""

import pytest

pytestmark = pytest.mark.slow

START = """
    from contextlib import contextmanager
    from tests.support import eventually

    # With that limit, JDK 25 may refuse an allocation after the heap has been freed.
    pybridge.start(os.environ["FIXTURES"], ["-Xmx48m", "-XX:-UseGCOverheadLimit"])
    hoarder = jpype.JClass("fixtures.Hoarder")
    hoarder.drop()  # JPype's first call of a method needs heap.

    @contextmanager
    def reported():
        try:
            yield
        except pybridge.JavaError as error:
            print(error.java_class, "-Xmx" in str(error))
"""
FULL = "java.lang.OutOfMemoryError True"


@pytest.fixture
def lines(child):
    def lines(script, **options):
        # Each allocation that fails takes a full collection, so the workers may end late.
        warns = "is still busy|Resuming replays"
        result = child(START + script.replace("\n    ", "\n"), warns=warns, **options)
        assert "Traceback" not in result.stderr
        return result.stdout.splitlines()

    return lines


@pytest.mark.parametrize(
    ("ending", "rest"),
    [("recovers", [*"2345"]), ("fails", [FULL]), ("fails and takes more", [FULL])],
)
def test_a_full_heap_is_at_worst_an_error(lines, ending, rest):
    assert lines(f"""
        with reported(), fixture("Hoarder", {ending!r}, workers=2, prefetch=0) as loader:
            for batch in loader:
                print(int(batch["id"]))
        hoarder.drop()
        eventually(lambda: hoarder.CLOSED.get() == 2)
        print([int(batch["x"].sum()) for batch in fixture("Numbers", 3)])
    """) == ["0", "1", *rest, "[0, 4, 8]"]


def test_further_epochs_fail_until_the_heap_is_freed(lines):
    assert lines("""
        loader = fixture("Hoarder", "fails and takes more", prefetch=0)
        for _ in range(3):
            with reported():
                list(loader)
        hoarder.drop()
        print(int(next(iter(loader))["id"]))
    """) == [FULL, FULL, FULL, "0"]


def test_a_batch_with_other_fields_cannot_be_described(lines):
    assert lines("""
        loader = fixture("Scripted", "plain", "shapes", prefetch=4)
        batches = iter(loader)
        print(list(next(batches)))
        eventually(lambda: "close iterator" in jpype.JClass("fixtures.Events").LOG)
        hoarder.hold()
        with reported():
            next(batches)
        hoarder.drop()
    """) == ["['x']", FULL]


def test_python_exits_after_a_size_that_failed_with_the_heap_still_full(lines):
    script = """
        loader = fixture("Hoarder$Rows", batch_size=2)
        for _ in range(2):
            with reported():
                len(loader)
        sys.exit(3)
    """
    assert lines(script, status=3) == [FULL, FULL]


def test_an_epoch_fails_on_a_heap_that_other_code_has_filled(lines):
    assert lines("""
        with fixture("Numbers", 3) as loader:
            print(len(list(loader)))
            hoarder.hold()
            with reported():
                list(loader)
        hoarder.drop()
    """) == ["3", FULL]


@pytest.mark.parametrize("workers", [1, 3])
def test_a_loader_closes_in_the_middle_of_a_resume(lines, workers):
    assert lines(f"""
        loader = fixture("Hoarder", "recovers", workers={workers}, prefetch=0, timeout=2)
        batches = iter(loader)
        batches._begin(batches).patience = 60  # Only the stall may cause a timeout.
        next(batches)
        loader.load_state_dict(loader.state_dict())
        hoarder.stalls = True
        try:
            next(iter(loader))
        except TimeoutError:
            hoarder.hold()
            loader.close()
            print("closed")
        hoarder.drop()
        eventually(lambda: hoarder.CLOSED.get() >= {workers})
    """) == ["closed"]
