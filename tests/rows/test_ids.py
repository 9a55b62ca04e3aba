"""``hash`` and ``vocab``, against the manual's formula."""

import copy
import dataclasses
import json
import math
import pickle
from collections import Counter
from contextlib import redirect_stdout

import jpype
import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pybridge
from pybridge import Field, Loader
from pybridge._interop.fields import java_field
from tests import support
from tests.project.test_docs import files_of

from .test_fields import read, refused, rows_of

TEXTS = pytest.mark.parametrize("text", ["TEXT", "CODED"])
MOST = (1 << 63) - 1

_manual = {}
with redirect_stdout(None):
    exec(files_of(support.ROOT / "docs/fields.md")["serving.py"][0], _manual)
hashed = _manual["hashed"]


def values(field, **columns):
    [tensor] = read(field, **columns)
    return tensor.tolist()


@TEXTS
@pytest.mark.parametrize("n", [1, 1000, 1 << 32, MOST])
def test_text_of_every_length_hashes_as_the_manual_says(text, n):
    letters = "The quick brown fox jumps over the lazy dog, " * 3
    words = [start + letters[:size] for size in range(100) for start in ("", "é\0😀")]
    [ids] = read(Field("c", hash=n), c=[text, *words], step=7)
    assert ids.dtype == torch.int64
    assert ids.tolist() == [hashed(word, n) for word in words]


@pytest.mark.parametrize("kind", ["uint8", "int8", "int16", "int32", "int64"])
def test_integers_hash_as_bigint(kind):
    numbers = [np.iinfo(kind).min, 0, 1, 7, np.iinfo(kind).max]
    found = values(Field("c", hash=MOST), c=[kind.upper(), *numbers])
    assert found == [hashed(number, MOST) for number in numbers]


def test_a_stack_has_a_range_for_each_column_of_any_kind():
    field = Field(["a", "b", "c", "b"], hash=np.array([10, 1000, 99, 7]), fill=-1, dtype="int16")
    words, numbers = [None if k % 7 == 0 else f"w{k % 40}" for k in range(900)], range(900)
    [ids] = read(field, a=["TEXT", *words], b=["CODED", *words], c=["INT32", *numbers])
    assert ids.dtype == torch.int16
    assert ids.tolist() == [
        [
            -1 if value is None else hashed(value, n)
            for value, n in zip(row, field.hash, strict=True)
        ]
        for row in zip(words, words, numbers, words, strict=True)
    ]


@TEXTS
def test_a_vocab_gives_indices_or_mapped_ids_and_hashes_the_rest_after_the_highest(text):
    column = [text, "b", "", "ünï", None, "b"]
    assert values(Field("c", vocab=["", "b", "ünï"], fill=9), c=column) == [1, 0, 2, 9, 1]
    mapping = {"b": -100, "ünï": 40, "": -100}
    assert values(Field("c", vocab=mapping, fill=0), c=column) == [-100, -100, 40, 0, -100]
    found = values(Field("c", vocab={"b": 40, "a": 3}, hash=50, fill=0), c=column)
    assert found == [40, 41 + hashed("", 50), 41 + hashed("ünï", 50), 0, 40]


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(
    "arguments",
    [
        {"hash": 1 << 31, "fill": -(1 << 31)},
        {"hash": 1 << 32, "fill": 0},
        {"hash": 9, "fill": 1 << 31},
        {"vocab": {"w0": -(1 << 31), "w1": -1}, "hash": 5, "fill": -1},
        {"vocab": {"w0": -(1 << 31) - 1, "w1": -1}, "hash": 5, "fill": -1},
        {"vocab": {"w0": (1 << 31) - 2}, "hash": 2, "fill": 0},
    ],
    ids=str,
)
def test_a_shuffle_keeps_ids_on_both_sides_of_32_bits(arguments, width):
    words = [None if k % 11 == 5 else f"w{k % 50}" for k in range(300 + width)]
    data = {f"c{k}": ["CODED", *words[k : k + 300]] for k in range(width)}
    fields = {"f": Field(list(data), **arguments), "id": "id"}
    data["id"] = ["INT16", *range(300)]
    with Loader("fixtures.Columns", [data, 64], batch_size=300, shuffle=True, fields=fields) as one:
        [batch] = one
    vocab = arguments.get("vocab", {})
    first = max(vocab.values(), default=-1) + 1
    ids = [
        vocab.get(word, first + hashed(word, arguments["hash"])) if word else arguments["fill"]
        for word in words
    ]
    assert batch["f"].tolist() == [ids[row : row + width] for row in batch["id"].tolist()]


