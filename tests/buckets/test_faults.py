"""Objects that change, and requests that fail or hang."""

import itertools
import threading
from collections import Counter
from contextlib import suppress

import pytest

from pybridge import Loader, sources
from pybridge._stores import server
from tests import support
from tests.parquet.parquet_support import write

from .store import ids, noise, table

FAULTS = ["reset", 503, "short"]


@pytest.mark.parametrize("kind", ["parquet", "file"])
@pytest.mark.parametrize("change", ["replaced", "unheeded", "shortened", "deleted"])
def test_an_object_that_changes_in_mid_epoch_is_an_error_and_gives_no_row(bucket, kind, change):
    function = bucket.fill(kind, files=2, make=noise)
    source, changed = bucket.source(function), threading.Event()
    source.count()

    def hold_the_second(request):
        if request.path.endswith("part-1"):
            changed.wait()
        return bucket.without_if_match(request) if change == "unheeded" else None

    bucket.fail(hold_the_second)
    seen = []
    with Loader(source, batch_size=50) as loader:
        epoch = iter(loader)
        seen += next(epoch)["id"].tolist()
        data = (bucket.folder / "part-1").read_bytes()
        if change == "deleted":
            bucket.delete("part-1")
        else:
            bucket.put("part-1", data[:10] if change == "shortened" else data[::-1])
        changed.set()
        with pytest.raises(OSError, match=f"^{bucket.url}/part-1 has been replaced or deleted"):
            for batch in epoch:
                seen += batch["id"].tolist()
    assert seen == list(range(400))


def test_a_404_is_an_error_that_names_the_object_as_gone(bucket):
    bucket.fill(files=1)
    bucket.fail(404)
    with pytest.raises(OSError, match=f"^{bucket.url}/part-0 is gone"):
        bucket.source().count()


def test_a_new_source_reads_the_new_object(bucket, cache):
    bucket.fill(files=1)
    old = bucket.source(cache=cache)
    assert ids(old) == list(range(400))
    bucket.put("part-0", write(bucket.folder / "part-0", table(range(400, 800))))
    assert ids(bucket.source(cache=cache)) == list(range(400, 800))
    if cache:
        assert ids(old) == list(range(400))
    else:
        with pytest.raises(OSError, match="has been replaced"):
            ids(old)


@pytest.mark.parametrize("fault", [*FAULTS, "hang"])
def test_a_fault_that_passes_is_retried(bucket, fault, cache):
    bucket.fill(files=2, group=200)
    tries = Counter()

    def first_try(request):
        # The retry of a short body asks for the rest, and so has the same end.
        key = request.path, request.range and request.range[1]
        tries[key] += 1
        return fault if tries[key] == 1 and (fault != "short" or request.range) else None

    bucket.proxy.fault = first_try
    options = {"retry_config": bucket.options["retry_config"] | {"max_retries": 500}}
    options["timeout"] = "100ms" if fault == "hang" else "1h"
    source = bucket.source(options=options, cache=cache)
    assert ids(source) == list(range(800))
    # An earlier test's cancelled request may come late, and has no retry.
    own = [count for (path, end), count in tries.items() if end and bucket.prefix in path]
    assert min(own) > 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_lasts_is_an_error_and_the_next_epoch_works(bucket, fault):
    bucket.fill(files=2, group=400)
    with Loader(bucket.source(), batch_size=50, workers=2) as loader:
        assert len(loader) == 16
        bucket.fail(lambda request: fault if request.path.endswith("part-1") else None)
        with pytest.raises(OSError, match=f"^{bucket.url}/part-1 cannot be read.*retry_config"):
            list(loader)
        bucket.fail(None)
        assert sorted(support.ids(loader)) == list(range(800))


