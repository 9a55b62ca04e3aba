"""Lists of text, lists of records, and maps: by key, with keys that are absent, and as entries."""

import pytest

from pybridge import Field, JavaError, sources

from .reading import read

SOURCE = """
import java.util.*;
import java.util.stream.*;

class Nested {
  enum Size { S, L }
  record Maker(String name) {}
  record Item(long id, Float price, Maker maker, int[] parts) {}
  record Cart(List<Item> items, String[] tags, Set<Size> sizes, Map<String, Integer> counts) {}
  record Groups(Map<Long, List<Maker>> byId) {}
  record Node(int id, List<Node> below, Node left, Node right) {}

  static List<Cart> carts() {
    Item one = new Item(1, 0.5f, new Maker("a"), new int[] {7});
    Item two = new Item(2, null, null, new int[] {8, 9});
    return List.of(
        new Cart(List.of(), new String[0], Set.of(), Map.of()),
        new Cart(List.of(one, two), new String[] {"x", null}, EnumSet.allOf(Size.class),
            Map.of("c", 3, "a", 1, "value", 9, "b", 2)),
        new Cart(List.of(two), new String[] {"é"}, Set.of(Size.L), Map.of("b", 5)));
  }

  static List<Groups> groups() {
    return List.of(new Groups(Map.of(10L, List.of(new Maker("b")), 9L, List.of(new Maker("a")))));
  }

  static List<Node> nodes() {
    return List.of(new Node(1, List.of(new Node(2, null, null, null)), null, null));
  }

  record Linked(int id, Object up, List<Object> down) {}

  static List<Linked> linked() {
    Linked root = new Linked(0, null, new ArrayList<>());
    IntStream.range(0, 64).forEach(n -> root.down.add(new Linked(n, root, List.of())));
    return List.of(root);
  }

  static List<Object> given(List<Object> examples) { return examples; }

  static Stream<Map<String, Object>> late(int count, Object last) {
    return IntStream.range(0, count).mapToObj(n -> n + 1 < count ? Map.of() : Map.of("k", last));
  }
}
"""


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    path = tmp_path_factory.mktemp("nested") / "Nested.java"
    path.write_text(SOURCE)
    return path


def rows(*args, **options):
    return {name: values for name, (_, values) in read(*args, **options).items()}


@pytest.mark.parametrize("batch_size", [1, 7])
def test_lists_of_text_and_of_records_become_list_columns(nested, batch_size):
    fields = {name: name for name in ("tags", "sizes", "items.id", "items.maker.name")}
    fields["price"] = Field("items.price", fill=-1)
    fields["parts"] = Field("items.parts", shape=(2, 2), pad=0)
    assert rows(f"{nested}::carts", fields=fields, batch_size=batch_size) == {
        "tags": [[], ["x", None], ["é"]],
        "sizes": [[], ["S", "L"], ["L"]],
        "items.id": [[], [1, 2], [2]],
        "items.maker.name": [[], ["a", None], [None]],
        "price": [[], [0.5, -1], [-1]],
        "parts": [[[0, 0], [0, 0]], [[7, 0], [8, 9]], [[8, 9], [0, 0]]],
    }


def test_lists_of_text_become_ids(nested):
    fields = {"t": Field("tags", vocab=["é", "x"], fill=2, shape=1, pad=3, truncate="left")}
    assert rows(f"{nested}::carts", fields=fields) == {"t": [[3], [2], [0]]}


def test_records_in_a_list_may_show_themselves_late(nested):
    examples = [{"a": []}, {"a": [None]}, {"a": [None, {"x": "p", "y": {"z": "q"}}]}, {"a": []}]
    assert rows(f"{nested}::given", examples) == {
        "a.x": [[], [None], [None, "p"], []],
        "a.y.z": [[], [None], [None, "q"], []],
    }


def test_a_map_gives_its_entries_sorted_by_key(nested):
    assert rows(f"{nested}::carts", fields=["counts.key", "counts.value"]) == {
        "counts.key": [[], ["a", "b", "c", "value"], ["b"]],
        "counts.value": [[], [1, 2, 3, 9], [5]],
    }
    fields = {"k": "byId.key", "v": Field("byId.value.name", vocab=["a", "b"], shape=(2, 1))}
    assert rows(f"{nested}::groups", fields=fields) == {"k": [[9, 10]], "v": [[[0], [1]]]}


def test_one_map_gives_both_all_its_values_and_a_named_key(nested):
    fields = {"all": "counts.value", "b": Field("counts.b", fill=-1)}
    assert rows(f"{nested}::carts", fields=fields) == {
        "all": [[], [1, 2, 3, 9], [5]],
        "b": [-1, 2, 5],
    }