def test_a_vocab_of_integers_gives_their_ids_and_hashes_the_rest():
    column = ["INT64", MOST, -5, 0]
    assert values(Field("c", vocab=[0, MOST, -5]), c=column) == [1, 2, 0]
    assert values(Field("c", vocab={-5: 7}, hash=9), c=column) == [
        8 + hashed(MOST, 9),
        7,
        8 + hashed(0, 9),
    ]


@TEXTS
def test_words_that_nearly_match_are_told_apart(text):
    words = ["x" * size + end for size in range(20) for end in ("a", "b", "é")]
    found = values(Field("c", vocab=words[::2], hash=1), c=[text, *words])
    assert found == [30 if k % 2 else k // 2 for k in range(60)]


def test_labels_may_be_floats_and_a_null_is_then_nan():
    [labels] = read(Field("c", vocab=["no", "yes"], dtype="float32"), c=["TEXT", "yes", None])
    assert labels.dtype == torch.float32
    assert labels[0] == 1
    assert math.isnan(labels[1])


@TEXTS
def test_what_has_no_id_is_named_with_its_row(text):
    words = Field("c", vocab=["a"])
    refused('the value "zz", which its vocab of 1 lacks, in row 2', words, c=[text, "a", "a", "zz"])
    refused('"zz".* in row 1', words, c=[text + "[]", ["a", "a"], ["a", "zz"]])
    refused(r'"z{100}\.\.\.", which', words, c=[text, "z" * 5000])
    refused(r'"z😀{99}\.\.\.", which', words, c=[text, "z" + "😀" * 200])
    refused("a null in row 1. Give the Field a fill", words, c=[text, "a", None])
    refused("a null in place of a list in row 0", words, c=[text + "[]", None])
    stack = Field(["c", "d"], vocab=["a"])
    refused(r'\(column "d"\) has the value "b".* row 0', stack, c=[text, "a"], d=[text, "b"])


@pytest.mark.parametrize(
    ("field", "column", "message"),
    [
        (Field("c", vocab=[1]), ["INT8", 1, 2], "the value 2, which its vocab.* row 1"),
        (Field("c", hash=5), ["FLOAT64", None, 1.0], "a null in row 0"),
        (Field("c", hash=5, fill=0), ["FLOAT64", None, 1.0], "float64 values, where hash.* row 1"),
        (Field("c", vocab=[1]), ["BOOL", 1], "bool values, where vocab needs text or integers"),
        (Field("c", vocab=[1]), ["TEXT", "1"], "text, where its vocab has integers"),
        (Field("c", vocab=["1"], hash=3), ["INT64", 1], "integers, where its vocab has text"),
        (Field("c", hash=5, shape=2, pad=0), ["TEXT", "a"], "one string, and no list"),
        (Field(["c"], hash=5), ["TEXT[]", ["a"]], "Only those can be stacked"),
        (Field(["c"]), ["CODED", "a"], "or text with hash or vocab"),
    ],
)
def test_a_column_that_does_not_fit_its_vocab_or_hash_is_refused(field, column, message):
    refused(message, field, c=column)


def test_a_column_of_nothing_but_nulls_may_have_any_type():
    assert values(Field("c", vocab=["a"], fill=4), c=["FLOAT32", None, None]) == [4, 4]


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.none() | st.lists(st.none() | st.text(max_size=3), max_size=5), min_size=1),
    text=st.sampled_from(["TEXT", "CODED"]),
    cut=st.sampled_from([None, "left", "right"]),
    step=st.integers(1, 9),
)
def test_lists_become_ids_before_they_are_shaped(rows, text, cut, step):
    shaping = {"shape": 3, "pad": -2, "truncate": cut} if cut else {}
    [found] = read(Field("c", hash=99, fill=-1, **shaping), step, c=[text + "[]", *rows])
    ids = [[-1 if word is None else hashed(word, 99) for word in row or []] for row in rows]
    if cut:
        kept = [(row[-3:] if cut == "left" else row[:3]) + [-2] * (3 - len(row)) for row in ids]
        assert found.tolist() == [
            [-1] * 3 if row is None else own for row, own in zip(rows, kept, strict=True)
        ]
    else:
        assert rows_of(found) == ids


