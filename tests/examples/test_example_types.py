"""Types and units that differ, numbers beyond their dtype, and text of every kind."""

import pytest

from pybridge import Field, JavaError

from .reading import read

SOURCE = """
import java.time.*;
import java.util.*;
import java.util.stream.*;
import org.pybridge.Shard;

class Typed {
  record Real(double one, double[] many) {}

  static final Map<String, Object> VALUES = Map.of(
      "long", 5L, "int", 5, "instant", Instant.EPOCH, "duration", Duration.ZERO,
      "local", LocalDateTime.of(1970, 1, 1, 0, 0), "none", Optional.empty(),
      "zoned", Instant.EPOCH.atZone(ZoneId.of("Asia/Tokyo")));

  static List<Map<String, Object>> apart(Shard shard, String one, String other) {
    return shard.select(Stream.of(one, other).map(key -> Map.of("t", VALUES.get(key))).toList());
  }

  static Stream<Real> reals(double one, double many) {
    return IntStream.range(0, 40)
        .mapToObj(n -> new Real(n == 30 ? one : 0, new double[] {0, n == 30 ? many : 0}));
  }

  static Stream<Optional<String>> texts(List<List<Long>> points) {
    return points.stream().map(row -> Optional.ofNullable(row).map(own -> new String(
        own.stream().mapToInt(Long::intValue).toArray(), 0, own.size())));
  }

  record Text(Optional<String> text) {}

  static Stream<Text> records(List<List<Long>> points) {
    return texts(points).map(Text::new);
  }
}
"""


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "Typed.java"
    path.write_text(SOURCE)
    return path


WHOLE = {"t": Field("t", dtype="int64", fill=-1)}


@pytest.mark.parametrize("other", ["long", "local", "duration"])
@pytest.mark.parametrize("fields", [None, WHOLE])
def test_units_that_differ_between_workers_are_an_error(typed, other, fields):
    with pytest.raises(JavaError, match=r'The column "t" is .*timestamp\[us\] with a zone'):
        read(f"{typed}::apart", "instant", other, workers=2, fields=fields)


@pytest.mark.parametrize(
    ("one", "other", "rows"),
    [("instant", "zoned", [0, 0]), ("int", "long", [5, 5]), ("none", "instant", [-1, 0])],
)
def test_workers_may_differ_where_their_numbers_mean_the_same(typed, one, other, rows):
    assert read(f"{typed}::apart", one, other, workers=2, fields=WHOLE) == {"t": ("int64", rows)}


@pytest.mark.parametrize(("name", "args"), [("one", (1e39, 0.0)), ("many", (0.0, 1e39))])
def test_a_double_beyond_float32_is_no_infinity(typed, name, args):
    fields = {key: Field(key, dtype="float32") for key in ("one", "many")}
    with pytest.raises(JavaError, match=f'"{name}" has the value 1.0E39.*float32.* example 30'):
        read(f"{typed}::reals", *args, fields=fields)
    found = read(f"{typed}::reals", float("inf"), 2.0**127, fields=fields)
    assert (found["one"][1][30], found["many"][1][30]) == (float("inf"), [0, 2.0**127])


TEXTS = ["", "a", "\0\x7f\x80é\u07ff\u0800", "\uffff😀\U0010ffff", "x\ud800", "\udc00\ufffd", None]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("fill", [None, "é"])
def test_all_of_unicode_arrives_unchanged(typed, shuffle, fill):
    points = [None if text is None else list(map(ord, text)) for text in TEXTS * 9]
    fields = {"text": Field("text", fill=fill)}
    found = read(f"{typed}::records", points, fields=fields, shuffle=shuffle, batch_size=10)
    expected = [fill if text is None else text for text in TEXTS * 9]
    order = (lambda rows: sorted(rows, key=repr)) if shuffle else list
    assert order(found["text"][1]) == order(expected)
