"""Jackson's trees, whose numbers have whatever type the parser picked for each."""

import pytest

from tests import support

from .reading import check_in_child

LINES = """
import com.fasterxml.jackson.databind.*;
import java.util.*;

class Lines {
  record Held(long id, JsonNode more) {}

  static Iterator<JsonNode> read(String text) throws Exception {
    return new ObjectMapper().readerFor(JsonNode.class).readValues(text);
  }

  static Iterator<JsonNode> decimals(String text) throws Exception {
    return new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
        .readerFor(JsonNode.class).readValues(text);
  }

  static List<Held> held(String text) throws Exception {
    return List.of(new Held(1, new ObjectMapper().readTree(text)));
  }
}
"""
EVENTS = """
{"z": 1, "ok": true, "s": "é", "x": 0.5, "u": {"t": ["a"]}, "l": [], "n": null}
{"z": 4000000000, "ok": false, "s": null, "x": 3, "u": {"t": []}, "l": [{"p": 1}], "n": 1.5}
"""


def call(text, options="", method="read"):
    return f"read('Lines.java::{method}', {text!r}, {options})"


def column(*values, **options):
    """Many rows come between the first value and the others."""
    return call("".join(f'{{"x": {v}}}' for v in [values[0]] * 40 + list(values[1:])), **options)


def as_dtype(name):
    return f"fields={{'x': Field('x', dtype='{name}')}}"


@pytest.mark.slow
def test_trees_are_examples_and_no_late_value_is_changed(tmp_path):
    (tmp_path / "Lines.java").write_text(LINES)
    odd = 2**53 + 1
    cases = {
        call(EVENTS): {
            "z": ("int64", [1, 4_000_000_000]),
            "ok": ("bool", [True, False]),
            "s": ("text", ["é", None]),
            "x": ("float64", [0.5, 3]),
            "u.t": ("text", [["a"], []]),
            "l.p": ("int64", [[], [1]]),
            "n": ("float64", ["nan", 1.5]),
        },
        column(1, odd): {"x": ("int64", [1] * 40 + [odd])},
        column(1, 2.5): "type double, where its type is JSON integer, in example 40",
        column(1, 2.5, options=as_dtype("float32")): {"x": ("float32", [1] * 40 + [2.5])},
        column(1, 2.5, options=as_dtype("int64")): "the value 2.5",
        column(1, 2**63): f"the value {2**63}, which does not fit int64, in example 40",
        column(0.5, 2**70): {"x": ("float64", [0.5] * 40 + [2.0**70])},
        column(0.5, odd): f"the integer {odd} among floats, and a float64 would round it",
        column(0.5, odd, method="decimals"): f"the integer {odd} among floats",
        column(f"{odd}.0", method="decimals", options=as_dtype("int64")): {
            "x": ("int64", [odd] * 40)
        },
        column([1], [1, 2.5]): "type double, where its type is JSON integer, in example 40",
        column(1, '"2"'): "TextNode, where its type is JSON integer, in example 40",
        column('"1"', 2): "where its type is text, in example 40",
        column(1, "true"): "type boolean",
        call('{"a": 1} {"b": 2}'): 'example 1. Missing: "a". New: "b"',
        call('{"a": 1} {"b": 2}', "fields={n: Field(n, fill=0) for n in 'ab'}"): {
            "a": ("int64", [1, 0]),
            "b": ("int64", [0, 2]),
        },
        call('{"m": {"b": 1, "a": 2}}', "fields=['m.key', 'm.value']"): {
            "m.key": ("text", [["b", "a"]]),
            "m.value": ("int64", [[1, 2]]),
        },
        call('{"a": [1]}', method="held"): {"id": ("int64", [1]), "more.a": ("int64", [[1]])},
    }
    check_in_child(tmp_path, [support.deps("jackson")], cases)
