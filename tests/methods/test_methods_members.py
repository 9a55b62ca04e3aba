"""What each type of member gets from each type of column."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pybridge
from pybridge import Loader, sources
from tests import support

from .methods_support import columns_of, parquet, read

NOON = dt.datetime(2024, 2, 29, 12, 0, 1, 500_000)
USER = {"age": 7, "full_name": "é"}
LONG_DECIMAL = "12345678901234567890.123456789012345678"

# A member's type, its column, and what String.valueOf or Arrays.deepToString shows.
FITS = [
    ("boolean", pa.array([True, False]), ["true", "false"]),
    ("boolean", pa.array([1, 0]), ["true", "false"]),
    ("byte", pa.array([-128], pa.int8()), ["-128"]),
    ("short", pa.array([255], pa.uint8()), ["255"]),
    ("int", pa.array([-(2**31)]), ["-2147483648"]),
    ("long", pa.array([4_000_000_000], pa.uint32()), ["4000000000"]),
    ("long", pa.array([NOON], pa.timestamp("ms")), ["1709208001500"]),
    ("float", pa.array([0.5, float("nan")], pa.float32()), ["0.5", "NaN"]),
    ("float", pa.array([0.25], pa.float32()).cast(pa.float16()), ["0.25"]),
    ("float", pa.array([2**24]), ["1.6777216E7"]),
    ("double", pa.array([0.1]), ["0.1"]),
    ("double", pa.array([Decimal("1.25")]), ["1.25"]),
    ("Integer", pa.array([None, 3], pa.int16()), ["null", "3"]),
    ("Double", pa.array([None, None]), ["null", "null"]),
    ("Optional<Long>", pa.array([None, 3]), ["Optional.empty", "Optional[3]"]),
    ("OptionalInt", pa.array([None, 3]), ["OptionalInt.empty", "OptionalInt[3]"]),
    ("String", pa.array(["é😀", None, ""]), ["é😀", "null", ""]),
    ("String", pa.array(["a", None, "a"]).dictionary_encode(), ["a", "null", "a"]),
    ("DayOfWeek", pa.array(["MONDAY", None]), ["MONDAY", "null"]),
    ("Instant", pa.array([NOON], pa.timestamp("ms", "Asia/Tokyo")), ["2024-02-29T12:00:01.500Z"]),
    ("Instant", pa.array([-1], pa.timestamp("ns")), ["1969-12-31T23:59:59.999999999Z"]),
    ("LocalDateTime", pa.array([NOON, None]), ["2024-02-29T12:00:01.500", "null"]),
    ("OffsetDateTime", pa.array([NOON], pa.timestamp("us", "UTC")), ["2024-02-29T12:00:01.500Z"]),
    ("LocalDate", pa.array([NOON.date()]), ["2024-02-29"]),
    ("LocalDate", pa.array([NOON.date()], pa.date64()), ["2024-02-29"]),
    ("java.sql.Date", pa.array([NOON.date()]), ["2024-02-29"]),
    ("LocalTime", pa.array([NOON.time()], pa.time32("ms")), ["12:00:01.500"]),
    ("Duration", pa.array([-1500], pa.duration("ms")), ["PT-1.5S"]),
    ("BigDecimal", pa.array([Decimal(LONG_DECIMAL), None]), [LONG_DECIMAL, "null"]),
    ("BigDecimal", pa.array([5]), ["5"]),
    ("BigInteger", pa.array([Decimal(10**30)]), [str(10**30)]),
    ("long[]", pa.array([[1, 2], [], None]), ["[1, 2]", "[]", "null"]),
    ("long[]", pa.array([[1, 2]], pa.list_(pa.int32(), 2)), ["[1, 2]"]),
    ("boolean[]", pa.array([[True, False]]), ["[true, false]"]),
    ("byte[]", pa.array([b"\x01\xff", None]), ["[1, -1]", "null"]),
    ("double[][]", pa.array([[[0.5], []]]), ["[[0.5], []]"]),
    ("String[]", pa.array([["a", None]]), ["[a, null]"]),
    ("List<Integer>", pa.array([[1, None], None]), ["[1, null]", "null"]),
    ("List<BigDecimal>", pa.array([[Decimal("0.10")]]), ["[0.10]"]),
    ("List<? extends LocalDate>", pa.array([[NOON.date()]]), ["[2024-02-29]"]),
    ("User", pa.array([USER, None]), ["User[age=7, fullName=é]", "null"]),
    ("List<User>", pa.array([[USER], [], None]), ["[User[age=7, fullName=é]]", "[]", "null"]),
    (
        "Map<String, Double>",
        pa.array([[("a", 0.5), ("b", None)]], pa.map_(pa.string(), pa.float64())),
        ["{a=0.5, b=null}"],
    ),
]
REFUSED = [
    ("int", pa.array([1, 2**31]), "the value 2147483648, which no int holds, in row 1 of"),
    ("boolean", pa.array([2]), "the value 2, which no boolean holds"),
    ("float", pa.array([2**24 + 1]), "the value 16777217, which no float holds"),
    ("double", pa.array([2**63 - 1]), "9223372036854775807, which no double holds"),
    ("int[]", pa.array([[1], [2**40]]), "which no int holds, in row 1 of"),
    ("int", pa.array([1, None]), "a null in row 1 of .* use Integer or Optional<Integer>"),
    ("long[]", pa.array([[1], [2, None]]), "a null in row 1 of"),
    ("float", pa.array([0.5]), "cannot hold the column's float64. Declare it double"),
    ("long", pa.array([1.0]), "cannot hold the column's float64"),
    ("long", pa.array([Decimal("1.5")]), "cannot hold the column's decimal.* BigDecimal"),
    ("BigDecimal", pa.array([0.5]), "cannot hold the column's float64"),
    ("BigDecimal", pa.array([b"1"]), "cannot hold the column's binary"),
    ("String", pa.array([1]), "cannot hold the column's int64. Declare it long"),
    ("long", pa.array([[1]]), r"cannot hold the column's list<int64>. Declare it long\[]"),
    ("Instant", pa.array([1]), "cannot hold the column's int64"),
    ("LocalTime", pa.array([NOON]), "cannot hold the column's timestamp.* Declare it Instant"),
    ("DayOfWeek", pa.array(["Monday"]), '"Monday", which is no constant of DayOfWeek.*"MONDAY"'),
    ("Thread", pa.array([1]), "is declared Thread, which no column gives"),
    ("User", pa.array([{"age": 1}]), 'needs the column "x.fullName".* are: "x.age"'),
]
TYPES = list(dict.fromkeys(case[0] for case in FITS + REFUSED))

CLASSES = """
import java.math.*;
import java.time.*;
import java.util.*;

