"""JdbcSource's batches, partitions, connections and secrets, on real drivers."""

import os
import pickle
import sys
import traceback
import warnings

import jpype
import pyarrow as pa
import pytest
from pyarrow import parquet

import pybridge
from tests import support

SOURCE = "org.pybridge.JdbcSource"
MARIADB = os.environ.get("PYBRIDGE_MARIADB_URL", "")
URLS = {
    "h2": "jdbc:h2:mem:",
    "duckdb": "jdbc:duckdb:",
    "postgresql": os.environ.get("PYBRIDGE_POSTGRES_URL"),
    "sqlite": "jdbc:sqlite:",
    "mariadb": MARIADB,
    "mysql": MARIADB.replace("jdbc:mariadb:", "jdbc:mysql:"),
}
#: Those with standard SQL's types and arrays.
STANDARD = ("h2", "duckdb", "postgresql")
#: A table of the numbers "id", from 0 to {last}.
SERIES = {
    "h2": 'SYSTEM_RANGE(0, {last}) AS t("id")',
    "duckdb": "generate_series(0, {last}) AS t(id)",
    "postgresql": "(SELECT generate_series(0, {last}::bigint) AS id) AS t",
    "sqlite": """(WITH RECURSIVE t(id) AS
                  (SELECT 0 UNION ALL SELECT id + 1 FROM t WHERE id < {last}) SELECT id FROM t)""",
    "mariadb": "(SELECT seq AS id FROM seq_0_to_{last}) AS t",
    "mysql": "(SELECT seq AS id FROM seq_0_to_{last}) AS t",
}
PASSWORD = "tr0ub4dor"


def needs(db):
    tool = "postgres" if db == "postgresql" else "mariadb"
    return pytest.mark.skipif(not URLS[db], reason=f"no server: run the tests under tools/{tool}")


def on(*databases):
    return [pytest.param(db, marks=needs(db)) for db in databases or URLS]


def quoted(db, sql):
    return sql.replace('"', "`") if db in ("mariadb", "mysql") else sql


def query(db, sql, *more, rows=100, url=None, **options):
    args = [url or URLS[db], quoted(db, sql), rows, *more]
    return pybridge.Loader(SOURCE, args, classpath=support.deps(db), **options)


def numbers(db, count, where="TRUE"):
    return f'SELECT "id" FROM {SERIES[db].format(last=count - 1)} WHERE {where}'


def driver_threads():
    threads = jpype.JClass("java.lang.Thread").getAllStackTraces().keySet()
    return [thread for thread in threads if thread.getName() == "pybridge-jdbc"]


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    yield
    support.eventually(lambda: not driver_threads())


@pytest.mark.parametrize(("count", "sizes"), [(0, []), (200, [100, 100]), (201, [100, 100, 1])])
@pytest.mark.parametrize("db", on())
def test_every_epoch_has_every_row(db, count, sizes):
    with query(db, numbers(db, 300, f'"id" < {count}')) as loader:
        for _ in range(2):
            batches = list(loader)
            assert [len(batch["id"]) for batch in batches] == sizes
            assert support.ids(batches) == list(range(count))


@pytest.mark.parametrize("db", on())
def test_fields_follow_the_column_labels_and_a_duplicate_is_refused(db):
    with query(db, 'SELECT 1 AS "b", 2 AS "a b", 3 AS "B"', rows=2**31 - 1) as loader:
        (batch,) = loader
    assert [(name, x.item()) for name, x in batch.items()] == [("b", 1), ("a b", 2), ("B", 3)]
    with query(db, 'SELECT 1 AS "a", 2 AS "a"') as loader:
        with pytest.raises(pybridge.JavaError, match='Duplicate column label "a".*AS'):
            list(loader)


@pytest.mark.parametrize("workers", [1, 3, 8])
@pytest.mark.parametrize("db", on())
def test_partitions_give_each_row_once(db, workers):
    bounds = [(0, 70), (70, 70), (70, 350), (350, 351), (351, 500)]
    sql = numbers(db, 500, '"id" >= ? AND "id" < ?')
    found = []
    for rank in range(2):
        with query(db, sql, bounds, workers=workers, rank=rank, world_size=2, even=False) as loader:
            found += support.ids(loader)
    assert sorted(found) == list(range(500))


@pytest.mark.parametrize("db", on(*STANDARD))
def test_values_are_bound_and_batches_span_partitions(db):
    texts = ["O'Brien", "?", "a; b -- c", None]
    with query(db, 'SELECT CAST(? AS VARCHAR) AS "s"', {}, texts, rows=3) as loader:
        assert [batch["s"] for batch in loader] == [texts[:3], texts[3:]]
    with query(db, 'SELECT CAST(? AS DATE) AS "id"', ["1970-01-03"]) as loader:
        assert support.ids(loader) == [2]


@pytest.mark.parametrize("db", on())
def test_partitions_need_a_placeholder(db):
    with query(db, numbers(db, 5), [1, 2]) as loader:
        with pytest.raises(pybridge.JavaError, match=r"Give the query a \? for each value"):
            list(loader)


