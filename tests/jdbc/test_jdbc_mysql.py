"""A MariaDB server's types, through its own driver and through MySQL's."""

import jpype
import pytest
import torch

import pybridge
from tests import support

from .test_jdbc_source import URLS, on, query
from .test_jdbc_types import DATES, STAMPS, _jvm_zone, days, micros  # noqa: F401

HOUR = 3600 * 10**6


@pytest.fixture(params=on("mariadb", "mysql"))
def read(request):
    """Stores literals in a column "x" of a declared type, and reads them with a URL's options."""
    db = request.param
    pybridge.start([support.deps("mariadb"), support.deps(db)])
    driver = jpype.JClass("org.mariadb.jdbc.Driver")()

    def read(declared, literals, options=""):
        statement.execute(f"CREATE OR REPLACE TABLE typed (x {declared})")
        statement.execute(f"INSERT INTO typed VALUES {', '.join(f'({x})' for x in literals)}")
        with query(db, "SELECT x FROM typed", url=URLS[db] + options) as loader:
            (batch,) = loader
        return batch["x"]

    with driver.connect(URLS["mariadb"], jpype.JClass("java.util.Properties")()) as connection:
        statement = connection.createStatement()
        statement.execute("SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES'")
        yield read
        statement.execute("DROP TABLE typed")


@pytest.mark.parametrize(
    ("declared", "values", "dtype"),
    [
        ("YEAR", [2024, 1901, 0], torch.int64),
        ("FLOAT", [1234567.875, 2.0**-20], torch.float32),
        ("FLOAT UNSIGNED", [1234567.875], torch.float32),
        ("DOUBLE", [0.1 + 0.2, 1e308], torch.float64),
        ("DECIMAL(30, 2)", [-1234.56], torch.float64),
        ("DECIMAL(30, 0)", [2**53 + 1], torch.int64),
        ("TINYINT", [-128, 127], torch.int64),
        ("TINYINT UNSIGNED", [255], torch.int64),
        ("SMALLINT UNSIGNED", [65535], torch.int64),
        ("MEDIUMINT", [-(2**23)], torch.int64),
        ("INT ZEROFILL", [7, 2**32 - 1], torch.int64),
        ("BIGINT", [-(2**63)], torch.int64),
        ("BIGINT UNSIGNED", [2**63 - 1], torch.int64),
        ("BOOLEAN", [True, False], torch.bool),
        ("BIT(1)", [True, False], torch.bool),
    ],
)
def test_each_mysql_number_keeps_its_value_in_its_dtype(read, declared, values, dtype):
    found = read(declared, values)
    assert (found.dtype, found.tolist()) == (dtype, values)


def test_mysql_text_arrives_unchanged_and_a_null_is_none_or_nan(read):
    assert read("TEXT", ["'żółw 🐢'", "''", "NULL"]) == ["żółw 🐢", "", None]
    assert read("ENUM('a', 'b')", ["'b'"]) == ["b"]
    assert read("FLOAT", ["NULL", 0]).isnan().tolist() == [True, False]


def test_a_mysql_time_may_be_negative_or_beyond_a_day(read):
    spans = {"30:00:00": 30 * HOUR, "-30:00:00": -30 * HOUR, "-00:00:01.05": -1_050_000}
    spans |= {"00:00:00": 0, "00:00:00.000001": 1, "-838:59:59": 10**6 - 839 * HOUR}
    assert read("TIME(6)", map(repr, spans)).tolist() == list(spans.values())
    assert read("TIME(2)", ["'01:00:00.05'"]).tolist() == [HOUR + 50_000]


@pytest.mark.usefixtures("_jvm_zone")
@pytest.mark.parametrize(
    "options",
    [
        "",
        "&sessionVariables=time_zone='-05:00'",
        "&connectionTimeZone=GMT-03:00&forceConnectionTimeZoneToSession=true",
        "&useServerPrepStmts=false",
    ],
)
def test_dates_and_timestamps_are_the_same_in_every_zone(read, options):
    dates = [*DATES, "1582-10-15"]
    stamps = [*STAMPS, "2024-03-10 03:30:00", "2024-10-06 02:15:00", "2024-10-06 02:45:00"]
    recent = [at for at in stamps if at > "1971"]
    assert read("DATE", map(repr, dates), options).tolist() == list(map(days, dates))
    assert read("DATETIME(6)", map(repr, stamps), options).tolist() == list(map(micros, stamps))
    assert read("TIMESTAMP(6)", map(repr, recent), options).tolist() == list(map(micros, recent))


@pytest.mark.parametrize(
    ("declared", "literal", "message"),
    [
        ("BIGINT UNSIGNED", 2**64 - 1, "18446744073709551615.*no integer dtype"),
        ("TINYINT(1)", 5, "5, which is no boolean"),
        ("TINYINT(1)", -1, "-1, which is no boolean"),
        ("BIT(8)", 1, "unsupported type BIT"),
        ("BLOB", "'a'", "unsupported type"),
        *((name, "NULL", "a null.*fill") for name in ("YEAR", "TIME", "DATE", "BOOLEAN")),
        *((name, "'0000-00-00'", "0000-00-00|Zero") for name in ("DATE", "DATETIME", "TIMESTAMP")),
        *((n, day, "CAST") for n in ("DATE", "DATETIME") for day in ("'2024-00-10'", 20240231)),
    ],
)
def test_what_no_field_can_hold_is_named(read, declared, literal, message):
    with pytest.raises(pybridge.JavaError, match=f'"x".*(?:{message})'):
        read(declared, [literal])


@pytest.mark.usefixtures("_jvm_zone")
def test_an_option_for_time_zones_shifts_nothing_in_silence(read):
    options = "&connectionTimeZone=GMT-03:00&preserveInstants=true"
    try:
        found = read("TIMESTAMP", ["'1970-01-02'"], options).tolist()
    except pybridge.JavaError as error:
        found = str(error)
    assert found == [24 * HOUR] or "no option for time zones" in found


def test_tinyint_1_is_a_number_if_the_url_asks_for_that(read):
    assert read("TINYINT(1)", [5], "&tinyInt1isBit=false").tolist() == [5]


def test_a_float_that_would_come_as_text_is_refused(read):
    with pytest.raises(pybridge.JavaError, match='column "x".*lose digits.*DOUBLE'):
        read("FLOAT", [1234567.875], "&useServerPrepStmts=false")