public class Shown {
  record User(int age, String fullName) {}
  record Out(String shown) {}

  static Out show(Object value) {
    String all = Arrays.deepToString(new Object[] {value});
    return new Out(all.substring(1, all.length() - 1));
  }

  public static class Base {
    private long id;
    public long getId() { return id; }
    public void setId(long id) { this.id = id + 100; }
  }
  public static class Bean extends Base {
    private String site;
    public double score;
    public String getSite() { return site; }
    public Bean setSite(String site) { this.site = site; return this; }
    public String getDerived() { return "no column"; }
  }
  static Out bean(Bean row) { return show(row.getId() + row.getSite() + row.score); }

  public static class Alike {
    private String fileName, filename;
    public String getFileName() { return fileName; }
    public void setFileName(String name) { fileName = name; }
    public String getFilename() { return filename; }
    public void setFilename(String name) { filename = name; }
  }
  static Out alike(Alike row) { return show(row.fileName + row.filename); }

  public static class HalfAlike {
    public String fileName;
    private String filename;
    public String getFilename() { return filename; }
    public void setFilename(String name) { filename = name; }
  }
  static Out halfAlike(HalfAlike row) { return show(row.fileName + row.filename); }

  record Checked(long id) {
    Checked { if (id < 0) throw new IllegalArgumentException("negative"); }
  }
  static boolean checked(Checked row) { return true; }
  static boolean text(String row) { return true; }

  record Order(BigDecimal price, Instant placedAt, LocalDate due, int[] sizes, Integer count) {}
  static Out order(Order row) {
    return show(new Object[] {row.price, row.placedAt, row.due, row.sizes, row.count});
  }