def test_shards_need_partitions():
    with query("h2", numbers("h2", 5), workers=2) as loader:
        with pytest.raises(pybridge.ShardingError, match="without partitions.*2 shards"):
            list(loader)


def test_a_resumed_query_gives_the_rest_of_its_rows():
    args = ("h2", numbers("h2", 1000, 'MOD("id", 4) = ?'), [0, 1, 2, 3])
    with query(*args, workers=2) as loader:
        whole = support.ids(loader)
        batches = iter(loader)
        head = support.ids(next(batches) for _ in range(3))
        state = loader.state_dict()
    with query(*args, workers=2) as loader, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*replay")
        loader.load_state_dict(state)
        assert head + support.ids(loader) == whole


def test_duckdb_reads_csv_and_parquet_partitions_whose_types_agree(tmp_path):
    csv, parquet, other = tmp_path / "it's.csv", tmp_path / "a.parquet", tmp_path / "b.csv"
    csv.write_text("id,price,name\n1,0.5,one\n2,1.5,\n")
    other.write_text("id,price,name\n3,4,three\n")
    pybridge.start(support.deps("duckdb"))
    driver = jpype.JClass("org.duckdb.DuckDBDriver")()
    with driver.connect(URLS["duckdb"], jpype.JClass("java.util.Properties")()) as connection:
        copy = connection.prepareStatement(f"COPY (FROM read_csv(?)) TO '{parquet}'")
        copy.setString(1, str(csv))
        copy.execute()
    for reader, path in ("read_csv", csv), ("read_parquet", parquet):
        with query("duckdb", f"FROM {reader}(?)", [path, path]) as loader:
            (batch,) = loader
        assert batch["price"].tolist() == [0.5, 1.5] * 2
        assert batch["name"] == ["one", None] * 2
    with query("duckdb", "FROM read_csv(?)", [csv, other]) as loader:
        with pytest.raises(pybridge.JavaError, match=r'"price" \(DOUBLE\).*"price" \(BIGINT\)'):
            list(loader)


@pytest.mark.parametrize("db", on(*STANDARD))
def test_a_query_that_fails_midway_is_not_a_short_epoch(db):
    failing = """CAST(CASE WHEN "id" < 300000 THEN '1' ELSE 'x' || "id" END AS INTEGER) = 1"""
    with query(db, numbers(db, 400_000, failing), rows=10_000) as loader:
        with pytest.raises(pybridge.JavaError, match="x30|jdbc_stream_results=false"):
            support.ids(loader)
    if db == "duckdb":
        with query(db, numbers(db, 400_000, failing), {"jdbc_stream_results": False}) as loader:
            with pytest.raises(pybridge.JavaError, match="x30"):
                list(loader)


@pytest.mark.parametrize("db", on("sqlite", "mariadb", "mysql"))
def test_an_overflow_midway_is_not_a_short_epoch(db):
    failing = 'ABS(CASE WHEN "id" < 3000 THEN 1 ELSE -9223372036854775807 - 1 END) > 0'
    with query(db, numbers(db, 4000, failing)) as loader:
        with pytest.raises(pybridge.JavaError, match="overflow|out of range"):
            support.ids(loader)


def test_a_duckdb_file_that_the_process_has_open_can_be_read(tmp_path):
    url = f"jdbc:duckdb:{tmp_path / 'open.db'}"
    pybridge.start(support.deps("duckdb"))
    driver, properties = (
        jpype.JClass("org.duckdb.DuckDBDriver")(),
        jpype.JClass("java.util.Properties"),
    )
    with driver.connect(url, properties()) as owner:
        owner.createStatement().execute("CREATE TABLE t AS SELECT 7 AS id")
        with query("duckdb", "FROM t", url=url) as loader:
            assert support.ids(loader) == [7]


def test_a_csv_file_that_is_bad_near_its_end_is_an_error(tmp_path):
    path = tmp_path / "late.csv"
    path.write_text("id\n" + "1\n" * 500_000 + "oops\n")
    with query("duckdb", "FROM read_csv(?)", [path], rows=100_000) as loader:
        with pytest.raises(pybridge.JavaError, match="oops|jdbc_stream_results=false"):
            support.ids(loader)


@pytest.mark.slow
def test_a_missing_driver_has_a_remedy(tmp_path):
    script = f"""
        try:
            list(pybridge.Loader("{SOURCE}", ["jdbc:h2:mem:;PASSWORD={PASSWORD}", "SELECT 1", 1]))
        except pybridge.JavaError as error:
            print(error, error.java_trace)
    """
    shown = support.run_script(tmp_path, script).stdout
    assert "com.h2database:h2 to classpath" in shown
    assert PASSWORD not in shown


def shown_by(loader):
    with loader, pytest.raises(pybridge.JavaError) as caught:
        list(loader)
    error = caught.value
    state = pickle.dumps(loader.state_dict())
    return f"{traceback.format_exception(error)} {error.java_trace} {loader!r} {state}"