def test_keys_named_key_and_value_are_still_keys(nested):
    examples = [{"m": {"key": "a", "value": 1}}, {"m": {"key": "b", "value": 2}}]
    expected = {"m.key": ["a", "b"], "m.value": [1, 2]}
    assert rows(f"{nested}::given", examples) == expected
    assert rows(f"{nested}::given", examples, fields=list(expected)) == expected
    sparse = [{"m": {"unit": 5}}, *examples]
    assert rows(f"{nested}::given", sparse, fields={"v": Field("m.value", fill=0)}) == {
        "v": [0, 1, 2]
    }


@pytest.mark.parametrize("order", [list, reversed])
def test_a_key_that_a_map_lacks_takes_the_fill(nested, order):
    examples = [
        {},
        {"a": 1, "u": {}},
        {"u": {"age": 30}, "t": "x"},
        {"d.e": 2.5, "l": [{"n": 1}, {}]},
    ]
    fields = {
        "a": Field("a", fill=-1),
        "age": Field("u.age", fill=0),
        "t": Field("t", fill="?"),
        "de": Field("d.e", fill=0),
        "n": Field("l.n", fill=9),
        "x": Field(["a", "d.e"], dtype="float32", fill=7),
    }
    expected = {
        "a": [-1, 1, -1, -1],
        "age": [0, 0, 30, 0],
        "t": ["?", "?", "x", "?"],
        "de": [0, 0, 0, 2.5],
        "n": [[], [], [], [1, 9]],
        "x": [[7, 7], [1, 7], [7, 7], [7, 2.5]],
    }
    found = rows(f"{nested}::given", list(order(examples)), fields=fields, batch_size=2)
    assert found == {name: list(order(values)) for name, values in expected.items()}


@pytest.mark.parametrize(
    ("last", "options"),
    [(1, {"dtype": "int64"}), (5, {"vocab": [4, 5]}), ("b", {"vocab": ["a", "b"]})],
)
def test_a_key_may_first_come_after_many_batches(nested, last, options):
    fields = {"k": Field("k", fill=0, **options)}
    found = rows(f"{nested}::late", 11_000, last, fields=fields, batch_size=3000)
    assert found == {"k": [0] * 10_999 + [1]}


@pytest.mark.parametrize(
    ("examples", "fields", "message"),
    [
        ([{"a": 1}, {}], ["a"], '"a", and there is none in example 1.*With a fill'),
        ([{"a": 1}], {"x": Field("b", fill=0)}, '"b", and there is none.*are: "a".*dtype'),
        ([{"u": {"a": 1, "b": 2}}, {}], {"a": Field("u.a", fill=0), "b": "u.b"}, '"u.b".*ple 1'),
        ([{"m": {"a": 1}}, {"m": {"b": 1}}], None, 'New: "m.b".*"m.key" and "m.value"'),
        ([{"m": {"a": 1}}], ["m"], '"m.key" and "m.value"'),
        ([{"l": [{"a": 1}]}, {"l": {"a": 1}}], None, '"l.a" has .*long.*a list.* example 1'),
        ([{"l": {"a": 1}}, {"l": [{"a": 1}]}], ["l.a"], '"l.a" has .*list.* example 1'),
        ([{"l": [{"a": 1}, 2]}], None, '"l" has .*long.*a record.* example 0'),
        ([{"a": 0.5}], {"h": Field("a", hash=9)}, "float64 values.* example 0"),
        ([{"a": "x"}, {"a": 1}], {"h": Field("a", hash=9)}, "long.*text.* example 1"),
    ],
)
def test_what_does_not_fit_is_an_error(nested, examples, fields, message):
    with pytest.raises(JavaError, match=message):
        read(f"{nested}::given", examples, fields=fields)


def test_records_that_hold_their_own_kind_are_read_by_name(nested):
    assert rows(f"{nested}::nodes", fields=["below.id"]) == {"below.id": [[2]]}
    with pytest.raises(JavaError, match="no tensor"):
        read(f"{nested}::nodes")


def test_the_schema_has_declared_types_and_those_of_values(nested):
    schema = sources.java(f"{nested}::carts").schema()
    assert {name: schema[name] for name in ("items.price", "items.parts", "counts.key")} == {
        "items.price": "list<float32>",
        "items.parts": "list<list<int32>>",
        "counts.key": schema["tags"],
    }
    examples = [{"a": None, "u": None}, {"a": 1, "u": {"b": [0.5]}}]
    schema = sources.java(f"{nested}::given", [examples]).schema()
    assert schema == {"a": "int64", "u.b": "list<float64>"}
    assert sources.java(f"{nested}::nodes").schema()["id"] == "int32"


def test_the_schema_of_cyclic_objects_marks_the_endless_member(nested):
    schema = sources.java(f"{nested}::linked").schema()
    assert schema["down.id"] == "list<int32>"
    assert "without end" in schema["down.up"]
