"""Which method a map or a filter names, and what it is called with."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pybridge import BridgeError, JavaError, Loader, sources
from tests.examples.reading import read

METHODS = """
import fixtures.Events;
import java.util.*;
import java.util.function.*;
import java.util.random.RandomGenerator;

class Methods {
  record Row(long id) {}
  record Other(long id) {}

  static List<Row> rows() { return List.of(new Row(0), new Row(1), new Row(2), new Row(3)); }

  static Row add(Row row, int n) { return new Row(row.id + n); }
  static Row add(Row row, String text) { return new Row(row.id + text.length()); }
  static Row sum(Row row, long... more) { return new Row(row.id + Arrays.stream(more).sum()); }
  static boolean among(Row row, Set<Long> ids) { return ids.contains(row.id); }
  static Boolean odd(Row row) { return row.id % 2 == 1; }
  static Optional<Row> late(Row row) { return Optional.of(row).filter(r -> r.id > 1); }
  static Row noisy(Row row, long bound) { return row; }
  static Row noisy(Row row, long bound, RandomGenerator random) {
    return new Row(random.nextLong(bound));
  }
  static Row count(Row row, List<Long> seen) { seen.add(row.id); return new Row(seen.size()); }
  static Row login(Row row, Map<String, String> properties) {
    throw new IllegalStateException("refused " + properties);
  }
  static Row resource(Row row) {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    return new Row(loader.getResource("Methods.java") == null ? 0 : 1);
  }
  static Row twice(Row row) { return row; }
  static Row twice(Other row) { return null; }
  static void nothing(Row row) {}
  static Row bare() { return null; }
  private static Row hidden(Row row) { return row; }
  Row wide(Row row, int n) { return row; }
}
"""
SCALER = """
import fixtures.Events;

class Scaler extends Base<Methods.Row> implements AutoCloseable {
  private final long factor;

  Scaler(long factor) {
    if (factor == 0) throw new IllegalArgumentException("no factor");
    this.factor = factor;
    Events.LOG.add("new " + factor);
  }

  @Override Methods.Row of(Methods.Row row) { return new Methods.Row(row.id() * factor); }

  @Override public void close() {
    Events.LOG.add("close " + factor);
    if (factor < 0) throw new IllegalStateException("cannot close");
  }
}

abstract class Base<T> {
  abstract T of(T row);
  boolean inherited(Methods.Row row, java.util.random.RandomGenerator random) {
    return random != null && row.id() == 2;
  }
}
"""
ONCE = """
import fixtures.Events;
import org.pybridge.*;

class Once implements BatchIterator {
  Once() { Events.LOG.add("new"); }

  public boolean nextBatch(Batch batch) {
    batch.zeros("other", DType.INT64, 2);
    return true;
  }