def test_nested_lists_of_text_are_padded_as_ids():
    found = values(Field("c", vocab=["a", "b"], pad=9), c=["CODED[][]", [["b"], ["a", "b"]], []])
    assert found == [[[1, 9], [0, 1]], [[9, 9], [9, 9]]]


def test_truncating_on_the_left_keeps_the_end_of_every_level():
    field = Field("c", shape=(2, 2), pad=0, truncate="left")
    assert values(field, c=["INT32[][]", [[1], [2, 3, 4], [5]]]) == [[[3, 4], [5, 0]]]
    assert values(field, c=["INT32[]", [1, 2, 3, 4, 5]]) == [[[2, 3], [4, 5]]]


def test_a_word_that_is_cut_off_needs_no_id():
    field = Field("c", vocab=["a"], shape=1, truncate="left")
    assert values(field, c=["TEXT[]", ["other", "a"]]) == [[0]]


def test_hash_vocab_and_truncate_apply_to_a_sources_own_batch(tmp_path):
    body = """batch.putStrings("word", Arrays.asList("a", null));
        batch.putStringLists("words", List.of(List.of("b", "a"), List.of()));
        batch.empty("n", DType.INT32, 2, 2).put(0, new int[] {1, 2, 3, 4});"""
    fields = {
        "word": Field("word", hash=100, fill=100),
        "words": Field("words", vocab=["a", "b"]),
        "n": Field("n", hash=100),
        "end": Field("n", shape=1, truncate="left"),
    }
    with Loader(support.write_source(tmp_path, "Own", body), fields=fields) as loader:
        [batch] = loader
    assert batch["word"].tolist() == [hashed("a", 100), 100]
    assert rows_of(batch["words"]) == [[1, 0], []]
    assert batch["n"].flatten().tolist() == [hashed(n, 100) for n in (1, 2, 3, 4)]
    assert batch["end"].tolist() == [[2], [4]]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"hash": 0}, ValueError, "hash must be at least 1"),
        ({"hash": 1 << 63}, ValueError, "hash must be at most"),
        ({"hash": 1e6}, TypeError, "hash must be a whole number"),
        ({"hash": True}, TypeError, "hash must be a whole number"),
        ({"hash": "10"}, TypeError, "hash must be a whole number"),
        ({"hash": [3]}, ValueError, "A list as hash is for a stack"),
        ({"columns": ["a", "b"], "hash": [3]}, ValueError, "1 numbers, and the Field has 2"),
        ({"columns": ["a", "b"], "hash": [3, 0]}, ValueError, "at least 1"),
        ({"hash": 129, "dtype": "int8"}, ValueError, "from 0 to 128, and int8 holds"),
        ({"hash": 1 << 25, "dtype": "float32"}, ValueError, "float32 holds only .* 16777216"),
        ({"vocab": {"a": -1}, "dtype": "uint8"}, ValueError, "from -1 to -1, and uint8"),
        ({"vocab": {"a": MOST}, "hash": 1}, ValueError, "int64 holds"),
        ({"hash": 5, "fill": "none"}, TypeError, "fill is the id of a null"),
        ({"hash": 5, "fill": 0.5}, ValueError, "fill is an id"),
        ({"hash": 5, "fill": math.nan}, ValueError, "fill is an id"),
        ({"hash": 5, "dtype": "uint8", "pad": -1}, ValueError, "pad is an id"),
        ({"vocab": []}, ValueError, "vocab is empty"),
        ({"vocab": ["a", "b", "a"]}, ValueError, "'a' more than once"),
        ({"vocab": np.array([1, 1])}, ValueError, "1 more than once"),
        ({"vocab": {"a", "b"}}, TypeError, r"sorted\(words\)"),
        ({"vocab": Counter("aab")}, TypeError, "counts would become the ids"),
        ({"vocab": "words.txt"}, TypeError, "not a str"),
        ({"vocab": iter(["a"])}, TypeError, "a sequence or a mapping"),
        ({"vocab": ["a", 1]}, TypeError, "the word 1. Its words must be all"),
        ({"vocab": [1, "a"]}, TypeError, "the word 'a'. Its words must be all"),
        ({"vocab": [1.0]}, TypeError, "the word 1.0"),
        ({"vocab": [True]}, TypeError, "the word True"),
        ({"vocab": ["a", None]}, TypeError, "the id for a null as fill"),
        ({"vocab": [1 << 63]}, ValueError, "int64 does not hold"),
        ({"vocab": {"a": 1.5}}, TypeError, "the id 1.5"),
        ({"vocab": {"a": -(1 << 63)}}, ValueError, "Use ids above"),
        ({"shape": 2, "truncate": "start"}, ValueError, "'left' or 'right', not 'start'"),
        ({"truncate": "left"}, ValueError, "Pass a shape"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, error, message):
    with pytest.raises(error, match=message) as caught:
        Field(**{"columns": "c", **arguments})
    assert isinstance(caught.value, pybridge.BridgeError)