def test_a_url_that_the_driver_quotes_is_masked():
    shown = shown_by(query("h2", "SELECT 1", url=f"jdbc:h2:relative;PASSWORD={PASSWORD}"))
    assert "PASSWORD=***" in shown
    assert PASSWORD not in shown


@needs("postgresql")
def test_properties_log_in_and_a_wrong_password_is_not_shown():
    url, _, login = URLS["postgresql"].partition("?")
    properties = dict(pair.split("=") for pair in login.split("&"))
    with query("postgresql", "SELECT 7 AS id", properties, url=url) as loader:
        assert support.ids(loader) == [7]
    shown = shown_by(query("postgresql", "SELECT 7", {**properties, "password": PASSWORD}, url=url))
    assert "password authentication failed" in shown
    assert PASSWORD not in shown


@pytest.mark.parametrize("first_rows", [0, 400_000], ids=["executing", "fetching"])
@pytest.mark.parametrize("db", on())
@pytest.mark.slow
def test_closing_cancels_a_long_query(db, first_rows):
    endless = numbers(db, 10**15, f'"id" + 0 < {first_rows} OR SIN("id") > 2')
    with query(db, endless, rows=2_000_000, timeout=1) as loader:
        batches = iter(loader)
        with pytest.raises(TimeoutError):
            next(batches)
        support.eventually(driver_threads)
    support.eventually(lambda: not driver_threads())
    if db in ("postgresql", "mariadb", "mysql"):
        support.eventually(lambda: other_sessions(db) == 0)


@pytest.mark.parametrize("db", on("postgresql", "mariadb", "mysql"))
def test_closing_between_batches_ends_the_query_on_the_server(db):
    with query(db, numbers(db, 10**15, '"id" + 0 < 20000 OR SIN("id") > 2')) as loader:
        assert support.ids([next(iter(loader))]) == list(range(100))
    support.eventually(lambda: other_sessions(db) == 0)


def other_sessions(db):
    sql = "SELECT count(*) AS id FROM information_schema.processlist WHERE id <> CONNECTION_ID()"
    if db == "postgresql":
        sql = """SELECT count(*) AS id FROM pg_stat_activity
                 WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
    with query(db, sql) as loader:
        return support.ids(loader)[0]


@pytest.mark.slow
@pytest.mark.parametrize("db", on())
def test_a_result_larger_than_the_heap_streams(db, child):
    """The result is endless, so a driver that gathers it anywhere never gives a batch."""
    text = f"""CONCAT('{"x" * 200}', "id")"""
    sql = quoted(db, f'SELECT "id", {text} AS "s" FROM {SERIES[db].format(last=10**15)}')
    script = f"""
        from itertools import islice
        pybridge.start({support.deps(db)!r}, jvm_args=["-Xmx48m"])
        with pybridge.Loader("{SOURCE}", [{URLS[db]!r}, {sql!r}, 2000], timeout=20) as loader:
            print(sum(int(batch["id"].sum()) for batch in islice(loader, 250)))
        for thread in jpype.JClass("java.lang.Thread").getAllStackTraces().keySet():
            if thread.getName() == "pybridge-jdbc":
                thread.join()
    """
    assert int(child(script).stdout) == sum(range(500_000))


@pytest.mark.slow
def test_the_jdbc_example_fits_its_coefficients():
    script = support.ROOT / "examples/jdbc/train.py"
    shown = support.run([sys.executable, script, support.deps("duckdb")]).stdout
    fitted = [float(line.split()[-1]) for line in shown.splitlines()]
    assert fitted == pytest.approx([2.5, 3.0], abs=0.05)


def test_a_parquet_file_that_does_not_fit_late_in_a_glob_is_an_error(tmp_path):
    for name, values in ("a", [{"n": 1}] * 500_000), ("b", [[1]]):
        parquet.write_table(pa.table({"s": values}), tmp_path / f"{name}.parquet")
    sql = "SELECT length(CAST(s AS VARCHAR)) AS id FROM read_parquet(?)"
    with query("duckdb", sql, [str(tmp_path / "*.parquet")], rows=100_000) as loader:
        with pytest.raises(pybridge.JavaError):
            support.ids(loader)


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_renamed_struct_field_in_the_last_parquet_file_is_an_error(tmp_path, earlier_runs):
    for number, name in enumerate("aaab"):
        structs = pa.StructArray.from_arrays([pa.array(range(200_000))], [name])
        lists = pa.ListArray.from_arrays(pa.array(range(200_001), pa.int32()), structs)
        parquet.write_table(pa.table({"s": lists}), tmp_path / f"{number}.parquet")
    sql = "SELECT length(CAST(s AS VARCHAR)) AS id FROM read_parquet(?)"
    files = [tmp_path / "0.parquet"] * earlier_runs + [tmp_path / "*.parquet"]
    with query("duckdb", sql, {"threads": 1}, files, rows=100_000) as loader:
        with pytest.raises(pybridge.JavaError, match="partway|STRUCT"):
            support.ids(loader)