  public void close() { Events.LOG.add("close"); }
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    (folder / "Methods.java").write_text(METHODS)
    (folder / "Scaler.java").write_text(SCALER)
    (folder / "Once.java").write_text(ONCE)
    pq.write_table(pa.table({"id": range(4)}), folder / "rows.parquet")
    return folder


@pytest.fixture
def table(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return sources.parquet("rows.parquet")


@pytest.fixture(params=["table", "objects"])
def rows(request, table):
    return table if request.param == "table" else sources.java("Methods.java::rows")


def ids(source, **options):
    return read(source, **options)["id"][1]


def test_args_follow_the_row_and_choose_the_overload(rows):
    chain = rows.filter("Methods.java::among", [[1, 2]]).map("Methods.java::add", [10])
    chain = chain.map("Methods.java::add", ["ab"]).map("Methods.java::sum", [100, 200])
    assert ids(chain.map("Methods.java::sum")) == [313, 314]


def test_a_box_and_an_optional_drop_rows_and_only_they_cost_the_length(table):
    assert table.map("Methods.java::add", [1]).slice(1, 3).count() == 2
    chains = table.filter("Methods.java::odd"), table.map("Methods.java::late")
    assert [(ids(chain), chain.count()) for chain in chains] == [([1, 3], None), ([2, 3], None)]
    with pytest.raises(ValueError, match="slice needs counted rows"):
        ids(chains[1].slice(1))


def test_the_overload_with_a_generator_wins_and_each_step_has_its_own(rows):
    noisy = rows.map("Methods.java::noisy", [1 << 60])
    drawn = ids(noisy)
    assert drawn == ids(noisy)
    assert len({*drawn, *ids(noisy.map("Methods.java::noisy", [1 << 60])), *range(4)}) == 12


def test_each_worker_has_args_of_its_own(table):
    assert ids(table.map("Methods.java::count", [[]]), workers=2, batch_size=2) == [1, 2, 1, 2]


def test_an_instance_is_made_and_closed_once_for_each_worker(table, events):
    with Loader(table.map("Scaler.java::of", [3]), batch_size=2, workers=2) as loader:
        assert len(loader) == 2
        for _ in range(2):
            assert [batch["id"].tolist() for batch in loader] == [[0, 3], [6, 9]]
        assert events() == ["new 3"] * 2
    assert events()[2:] == ["close 3"] * 2


def test_an_inherited_method_serves_as_a_filter(rows):
    assert ids(rows.filter("Scaler.java::inherited", [1])) == [2]


@pytest.mark.parametrize(("factor", "message"), [(0, "no factor"), (-1, "cannot close")])
def test_one_steps_failure_leaves_no_other_open(rows, events, factor, message):
    with pytest.raises(JavaError, match=message):
        ids(rows.map("Scaler.java::of", [2]).map("Scaler.java::of", [factor]))
    assert events().count("new 2") == events().count("close 2") == 1


@pytest.mark.parametrize("use", [ids, sources.Source.schema])
@pytest.mark.parametrize("factor", [0, 2], ids=["no constructor", "no column"])
def test_an_iterator_is_closed_when_its_map_cannot_start(table, events, factor, use):
    with pytest.raises(BridgeError, match='no factor|"other"'):
        use(sources.java("Once.java").map("Scaler.java::of", [factor]))
    assert events().count("new") == events().count("close") == (1 if factor else 0)


def test_a_chains_schema_is_that_of_its_last_result(rows):
    assert rows.filter("Methods.java::odd").map("Scaler.java::of", [2]).schema() == {"id": "int64"}


def test_a_secret_in_a_steps_args_is_masked(rows):
    with pytest.raises(JavaError, match=r"refused \{password=\*\*\*}") as caught:
        ids(rows.map("Methods.java::login", [{"password": "hunter2"}]).filter("Methods.java::odd"))
    assert "hunter2" not in str(caught.value)


def test_the_files_beside_a_method_are_resources_of_the_workers(table):
    assert ids(table.map("Methods.java::resource")) == [1] * 4


@pytest.mark.parametrize(
    ("step", "method", "args", "message"),
    [
        ("map", "gone", [], "no method gone .* return a value are: add, among, count, late,"),
        ("filter", "gone", [], r"return a boolean are: among, odd\.$"),
        ("map", "hidden", [], "no method hidden that is not private"),
        ("filter", "late", [], r"must take a row and return a boolean, and it is:\s+Optional<"),
        ("map", "nothing", [], r"return a value, and it is:\s+void nothing\(Methods.Row row\)"),
        ("map", "bare", [], "bare must take a row"),
        ("map", "add", [], r"takes args \(\) after the row.*\n.*add\(Methods.Row row, String text"),
        ("map", "add", [1 << 40], "int beyond 32 bits"),
        ("map", "twice", [], "Give a name of its own to one of"),
        ("map", "wide", [1], "not static, so args go to the constructor"),
    ],
)
def test_a_method_that_does_not_fit_its_step_is_refused(table, step, method, args, message):
    with pytest.raises(TypeError, match=message):
        ids(getattr(table, step)(f"Methods.java::{method}", args))


def test_args_that_fit_no_constructor_of_a_step_are_refused(table):
    with pytest.raises(TypeError, match=r"No constructor of Scaler takes args \(str\).*\n.*factor"):
        ids(table.map("Scaler.java::of", ["three"]))