def test_the_same_words_and_ids_make_one_vocab_in_python_and_in_java():
    field = Field("c", vocab=["b", "a"])
    same = [("b", "a"), {"a": 1, "b": np.int32(0)}, np.array(["b", "a"]), pa.array(["b", "a"])]
    others = [Field("c", vocab=words) for words in same]
    others += [pickle.loads(pickle.dumps(field)), copy.deepcopy(field), dataclasses.replace(field)]
    assert all(other.vocab is field.vocab for other in others)
    assert {*others} == {field} != {Field("c", vocab=["a", "b"])}
    assert dict(field.vocab) == {"b": 0, "a": 1}
    assert Field("c", vocab={"a": 0, "b": 0}) == Field("c", vocab={"b": 0, "a": 0})
    held = jpype.JClass("java.util.IdentityHashMap")()
    for other in others:
        held.put(java_field("f", other).ids().vocab(), None)
    assert held.size() == 1


def test_a_series_is_a_sequence_unless_it_may_be_a_mapping():
    pandas = pytest.importorskip("pandas")
    assert dict(Field("c", vocab=pandas.Series([7, 3])).vocab) == {7: 0, 3: 1}
    assert dict(Field("c", vocab=pandas.Series(["b", "a"]).sort_values()).vocab) == {"a": 0, "b": 1}
    assert dict(Field("c", vocab=pandas.Index([7, 3])).vocab) == {7: 0, 3: 1}
    with pytest.raises(TypeError, match=r"to_dict\(\)"):
        Field("c", vocab=pandas.Series({7: 1, 3: 0}))


def test_a_field_copies_its_words_and_pickles_as_plain_data():
    words = ["a"]
    field = Field("c", vocab=words)
    words.append("b")
    assert len(field.vocab) == 1
    assert b"_data" not in pickle.dumps(field)


def test_a_field_with_truncate_right_prints_as_truncate_true():
    assert repr(Field("c", shape=2, truncate="right")) == "Field('c', shape=(2,), truncate=True)"


def test_a_state_has_a_digest_of_the_words_and_resumes_only_with_them():
    words = [f"word{k}" for k in range(5000)]

    def loader(**arguments):
        fields = {"f": Field("c", **arguments)}
        data = {"c": ["CODED", *words[:40]]}
        return Loader("fixtures.Columns", [data, 9], batch_size=8, shuffle=True, fields=fields)

    with loader(vocab=words) as first:
        batches = iter(first)
        next(batches)
        state = first.state_dict()
        rest = [batch["f"].tolist() for batch in batches]
    assert "word1" not in json.dumps(state)
    with loader(vocab=tuple(words)) as same:
        same.load_state_dict(state)
        assert [batch["f"].tolist() for batch in same] == rest
    for changed in {"vocab": [*words[:-1], "other"]}, {"vocab": words, "hash": 1}:
        with loader(**changed) as other, pytest.raises(ValueError, match="fields"):
            other.load_state_dict(state)
