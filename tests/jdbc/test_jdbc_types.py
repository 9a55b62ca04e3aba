"""What each SQL type becomes, on real drivers."""

import math
from datetime import date, datetime, timedelta

import jpype
import pytest
import torch

import pybridge

from .test_jdbc_source import STANDARD, needs, on, query

ALL = " ".join(STANDARD)


def cases(*rows):
    """Each row starts with the databases that it holds for."""
    return [
        pytest.param(db, *rest, marks=needs(db), id=f"{db}-{rest[0]}")
        for databases, *rest in rows
        for db in databases.split()
    ]


def field(db, *expressions):
    """The field that has a row for each expression."""
    with query(db, " UNION ALL ".join(f'SELECT {e} AS "x"' for e in expressions)) as loader:
        (batch,) = loader
        return batch["x"]


def days(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


def micros(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1)) // timedelta(microseconds=1)


NUMBERS = cases(
    (ALL, "TRUE", torch.bool, True),
    (ALL, "FALSE", torch.bool, False),
    ("h2 duckdb", "CAST(-128 AS TINYINT)", torch.int8, -128),
    (ALL, "CAST(-32768 AS SMALLINT)", torch.int16, -32768),
    (ALL, "CAST(2147483647 AS INTEGER)", torch.int32, 2**31 - 1),
    (ALL, "CAST('-9223372036854775808' AS BIGINT)", torch.int64, -(2**63)),
    (ALL, "CAST(0.1 AS REAL)", torch.float32, torch.tensor(0.1).item()),
    (ALL, "CAST(0.1 AS DOUBLE PRECISION)", torch.float64, 0.1),
    (ALL, "CAST('-Infinity' AS DOUBLE PRECISION)", torch.float64, -math.inf),
    (ALL, "CAST(-1234.56 AS DECIMAL(30, 2))", torch.float64, -1234.56),
    ("h2", "CAST(1.5 AS DECFLOAT)", torch.float64, 1.5),
    ("postgresql", "1.5::numeric / 4", torch.float64, 0.375),
    ("postgresql", "4294967295::oid", torch.int64, 2**32 - 1),
    ("duckdb", "255::UTINYINT", torch.int16, 255),
    ("duckdb", "65535::USMALLINT", torch.int32, 65535),
    ("duckdb", "4294967295::UINTEGER", torch.int64, 2**32 - 1),
    ("duckdb", "9223372036854775807::UBIGINT", torch.int64, 2**63 - 1),
    ("duckdb", "(-9007199254740993)::HUGEINT", torch.int64, -(2**53) - 1),
    ("duckdb", "7::UHUGEINT", torch.int64, 7),
)


@pytest.mark.parametrize(("db", "sql", "dtype", "value"), NUMBERS)
@pytest.mark.slow
def test_a_number_keeps_its_value_and_dtype_alone_and_in_an_array(db, sql, dtype, value):
    for tensor in field(db, sql), field(db, f"ARRAY[{sql}]").values:
        assert (tensor.dtype, tensor.tolist()) == (dtype, [value])


@pytest.mark.parametrize("db", on(*STANDARD))
def test_a_whole_decimal_keeps_every_digit(db):
    assert field(db, "CAST(9007199254740993 AS DECIMAL(30, 0))").tolist() == [2**53 + 1]


@pytest.fixture(params=["UTC", "America/New_York", "Australia/Lord_Howe"])
def _jvm_zone(request):
    zones = jpype.JClass("java.util.TimeZone")
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone(request.param))
    yield
    zones.setDefault(before)


DATES = ["2024-02-29", "1969-12-31", "1582-10-10", "1500-03-01", "0001-01-01"]
STAMPS = [
    "2024-03-10 02:30:00.123456",  # New York skips this hour,
    "2024-11-03 05:30:00",  # and has one name for these two.
    "2024-11-03 06:30:00",
    "1969-12-31 23:59:59.999999",
    *(f"{day} 12:00:00" for day in DATES),
]
TIMES = {
    "dates": (torch.int32, {f"DATE '{day}'": days(day) for day in DATES}),
    "stamps": (torch.int64, {f"TIMESTAMP '{at}'": micros(at) for at in STAMPS}),
    "instants": (torch.int64, {f"TIMESTAMP WITH TIME ZONE '{t}+00'": micros(t) for t in STAMPS}),
    "offset": (torch.int64, {"TIMESTAMP WITH TIME ZONE '1970-01-01 05:30:01+05:30'": 10**6}),
    "times": (torch.int64, {"TIME '00:00:00'": 0, "TIME '02:30:00.000001'": 9_000_000_001}),
    "zoned times": (torch.int64, {"TIME WITH TIME ZONE '01:00:00+02'": 23 * 3600 * 10**6}),
}


@pytest.mark.usefixtures("_jvm_zone")
@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("db", on(*STANDARD))
def test_dates_and_times_are_the_same_in_every_zone(db, kind):
    dtype, expected = TIMES[kind]
    in_arrays = field(db, *(f"ARRAY[{sql}]" for sql in expected)).values
    for tensor in field(db, *expected), in_arrays:
        assert (tensor.dtype, tensor.tolist()) == (dtype, list(expected.values()))


@pytest.mark.parametrize(
    ("db", "sql", "value"),
    cases(
        ("duckdb", "TIMESTAMP_NS '1969-12-31 23:59:59.999998999'", -2),
        ("duckdb", "TIMESTAMP_MS '1969-12-31 23:59:59.999'", -1000),
        ("duckdb", "TIMESTAMP_S '1500-03-01 00:00:01'", micros("1500-03-01 00:00:01")),
        ("h2", "TIMESTAMP '1969-12-31 23:59:59.999998999'", -2),
        ("duckdb", "9007199254740993::BIGNUM", 2**53 + 1),
        ("postgresql", "TIME '24:00:00'", 86_400 * 10**6),
        ("postgresql duckdb", "DATE '0001-01-01' - 1", days("0001-01-01") - 1),
        ("postgresql", "'Infinity'::numeric", math.inf),
    ),
)
def test_values_at_the_edge_of_a_sql_type_arrive_exactly(db, sql, value):
    assert field(db, sql).tolist() == [value]


