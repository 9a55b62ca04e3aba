"""Other drivers, and old ones, give a value exactly or refuse its column."""

import json
import re

import pytest

from tests import support

from .test_jdbc_source import SOURCE, URLS, needs, quoted
from .test_jdbc_types import days, micros

#: By the name of the driver's jars: a URL, and what makes a query of one row.
DRIVERS = {
    "derby": ("jdbc:derby:memory:d;create=true", "FROM SYSIBM.SYSDUMMY1"),
    "hsqldb": ("jdbc:hsqldb:mem:d", "FROM (VALUES 0)"),
    "oldDuckdb": (URLS["duckdb"], ""),
    "oldH2": (URLS["h2"], ""),
    "oldMariadb": (URLS["mariadb"], ""),
    "oldMysql": (URLS["mysql"], ""),
    "oldPostgresql": (URLS["postgresql"], ""),
    "oldSqlite": (URLS["sqlite"], ""),
}
DATES = ["2024-02-29", "1969-12-31", "1582-10-10", "1500-03-01", "0001-01-01"]
STAMPS = ["2024-06-01 12:00:00.05", "2024-03-10 02:30:00", "2024-11-03 01:30:00"]
STAMPS += ["2024-11-03 06:30:00", "1969-12-31 23:59:59.999999", "1880-01-01 00:00:00"]
STAMPS += [f"{day} 12:00:00" for day in DATES]
EVERY_DRIVER = {"'żółw 🐢'": "żółw 🐢", "9007199254740993": 2**53 + 1, "CAST(0.1 AS {double})": 0.1}
SOME_DRIVERS = {
    **{f"CAST('{day}' AS DATE)": days(day) for day in DATES},
    **{f"CAST('{at}' AS {{stamp}})": micros(at) for at in STAMPS},
    **{f"CAST('{at}+00:00' AS TIMESTAMP WITH TIME ZONE)": micros(at) for at in STAMPS},
    "CAST('02:30:00' AS TIME)": 9000 * 10**6,
    "CAST('02:30:00.000001' AS {time})": 9000 * 10**6 + 1,
    "CAST('-30:00:00.5' AS {time})": -108_000_500_000,
    "CAST('01:00:00+02:00' AS TIME WITH TIME ZONE)": 23 * 3600 * 10**6,
    "CAST(1234567.875 AS {float})": 1234567.875,
    "CAST(9007199254740993 AS DECIMAL(30, 0))": 2**53 + 1,
    "CAST(-1234.56 AS DECIMAL(30, 2))": -1234.56,
    "CAST('2024-00-10' AS DATE)": None,
    "CAST('2024-02-00 12:00:00' AS {stamp})": None,
    "CAST(NULL AS DATE)": None,
    "CAST(NULL AS {stamp})": None,
    "CAST(NULL AS INTEGER)": None,
    "1 = 1": 1,
}
REFUSAL = r'[\w.]*(SQL|Sql)\w*Exception|[\w.]+: The (column|field) "x" has '
SCRIPT = """
    import json
    pybridge.start({jars!r}, jvm_args=["-Duser.timezone=America/New_York"])
    for sql in {queries!r}:
        try:
            with pybridge.Loader({source!r}, [{url!r}, sql, 10**7]) as loader:
                [[value]] = [batch["x"] for batch in loader]
            print(json.dumps([value if isinstance(value, str) else value.item(), None]))
        except pybridge.JavaError as error:
            print(json.dumps([None, str(error)]))
"""


def outcomes(folder, name, expressions):
    """Each expression's value and error, in a JVM whose zone changes its clocks."""
    url, table = DRIVERS[name]
    db = url.split(":")[1]
    names = {"double": "DOUBLE PRECISION", "float": "REAL", "stamp": "TIMESTAMP", "time": "TIME(6)"}
    if db in ("mariadb", "mysql"):
        names |= {"double": "DOUBLE", "float": "FLOAT", "stamp": "DATETIME(6)"}
    elif db == "duckdb":
        names["time"] = "TIME"
    elif db == "sqlite":  # The old driver garbles an emoji in the query itself.
        expressions = [e.replace("🐢'", "' || char(128034)") for e in expressions]
    queries = [quoted(db, f'SELECT {e.format(**names)} AS "x" {table}') for e in expressions]
    script = SCRIPT.format(jars=support.deps(name), queries=queries, source=SOURCE, url=url)
    return list(map(json.loads, support.run_script(folder, script).stdout.splitlines()))


def driver(name):
    db = name.removeprefix("old").lower()
    return pytest.param(name, marks=[needs(db)] if db in URLS else [])


@pytest.mark.slow
@pytest.mark.parametrize("name", [driver(name) for name in DRIVERS])
def test_a_value_is_exact_or_refused(name, tmp_path):
    # SQLite's CAST has no dates.
    cases = EVERY_DRIVER | ({} if name == "oldSqlite" else SOME_DRIVERS)
    wrong = {}
    for (sql, expected), (value, error) in zip(
        cases.items(), outcomes(tmp_path, name, cases), strict=True
    ):
        # The database may not know the syntax. Any error is SQL's or the value's, not the JVM's.
        needed = sql in EVERY_DRIVER or (name not in ("derby", "oldMysql") and "2024-02-29'" in sql)
        refused = not needed and re.match(REFUSAL, error or "")
        if not refused and (value, error) != (expected, None):
            wrong[sql] = error or value
    assert not wrong


@pytest.mark.slow
def test_an_old_duckdb_shows_a_late_error(tmp_path):
    late = "CAST(CASE WHEN n < 300000 THEN '1' ELSE 'oops' END AS INTEGER)"
    [(_, error)] = outcomes(tmp_path, "oldDuckdb", [f"{late} AS x, 1 FROM range(400000) t(n) --"])
    assert "oops" in error