def test_a_reply_that_never_comes_is_an_error(bucket):
    bucket.fill(files=1)
    loader = None
    while loader is None:
        with suppress(OSError):  # On a busy machine any reply may be that slow.
            source = bucket.source(options={"timeout": "100ms"})
            source.count()
            loader = Loader(source, batch_size=50)
    bucket.fail("hang")
    with loader, pytest.raises(OSError, match=f"^{bucket.url}/part-0 cannot be read.*3 retries"):
        list(loader)


def has_failed(task):
    return task.done() and not task.cancelled() and task.result() is None


def test_an_outage_that_ends_before_the_bytes_are_needed_is_no_error(bucket):
    bucket.fill(files=2, group=400)
    with Loader(bucket.source(), batch_size=10, prefetch=1) as loader:
        assert len(loader) == 80
        bucket.fail(lambda request: 503 if request.path.endswith("part-1") else None)
        epoch = iter(loader)
        first = next(epoch)
        tasks = server._server()._tasks
        support.eventually(lambda: any(map(has_failed, [*tasks.values()])))
        bucket.fail(None)
        assert support.ids([first, *epoch]) == list(range(800))


@pytest.mark.parametrize("kind", ["parquet", "file", "stream"])
def test_a_fault_at_any_request_says_that_the_object_cannot_be_read(bucket, kind):
    """It is never taken for damage to the file, or for its end."""
    function = bucket.fill(kind, files=1, rows=100, group=50, make=noise)
    settings = {"batch_size": 50, "shuffle": True, "fields": ["id"]}
    causes = []
    for failing in itertools.count():
        # Another key, since footers are kept.
        bucket.put(f"{failing}/part", bucket.folder / "part-0")
        numbers = itertools.count(-failing)
        bucket.fail(lambda request, numbers=numbers: 400 if next(numbers) >= 0 else None)
        try:
            with Loader(bucket.source(function, str(failing)), **settings) as loader:
                assert sorted(support.ids(loader)) == list(range(100))
            break
        except OSError as error:
            causes.append(str(error).partition(": ")[0])
    assert failing > 1
    assert causes == [f"{bucket.url}/{one}/part cannot be read" for one in range(failing)]


def test_a_listing_that_fails_is_no_empty_folder(bucket):
    bucket.fill(files=1)
    bucket.fail(503, "LIST")
    with pytest.raises(OSError, match=f"^{bucket.url} cannot be read"):
        bucket.source()
    source = bucket.source(path="part-0")
    with pytest.raises(OSError, match=f"^{bucket.url}/_.* cannot be read"):
        source.count()
    bucket.fail(None)
    assert source.count() == 400


@pytest.mark.parametrize("awaited", ["folders", "footers", "rows"])
def test_closing_ends_requests_that_hang(bucket, awaited):
    """A worker that stayed busy would cause a warning."""
    bucket.fill()
    source = bucket.source(options={"timeout": "1h"})
    if awaited == "rows":
        source.count()
    bucket.forget()
    hung = threading.Event()

    def hang(request):
        if request.verb == "GET" or (awaited == "folders" and "_delta_log" in request.path):
            hung.set()
            return "hang"
        return None

    bucket.proxy.fault = hang
    with Loader(source, batch_size=10, workers=2, timeout=0.05) as loader:
        while not hung.is_set():
            with pytest.raises(TimeoutError):
                next(iter(loader))


def test_a_progress_bar_that_fails_loses_no_request(bucket, monkeypatch):
    def broken(**settings):
        raise ValueError("I/O operation on closed file")

    monkeypatch.setattr(server, "tqdm", broken)
    bucket.fill(files=8, rows=10)
    assert ids(bucket.source(), timeout=30) == list(range(80))


def test_a_store_that_hangs_holds_up_no_other_source(bucket):
    bucket.fill(files=1)
    bucket.fail("hang")
    with Loader(bucket.source(options={"timeout": "1h"}), batch_size=10, timeout=0.05) as loader:
        while not bucket.requests():
            with pytest.raises(TimeoutError):
                len(loader)
        assert ids(sources.parquet(bucket.folder), timeout=20) == list(range(400))
