"""What is fetched, when, and in how much memory."""

import itertools
import threading

import pyarrow as pa
import pytest

from pybridge import Loader, sources
from pybridge._stores import server
from tests import support
from tests.places.ranks import KEEP

from .store import batches, digests, ids, noise

PLAIN = {"use_dictionary": False, "data_page_size": 32_000, "write_batch_size": 128}


def budget_of(loader):
    engine = loader._engine._java
    field = engine.getClass().getDeclaredField("budget")
    field.setAccessible(True)
    return field.get(engine)


def held():
    """The fetched bytes that Python keeps."""
    tasks = list(server._server()._tasks.values())
    return sum(len(task.result()) for task in tasks if task.done() and not task.cancelled())


def opened(bucket, function=sources.parquet):
    """A source whose footers have been read."""
    source = bucket.source(function)
    source.count()
    bucket.forget()
    return source


@pytest.mark.parametrize("kind", ["parquet", "file"])
@pytest.mark.parametrize("settings", [{}, {"shuffle": True}], ids=["in order", "shuffled"])
def test_only_the_chosen_columns_are_fetched(bucket, kind, settings):
    source = opened(bucket, bucket.fill(kind, files=2, make=noise, **PLAIN))
    digests(source, fields=["b"], **settings)
    assert 800 * 1024 <= bucket.fetched() < 1.1 * 800 * 1024


@pytest.mark.parametrize("kind", ["parquet", "file"])
def test_a_rank_fetches_only_its_own_splits(bucket, kind):
    source = opened(bucket, bucket.fill(kind, files=4, rows=200, make=noise, **PLAIN))
    own = {"rank": 2, "world_size": 4}
    with Loader(source, batch_size=50, even=False, **own) as loader:
        files = {f"part-{one // 200}" for one in support.ids(loader)}
    assert {one.path.rpartition("/")[2] for one in bucket.requests()} == files
    assert bucket.fetched() < 1.1 * bucket.stored() / 4


def test_footers_are_fetched_once_in_a_process(bucket):
    bucket.fill()
    assert bucket.source().count() == 1200
    assert len(bucket.requests()) == 3
    bucket.forget()
    with Loader(bucket.source(), batch_size=100, workers=3) as loader:
        assert len(loader) == 12
    assert not bucket.requests()


@pytest.mark.parametrize("kind", ["parquet", "file"])
def test_requests_are_under_way_together(bucket, kind):
    function = bucket.fill(kind, files=6, rows=100, group=50)

    def answer_only_together(count):
        arrivals, enough = itertools.count(1), threading.Event()

        def hold(request):
            if next(arrivals) == count:
                enough.set()
            return None if enough.wait(30) else 400

        bucket.fail(hold)

    answer_only_together(6)
    source = opened(bucket, function)
    answer_only_together(12)
    assert ids(source) == list(range(600))


def test_fetched_bytes_count_toward_the_limit(bucket):
    bucket.fill(files=4, make=noise, **PLAIN)
    limit = 2 << 20
    with Loader(opened(bucket), batch_size=16, memory_limit=limit) as loader:
        most = 0
        for _ in loader:
            most = max(most, held())
        assert 0 < most <= limit / 4 < bucket.stored() / 8
        del _
        bucket.fail("hang")
        epoch = iter(loader)
        waiting = threading.Thread(target=next, args=[epoch])
        waiting.start()
        budget = budget_of(loader)
        support.eventually(lambda: budget.kept() > 100_000)
        assert budget.kept() <= limit / 4
        assert not budget.tryCharge(limit - 100_000)
        bucket.proxy.released.set()
        waiting.join()


def test_abandoned_epochs_give_back_all_that_they_fetched(bucket):
    bucket.fill(files=2, make=noise, **PLAIN)
    settings = {"shuffle": True, "shuffle_buffer": 32, "workers": 2, "memory_limit": "16MiB"}
    with Loader(bucket.source(), batch_size=16, **settings) as loader:
        for _ in range(5):
            next(iter(loader))
        budget = budget_of(loader)
        support.eventually(lambda: not server._server()._tasks and budget.kept() == 0)
    support.eventually(lambda: budget.tryCharge(budget.limit()))


def test_fetching_leaves_room_for_a_large_shuffle_window(bucket):
    bucket.fill(files=4, rows=1000, make=noise, **PLAIN)
    settings = {"shuffle": True, "shuffle_buffer": 2100, "interleave": 2, "memory_limit": "8MiB"}
    local = digests(sources.parquet(bucket.folder), 16, **settings)
    assert digests(bucket.source(), 16, **settings) == local


def documents(numbers):
    rows = noise(numbers[: len(numbers) // 32])["a"].chunk(0).values
    return pa.table({"id": numbers, "tokens": pa.FixedSizeListArray.from_arrays(rows, 4)})


def test_the_parts_of_a_packed_row_group_share_its_bytes(bucket):
    bucket.fill(files=1, rows=8 * 8192, group=8 * 8192, make=documents, **PLAIN)
    remote, local = (
        one.pack("tokens", 512) for one in (opened(bucket), sources.parquet(bucket.folder))
    )
    assert digests(remote) == digests(local)
    assert bucket.fetched() < bucket.stored()


def test_the_readers_of_one_worker_share_its_allowance(bucket):
    bucket.fill(files=24, rows=8192, group=8192, make=documents, **PLAIN)
    remote, local = (
        one.pack("tokens", 512) for one in (opened(bucket), sources.parquet(bucket.folder))
    )
    settings = {"shuffle": True, "shuffle_buffer": 48, "interleave": 24, "memory_limit": "5MiB"}
    assert digests(remote, 4, 20, **settings) == digests(local, 4, 20, **settings)


def test_a_filter_fetches_its_own_columns_and_the_fields(bucket):
    bucket.fill(files=2, make=noise, **PLAIN)
    assert batches(opened(bucket).filter(KEEP), fields=["a"])
    assert bucket.fetched() < 0.4 * bucket.stored()
