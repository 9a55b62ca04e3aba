"""A million numeric rows from a table into tensors: JdbcSource and jpype.dbapi2.

Both connect, run the query and build the same batches inside the timed part. PostgreSQL takes part
when run under tools/postgres. It has no target, since its times include the server's.
"""

import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import jpype
import numpy as np
import torch
from jpype import dbapi2

import pybridge

from ..harness import DEPS, Report, Target, interleave

ROWS = 1_000_000
BATCH_ROWS = 10_000
QUERY = 'SELECT "id", "label", "x", "y" FROM samples'
CREATE = """CREATE TABLE samples AS SELECT
    CAST(n AS BIGINT) AS "id", CAST(n % 10 AS INTEGER) AS "label",
    CAST(n * 0.25 AS DOUBLE PRECISION) AS "x", CAST(n % 1000 * 0.5 AS REAL) AS "y" FROM {series}"""
ROW = np.dtype([("id", np.int64), ("label", np.int32), ("x", np.float64), ("y", np.float32)])

Batches = list[dict[str, torch.Tensor]]


def with_source(url: str) -> Batches:
    with pybridge.Loader("org.pybridge.JdbcSource", [url, QUERY, BATCH_ROWS]) as loader:
        return list(loader)


def with_dbapi2(url: str) -> Batches:
    """Names the types and turns the converters off, which is dbapi2's fastest way."""
    types = [dbapi2.BIGINT, dbapi2.INTEGER, dbapi2.DOUBLE, dbapi2.REAL]
    batches = []
    with dbapi2.connect(url, converters=None) as connection, connection.cursor() as cursor:
        cursor.execute(QUERY)
        while rows := cursor.fetchmany(BATCH_ROWS, types=types, converters=None):
            columns = zip(ROW.names, zip(*rows, strict=True), strict=True)
            batches.append(
                {name: torch.from_numpy(np.fromiter(c, ROW[name], len(c))) for name, c in columns}
            )
    return batches


def timed(read: Callable[[str], Batches], url: str) -> float:
    start = time.perf_counter()
    batches = read(url)
    seconds = time.perf_counter() - start
    n = torch.arange(ROWS)
    expected = {"id": n, "label": (n % 10).int(), "x": n.double() / 4, "y": n % 1000 / 2}
    order = torch.cat([batch["id"] for batch in batches]).argsort()
    for name, values in expected.items():
        found = torch.cat([batch[name] for batch in batches])[order]
        torch.testing.assert_close(found, values, rtol=0, atol=0)
    return seconds


def run(rounds: int) -> Report:
    pybridge.start([DEPS / name / "*" for name in ("duckdb", "h2", "postgresql")])
    databases = {
        "DuckDB": ("jdbc:duckdb:memory:benchmark", f"range({ROWS}) AS t(n)"),
        "H2": ("jdbc:h2:mem:benchmark", f"SYSTEM_RANGE(0, {ROWS - 1}) AS t(n)"),
    }
    if server := os.environ.get("PYBRIDGE_POSTGRES_URL"):
        databases["PostgreSQL"] = (server, f"generate_series(0, {ROWS - 1}) AS t(n)")
    report = Report()
    for name, (url, series) in databases.items():
        # An in-memory database lasts as long as one connection to it.
        with closing(jpype.JClass("java.sql.DriverManager").getConnection(url)) as owner:
            owner.createStatement().execute(CREATE.format(series=series))
            ways = {"JdbcSource": with_source, "jpype.dbapi2": with_dbapi2}
            try:
                # dbapi2 takes over ten seconds a round.
                seconds = interleave(
                    {w: partial(timed, f, url) for w, f in ways.items()}, min(rounds, 2)
                )
            finally:
                owner.createStatement().execute("DROP TABLE samples")
        medians = report.add_times(f"{ROWS:,} rows of 4 numbers from {name}", seconds)
        if name != "PostgreSQL":
            ratio = medians["jpype.dbapi2"] / medians["JdbcSource"]
            report.targets.append(
                Target(f"JdbcSource's speed over jpype.dbapi2's, {name}", ratio, at_least=20)
            )
    return report
