"""sources.sql: its description, its partitions, and resuming it."""

import itertools
import pickle
import traceback

import pytest

from pybridge import BridgeError, Loader, ShardingError, sources
from tests import support
from tests.distributed.test_distributed import launch, reports

from .test_jdbc_source import PASSWORD, numbers, query
from .test_sql_fields import load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RANGE = 'SELECT X AS "id" FROM SYSTEM_RANGE(CAST(? AS INT), CAST(? AS INT) - 1) ORDER BY X'
BOUNDS = [(start, start + 25) for start in range(0, 200, 25)]
RANDOM = "SELECT id FROM range(1000) AS t(id) ORDER BY random()"


def test_a_sql_source_refuses_bad_arguments():
    for wrong in {"properties": ["user"]}, {"partitions": "ab"}, {"partitions": 4}:
        with pytest.raises(TypeError, match=f"{next(iter(wrong))} must be"):
            sources.sql("jdbc:h2:mem:", "SELECT 1", **wrong)
    with pytest.raises(ValueError, match="batch_size"):
        Loader(sources.sql("jdbc:h2:mem:", "SELECT 1"))
    with load("h2", RANGE, []) as loader, pytest.raises(BridgeError, match="partitions is empty"):
        list(loader)
    with load("h2", "SELECT 1", workers=2) as loader, pytest.raises(ShardingError, match=r"a \?"):
        list(loader)


def test_a_sql_source_pickles_and_keeps_the_partitions_that_it_was_given():
    bounds = list(BOUNDS)
    source = sources.sql("jdbc:h2:mem:", RANGE, partitions=iter(bounds))
    bounds.clear()
    loader = Loader(pickle.loads(pickle.dumps(source)), classpath=support.deps("h2"), batch_size=64)
    with loader:
        first = support.ids(itertools.islice(loader, 1))
        with pickle.loads(pickle.dumps(loader)) as copy:
            assert first + support.ids(copy) == list(range(200))


@pytest.mark.parametrize("in_url", [False, True])
def test_a_password_is_never_shown(in_url):
    def loader(sql, password=PASSWORD, partition=PASSWORD):
        url = f"jdbc:h2:mem:;USER=me;PASSWORD={password}" if in_url else "jdbc:h2:mem:"
        properties = None if in_url else {"user": "me", "password": password}
        source = sources.sql(url, sql, properties=properties, partitions=[partition])
        assert password not in f"{source} {source!r}"
        return Loader(source, classpath=support.deps("h2"), batch_size=1)

    length = 'SELECT LENGTH(CAST(? AS VARCHAR)) AS "id"'
    with loader(length, partition="abc") as one, loader(length, "rotated", "abc") as other:
        assert support.ids(one) == [3]
        assert PASSWORD not in f"{one!r} {one.state_dict()}"
        other.load_state_dict(one.state_dict())
    # The driver quotes the value in the first, and the stage names the partition in the second.
    for sql in "SELECT CAST(? AS INT)", "SELECT NULLIF(LENGTH(CAST(? AS VARCHAR)), 9)":
        with loader(sql) as failing, pytest.raises(BridgeError, match=r"\*\*\*") as caught:
            list(failing)
        assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_partitions_are_dealt_anew_only_with_shuffle():
    def epochs(rank, **options):
        options |= {"rank": rank, "world_size": 2, "even": False, "workers": 2, "batch_size": 16}
        with load("h2", RANGE, BOUNDS, **options) as loader:
            return [support.ids(loader) for _ in range(3)]

    plain = epochs(0)
    assert plain[0] == plain[1] == plain[2]
    ours, theirs = epochs(0, shuffle=True), epochs(1, shuffle=True)
    assert all(sorted(a + b) == list(range(200)) for a, b in zip(ours, theirs, strict=True))
    assert len({frozenset(ids) for ids in ours}) == 3
    assert epochs(0, shuffle=True) == ours != epochs(0, shuffle=True, seed=1)


def interrupted(make):
    """Returns the first three batches' rows, and the state after them."""
    with make() as loader:
        return support.ids(itertools.islice(loader, 3)), loader.state_dict()


def resumed(make, state):
    with make() as loader:
        loader.load_state_dict(state)
        return support.ids(loader)


@pytest.mark.parametrize(
    "make",
    [
        lambda: query("duckdb", numbers("duckdb", 1000) + " ORDER BY id"),
        lambda: load("duckdb", numbers("duckdb", 1000) + " ORDER BY id"),
        lambda: load("h2", RANGE, BOUNDS, workers=2, batch_size=7, shuffle=True, shuffle_buffer=30),
    ],
    ids=["bare", "staged", "shuffled"],
)
def test_an_ordered_query_resumes_in_silence(make):
    first, state = interrupted(make)
    with make() as unbroken:
        assert first + resumed(make, state) == support.ids(unbroken)


@pytest.mark.parametrize(
    "make",
    [
        lambda: query("duckdb", RANDOM),
        lambda: load("duckdb", RANDOM),
        lambda: load("duckdb", RANDOM, shuffle=True),
    ],
    ids=["bare", "staged", "shuffled"],
)
def test_another_order_is_an_error(make):
    _, state = interrupted(make)
    with pytest.raises(ShardingError, match=r"are not the ones that came before .* ORDER BY"):
        resumed(make, state)
    assert len(resumed(make, {**state, "order": "any"})) == 700


@pytest.mark.slow
def test_two_ranks_lose_no_row_of_uneven_partitions(tmp_path):
    # An odd number of equal partitions leaves one rank with 20 rows more.
    body = f"""
        bounds = [(start, start + 20) for start in range(0, 180, 20)]
        source = pybridge.sources.sql("jdbc:h2:mem:", {RANGE!r}, partitions=bounds)
        classpath = {support.deps("h2")!r}
        with pybridge.Loader(source, classpath=classpath, batch_size=10, shuffle=True) as loader:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                epochs = [train(loader) for _ in range(2)]
        report(epochs=epochs, warned=[str(warning.message) for warning in caught])
    """
    launch(tmp_path, body)
    first, second = reports(tmp_path)
    seen = [a + b for a, b in zip(first["epochs"], second["epochs"], strict=True)]
    assert [(len(rows), len(set(rows))) for rows in seen] == [(180, 180)] * 2
    assert set(first["epochs"][0]) & set(second["epochs"][1]), "no partition changed its rank"
    assert first["warned"] == second["warned"] == []
