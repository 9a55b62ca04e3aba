"""SQLite, whose columns may hold anything."""

import math
import sqlite3
from contextlib import closing

import pytest
import torch

import pybridge

from .test_jdbc_source import query
from .test_jdbc_types import _jvm_zone, days, micros  # noqa: F401


@pytest.fixture
def read(tmp_path):
    """Stores values in a column "x" of a declared type, and reads them one batch at a time."""

    def read(declared, values, sql="SELECT x FROM t", *more):
        with closing(sqlite3.connect(tmp_path / "d.db")) as db, db:
            db.execute(f"CREATE TABLE t (id INTEGER, x {declared})")
            db.executemany("INSERT INTO t VALUES (?, ?)", enumerate(values))
        with query("sqlite", sql, *more, rows=1, url=f"jdbc:sqlite:{tmp_path}/d.db") as loader:
            fields = [batch["x"] for batch in loader]
        return torch.cat(fields) if torch.is_tensor(fields[0]) else [x for (x,) in fields]

    return read


@pytest.mark.parametrize(
    ("declared", "values", "dtype"),
    [
        ("REAL", [1700000000.25, 0.1, 3, -math.inf], torch.float64),
        ("FLOAT", [1e300], torch.float64),
        ("NUMERIC", [1, 1.5], torch.float64),
        ("DECIMAL(9, 2)", [1, 1.25], torch.float64),
        ("DECIMAL(30, 0)", [2**53 + 1], torch.int64),
        ("TINYINT", [1, 2**63 - 1, -(2**63)], torch.int64),
        ("BOOLEAN", [True, False], torch.bool),
        ("", [1, 2.0], torch.int64),
        ("", [0.5, 2], torch.float64),
    ],
)
def test_each_sqlite_number_keeps_its_value_in_its_dtype(read, declared, values, dtype):
    found = read(declared, values)
    assert (found.dtype, found.tolist()) == (dtype, values)


@pytest.mark.usefixtures("_jvm_zone")
@pytest.mark.parametrize("declared", ["TIMESTAMP", "DATETIME"])
def test_sqlite_timestamps_arrive_as_microseconds_in_any_zone(read, declared):
    plain = ["2024-03-10 02:30:30.123456", "2024-03-10T02:30:30.5", "1500-03-01 12:00"]
    plain += ["1969-12-31 23:59:59.999999", "2024-02-29"]
    zoned = ["1970-01-01 05:30:01+05:30", "1970-01-01T00:00:00.000001999Z"]
    assert read(declared, plain + zoned).tolist() == [*map(micros, plain), 10**6, 1]


@pytest.mark.parametrize(
    ("declared", "values", "expected"),
    [
        ("DATE", ["1582-10-10", "1970-01-02 00:00:00"], [days("1582-10-10"), 1]),
        ("TIME", ["02:30:00.000001", "00:01"], [9_000_000_001, 60_000_000]),
    ],
)
def test_sqlite_dates_are_days_and_times_are_microseconds(read, declared, values, expected):
    assert read(declared, values).tolist() == expected


def test_a_text_expression_that_starts_with_nulls_is_text(read):
    found = read("TEXT", [None, None, "Żółw 🐢", None], "SELECT lower(x) AS x FROM t")
    assert found == [None, None, "Żółw 🐢", None]


def test_a_numeric_expression_that_starts_with_nulls_is_a_float(read):
    found = read("INTEGER", [None, 1, 2.5], "SELECT x * 2 AS x FROM t")
    assert found.nan_to_num(-1).tolist() == [-1, 2, 5]


def test_an_expression_that_starts_with_nulls_has_ids_if_it_is_whole():
    fields = {"x": "x", "id": pybridge.Field("x", vocab=[3, 2**53], fill=-1)}
    sql = f"SELECT NULL AS x UNION ALL SELECT {2**53} UNION ALL SELECT "
    with query("sqlite", sql + "3", fields=fields) as loader:
        [batch] = loader
    assert (batch["x"].dtype, batch["id"].tolist()) == (torch.float64, [-1, 1, 0])
    with query("sqlite", sql + "3.5", fields=fields) as loader:
        with pytest.raises(ValueError, match=r"the value 3\.5.* row 2"):
            list(loader)


def test_empty_and_null_partitions_take_the_type_of_the_others(read):
    sql = "SELECT lower(x) AS x FROM t WHERE id = ?"
    assert read("TEXT", [None, "A"], sql, [9, 0, 1, 9, 0]) == [None, "a", None]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le", "UTF-16be"])
def test_sqlite_text_arrives_unchanged_in_each_encoding(read, tmp_path, encoding):
    with closing(sqlite3.connect(tmp_path / "d.db")) as db:
        db.executescript(f"PRAGMA encoding = '{encoding}'; CREATE TABLE first (n)")
    texts = ["żółw 🐢", "", None, "a\0b"]
    assert read("TEXT", texts) == texts


def test_a_whole_number_among_text_is_its_digits(read):
    assert read("JSON", ["[1]", "9007199254740993"]) == ["[1]", "9007199254740993"]


def test_text_that_is_not_utf_8_is_an_error_that_names_its_column(read):
    with pytest.raises(pybridge.JavaError, match='column "x".*not UTF-8'):
        read("BLOB", [b"caf\xe9"], "SELECT CAST(x AS TEXT) AS x FROM t")


def test_a_placeholder_needs_a_value(read):
    with pytest.raises(pybridge.JavaError, match=r"has 2 \?, and a partition has 1"):
        read("TEXT", ["a"], "SELECT x FROM t WHERE id BETWEEN ? AND ?", [0])


@pytest.mark.parametrize(
    ("declared", "values", "message"),
    [
        ("REAL", [1.5, "n/a"], "text 'n/a'"),
        ("REAL", ["n/a"], "text 'n/a'"),
        ("INTEGER", [1, "12 kg"], "text '12 kg'"),
        ("INTEGER", [1, 1.5], "1.5.*INT64"),
        ("INTEGER", [1, 1e19], "INT64"),
        ("INTEGER", [None], "a null"),
        ("NUMERIC", [0.5, 2**53 + 1], "9007199254740993.*FLOAT64"),
        ("BOOLEAN", [1, 2], "2, which is no boolean"),
        ("BOOLEAN", ["true"], "text 'true'"),
        ("TEXT", ["a", b"\xff"], "BLOB"),
        ("BLOB", [b"1"], "BLOB"),
        ("", ["a", 0.1 + 0.2], "0.30000000000000004"),
        ("DATE", ["2024-01-01 12:00:00"], "no DATE"),
        ("DATE", ["2023-02-29"], "no DATE"),
        ("TIME", ["25:00:00"], "no TIME"),
        ("DATETIME", ["01/02/2024"], "no TIMESTAMP"),
        ("DATETIME", [""], "no TIMESTAMP"),
        ("TIMESTAMP", [1700000000], "seconds, milliseconds or a Julian day"),
    ],
)
def test_what_does_not_fit_is_named(read, declared, values, message):
    with pytest.raises(pybridge.JavaError, match=f'"x".*{message}.*row {len(values) - 1} '):
        read(declared, values)