@pytest.mark.parametrize("db", on(*STANDARD))
def test_strings_uuids_and_json_arrive_as_text(db):
    assert field(db, "'żółw 🐢'", "''", "NULL") == ["żółw 🐢", "", None]
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    assert field(db, f"CAST('{uuid}' AS UUID)") == [uuid]
    assert field(db, "JSON '[1]'") == ["[1]"]


@pytest.mark.parametrize("db", on(*STANDARD))
def test_arrays_of_strings_uuids_and_json_arrive_as_lists_of_text(db):
    empty = "CAST(ARRAY[] AS VARCHAR ARRAY)"
    rows = field(db, empty, "ARRAY['żółw 🐢', '', NULL, 'NULL', '{a,\"b\"}']")
    assert rows == [[], ["żółw 🐢", "", None, "NULL", '{a,"b"}']]
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    assert field(db, f"ARRAY[CAST('{uuid}' AS UUID)]") == [[uuid]]
    assert field(db, "ARRAY[JSON '[1]']") == [["[1]"]]


@pytest.mark.parametrize("db", on(*STANDARD))
def test_arrays_are_ragged(db):
    rows = field(db, "ARRAY[1, 2]", "CAST(ARRAY[] AS INTEGER ARRAY)", "ARRAY[3]")
    assert (rows.values.tolist(), rows.offsets.tolist()) == ([1, 2, 3], [0, 2, 2, 3])


@pytest.mark.parametrize("sql_type", ["REAL", "DOUBLE PRECISION", "DECIMAL(9, 2)"])
@pytest.mark.parametrize("db", on(*STANDARD))
def test_a_null_float_is_nan(db, sql_type):
    null, zero = f"CAST(NULL AS {sql_type})", f"CAST(0 AS {sql_type})"
    for tensor in field(db, null, zero), field(db, f"ARRAY[{null}, {zero}]").values:
        assert tensor.isnan().tolist() == [True, False]


NOT_NULLABLE = ["BOOLEAN", "INTEGER", "BIGINT", "DECIMAL(20, 0)", "DATE", "INTEGER ARRAY"]
NOT_NULLABLE += [f"{t}{zone}" for t in ("TIME", "TIMESTAMP") for zone in ("", " WITH TIME ZONE")]


@pytest.mark.parametrize(
    ("db", "sql", "message"),
    cases(
        *((ALL, f"CAST(NULL AS {name})", "a null.*fill") for name in NOT_NULLABLE),
        (ALL, "ARRAY[1, NULL]", "a null.*fill"),
        (ALL, "ARRAY[DATE '2020-01-01', NULL]", "a null.*fill"),
        (ALL, "ARRAY[TIMESTAMP '2020-01-01 00:00:00', NULL]", "a null.*fill"),
        (
            ALL,
            "CAST(9223372036854775808 AS DECIMAL(30, 0))",
            "9223372036854775808.*no integer dtype",
        ),
        ("duckdb", "18446744073709551615::UBIGINT", "18446744073709551615.*no integer dtype"),
        ("duckdb", "[18446744073709551616::HUGEINT]", "18446744073709551616.*no integer dtype"),
        ("duckdb", "(1::UHUGEINT << 127)", f"{2**127}.*no integer dtype"),
        ("postgresql", "1e400::numeric", "too large"),
        ("h2", "CAST('1e400' AS DECFLOAT)", "too large"),
        ("duckdb postgresql", "DATE 'infinity'", "infinite"),
        ("duckdb postgresql", "TIMESTAMP '-infinity'", "infinite"),
        ("duckdb postgresql", "TIMESTAMPTZ 'infinity'", "infinite"),
        ("duckdb", "TIMESTAMP_NS 'infinity'", "infinite"),
        ("duckdb", "TIMESTAMP_NS '-infinity'", "infinite"),
        ("postgresql", "TIMETZ '24:00:00+02'", "24:00"),
        (ALL, "INTERVAL '1' DAY", "(?i:unsupported type interval)"),
        (ALL, "CAST('a' AS BYTEA)", "unsupported type"),
        (ALL, "ARRAY[INTERVAL '1' DAY]", "array of the unsupported type"),
        (ALL, "ARRAY[ARRAY[1]]", "lists within lists"),
        ("duckdb postgresql", "'101'::BIT(3)", "(?i:unsupported type bit)"),
        ("postgresql", "1000::money", "unsupported type money"),
        ("duckdb", "{'a': 1}", "unsupported type STRUCT"),
    ),
)
def test_what_no_field_can_hold_is_named(db, sql, message):
    with pytest.raises(pybridge.JavaError, match=f'"x".*(?:{message})'):
        field(db, sql)


@pytest.mark.usefixtures("_jvm_zone")
@pytest.mark.parametrize("unit", ["S", "MS", "NS"])
def test_duckdbs_s_ms_and_ns_timestamps_ignore_a_clock_change(unit):
    stamps = ["2024-03-10 02:30:00", "2024-11-03 01:30:00", "2024-10-06 02:15:00", STAMPS[1]]
    tensor = field("duckdb", *(f"TIMESTAMP_{unit} '{at}'" for at in stamps))
    assert tensor.tolist() == list(map(micros, stamps))