  record Rich(Instant x, List<String> words, Integer none) {}
  static Rich rich(Checked row) {
    return new Rich(Instant.ofEpochSecond(row.id), List.of("a", "b"), null);
  }
  static Out richer(Rich row) { return show(row); }
  %s
}
"""
SHOW = "record R{0}({1} x) {{}} static Out show{0}(R{0} row) {{ return show(row.x); }}"


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    path = tmp_path_factory.mktemp("members") / "Shown.java"
    methods = "\n".join(SHOW.format(*pair) for pair in enumerate(TYPES))
    path.write_text(CLASSES % methods, encoding="utf-8")
    return path


@pytest.fixture(params=["parquet", "arrow"])
def show(request, shown, tmp_path):
    def show(member, column):
        if request.param == "parquet":
            source = parquet(tmp_path, x=column)
        else:
            source = sources.frame(pa.table({"x": column}), tmp_path / "frame")
        source = source.map(f"{shown}::show{TYPES.index(member)}")
        return read(source, fields=["shown"])["shown"]

    return show


@pytest.mark.parametrize(("member", "column", "text"), FITS, ids=[case[0] for case in FITS])
@pytest.mark.slow
def test_a_member_gets_its_value(show, member, column, text):
    assert show(member, column) == text


@pytest.mark.parametrize(("member", "column", "why"), REFUSED, ids=[case[0] for case in REFUSED])
def test_what_does_not_fit_is_refused(show, member, column, why):
    with pytest.raises(ValueError, match=rf"Shown::show\d+: The member R\d+\.x.*{why}"):
        show(member, column)


def test_a_bean_is_set_through_setters_and_fields(shown, tmp_path):
    source = parquet(tmp_path, id=[1], site=["s"], score=[0.5]).map(f"{shown}::bean")
    assert read(source)["shown"] == ["101s0.5"]


@pytest.mark.parametrize("name", ["alike", "halfAlike"])
def test_properties_that_differ_in_case_have_their_own_setters(shown, tmp_path, name):
    source = parquet(tmp_path, fileName=["a"], filename=["b"]).map(f"{shown}::{name}")
    assert read(source)["shown"] == ["ab"]


@pytest.mark.parametrize("days", [-141_432, -800_000])  # 10 October 1582, and 222 BC.
def test_a_day_that_a_sql_date_would_change_is_refused(show, days):
    with pytest.raises(ValueError, match=f"the value {days}, which no Date holds"):
        show("java.sql.Date", pa.array([days], pa.date32()))


def test_a_constructor_that_throws_names_the_row(shown, tmp_path):
    with pytest.raises(pybridge.JavaError, match=r"checked failed on row 1 of .*negative"):
        read(parquet(tmp_path, id=[1, -1]).filter(f"{shown}::checked"))


def test_a_row_must_have_members(shown, tmp_path):
    with pytest.raises(ValueError, match='takes a String.* The columns are: "id"'):
        read(parquet(tmp_path, id=[1]).filter(f"{shown}::text"))


def test_results_keep_their_meaning_for_the_next_method(shown, tmp_path):
    source = parquet(tmp_path, id=[1], x=["replaced"]).map(f"{shown}::rich").map(f"{shown}::richer")
    assert read(source, fields=["shown"])["shown"] == [
        "Rich[x=1970-01-01T00:00:01Z, words=[a, b], none=null]"
    ]


def test_a_member_reads_partitions_and_columns_that_differ_between_files(shown, tmp_path):
    for name, columns in {"x=1": {"id": [1]}, "x=2": {"id": [2]}}.items():
        (tmp_path / "lake" / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / "lake" / name / "t.parquet")
    integer = f"{shown}::show{TYPES.index('Integer')}"
    assert read(sources.parquet(tmp_path / "lake").map(integer))["shown"] == ["1", "2"]
    (tmp_path / "old").mkdir()
    for name, columns in enumerate([{"id": [0]}, {"x": pa.array([1], pa.int8())}, {"x": [300]}]):
        pq.write_table(pa.table(columns), tmp_path / "old" / f"{name}.parquet")
    source = sources.parquet(tmp_path / "old").map(integer)
    assert read(source, fields=["shown"])["shown"] == ["null", "1", "300"]


def test_a_query_gives_exact_values_and_only_named_columns(shown):
    query = f"""select cast({LONG_DECIMAL} as decimal(38, 18)) price, array[1, 2] sizes,
        timestamp with time zone '2024-02-29 12:00:00+01' placed_at, date '2024-03-01' due,
        cast(null as int) "count", interval '1' year unreadable"""
    source = sources.sql("jdbc:h2:mem:", query).map(f"{shown}::order")
    with Loader(source, batch_size=1, classpath=support.deps("h2"), fields=["shown"]) as loader:
        assert columns_of(loader)["shown"] == [
            f"[{LONG_DECIMAL}, 2024-02-29T11:00:00Z, 2024-03-01, [1, 2], null]"
        ]
