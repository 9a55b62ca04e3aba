"""A table's map whose results show their types late, as Scala's ``Option[Int]`` does."""

from itertools import islice

import pytest

from pybridge import Field
from tests.methods.methods_support import (
    COUNTED,
    KINDS,
    ROWS,
    columns_of,
    loader_of,
    numbered,
    parquet,
    read,
)

SOURCE = """
import java.time.LocalDate;
import java.util.*;

public class Late {
  record Id(long id) {}
  record Out(Object count, Object word, List<Object> parts, Object day) {}
  record Day(LocalDate day) {}
  record Year(int year) {}

  static Out of(Id row, long from) {
    return row.id < from
        ? new Out(null, null, row.id % 2 == 0 ? List.of() : Arrays.asList(null, null), null)
        : new Out((int) row.id, "w", List.of(row.id), LocalDate.of(2020, 1, 1));
  }
  static Optional<Out> odd(Id row, long from) {
    return Optional.of(of(row, from)).filter(out -> row.id % 2 == 1);
  }
  static Out early(Id row) { return of(row, row.id >= 40 && row.id < 50 ? 0 : Long.MAX_VALUE); }
  static Year year(Day row) { return new Year(row.day == null ? 0 : row.day.getYear()); }
  static Map<String, Object> keyed(Id row, long from) {
    Map<String, Object> all = new HashMap<>();
    all.put("count", of(row, from).count);
    all.put("never", null);
    return all;
  }
}
"""
FIELDS = {
    "id": "id",
    "site": "site",
    "count": Field("count", fill=-1),
    "word": "word",
    "parts": Field("parts", fill=-1),
}


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    path = tmp_path_factory.mktemp("late") / "Late.java"
    path.write_text(SOURCE)
    return path


def expected(ids, first):
    return {
        "id": ids,
        "site": [f"s{n % 3}" for n in ids],
        "count": [n if n >= first else -1 for n in ids],
        "word": ["w" if n >= first else None for n in ids],
        "parts": [[n] if n >= first else [-1, -1] * (n % 2) for n in ids],
    }


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("name", "step"), [("of", 1), ("odd", 2)])
def test_rows_wait_for_a_value_that_shows_the_type(late, tmp_path, kind, shuffle, name, step):
    source = numbered(kind, tmp_path).map(f"{late}::{name}", [900])
    with loader_of(source, fields=FIELDS, shuffle=shuffle, batch_size=8) as loader:
        batches = list(loader)
        found = columns_of(batches)
        assert {str(batch["count"].dtype) for batch in batches} == {"torch.int32"}
    assert found == expected(found["id"], 900)
    assert (sorted(found["id"]) if shuffle else found["id"]) == list(range(step - 1, ROWS, step))


@pytest.mark.parametrize("kind", COUNTED)
def test_a_resume_among_rows_that_waited_for_a_type_gives_the_rest(late, tmp_path, kind):
    source = numbered(kind, tmp_path).map(f"{late}::of", [900])
    with loader_of(source, fields=FIELDS) as loader:
        columns_of(islice(loader, 3))
        state = loader.state_dict()
    with loader_of(source, fields=FIELDS) as loader:
        loader.load_state_dict(state)
        assert columns_of(loader) == expected(list(range(96, ROWS)), 900)


@pytest.mark.parametrize("kind", COUNTED)
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("chained", [False, True])
@pytest.mark.slow
def test_a_resume_after_the_last_value_keeps_the_types(late, tmp_path, kind, shuffle, chained):
    source = numbered(kind, tmp_path).map(f"{late}::early")
    source = source.map(f"{late}::year") if chained else source
    options = {"fields": FIELDS | ({"year": "year"} if chained else {}), "shuffle": shuffle}
    with loader_of(source, batch_size=8, **options) as loader:
        batches = iter(loader)
        columns_of(islice(batches, 123))
        state = loader.state_dict()
        rest = columns_of(batches)
    with loader_of(source, batch_size=8, **options) as loader:
        loader.load_state_dict(state)
        batches = list(loader)
        assert [str(batch["count"].dtype) for batch in batches] == ["torch.int32"] * 2
        assert columns_of(batches) == rest


def test_batches_that_wait_stay_as_they_are(late, tmp_path):
    source = numbered("batches", tmp_path)
    with (
        loader_of(source, None) as plain,
        loader_of(source.map(f"{late}::of", [900]), None, fields=FIELDS) as mapped,
    ):
        assert [columns_of([own]) for own in mapped] == [
            expected(own["id"].tolist(), 900) for own in plain
        ]


def test_the_next_method_gets_the_late_type(late, tmp_path):
    source = numbered("parquet", tmp_path).map(f"{late}::of", [900]).map(f"{late}::year")
    assert read(source, fields=["year"]) == {"year": [0] * 900 + [2020] * 100}


@pytest.mark.parametrize("name", ["of", "keyed"])
@pytest.mark.parametrize("rows", [50, 15_000])
def test_a_dtype_covers_a_column_that_never_shows_one(late, tmp_path, name, rows):
    source = parquet(tmp_path, id=range(rows)).map(f"{late}::{name}", [14_000])
    fields = {"count": Field("count", dtype="int16", fill=-1)}
    counts = [n if n >= 14_000 else -1 for n in range(rows)]
    assert read(source, fields=fields, batch_size=500) == {"count": counts}


def test_a_result_column_with_no_value_and_no_dtype_is_an_error(late, tmp_path):
    source = parquet(tmp_path, id=range(50))
    with pytest.raises(ValueError, match=r'"count" has no declared type.* row 49 .*a dtype'):
        read(source.map(f"{late}::of", [99]), fields=["count"])
