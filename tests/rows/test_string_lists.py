"""Text that stays text: from a dictionary, and in lists."""

import io
import math
import pickle

import jpype
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pybridge import Field, Loader
from tests import support

from .test_fields import read, refused

WORDS = st.none() | st.text(max_size=4) | st.sampled_from(["ÿþ", "\0"])
BODY = """batch.putStringLists("tags", Arrays.asList(
    List.of("\\udc00", "ü😀"), null, List.of(), Arrays.asList("", null), List.of("dropped")));
    batch.empty("id", DType.INT64, 5).put(0, new long[] {0, 1, 2, 3, 4});
    batch.truncate(4);"""
TAGS = [["\udc00", "ü😀"], None, [], ["", None]]


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(WORDS, st.none() | st.lists(WORDS, max_size=4)), min_size=1),
    text=st.sampled_from(["TEXT", "CODED"]),
    step=st.integers(1, 9),
    batch_size=st.integers(1, 9),
    shuffle=st.booleans(),
)
def test_rows_arrive_whole_however_they_are_cut_and_shuffled(rows, text, step, batch_size, shuffle):
    data = {
        "id": ["INT64", *range(len(rows))],
        "one": [text, *(one for one, _ in rows)],
        "many": [text + "[]", *(many for _, many in rows)],
    }
    found = {}
    with Loader("fixtures.Columns", [data, step], batch_size=batch_size, shuffle=shuffle) as loader:
        for batch in loader:
            pairs = zip(batch["one"], batch["many"], strict=True)
            found.update(zip(batch["id"].tolist(), pairs, strict=True))
    assert found == dict(enumerate(rows))


@pytest.mark.parametrize("text", ["TEXT", "CODED"])
def test_fill_replaces_a_null_string_and_empties_a_null_list(text):
    column = [text + "[]", ["a", None], None]
    assert read(Field("c", fill="?"), c=column) == [[["a", "?"], []]]
    assert read(Field("c", fill=math.nan), c=column) == [[["a", None], []]]
    assert read(Field("c", fill="?"), c=[text, None, "a"]) == [["?", "a"]]
    refused("a string as fill", Field("c", fill=0), c=column)
    refused("or give it hash or vocab", Field("c", shape=2, pad=0), c=column)


@pytest.mark.parametrize("options", [{}, {"batch_size": 3}, {"check": True}, {"device": "meta"}])
def test_a_source_puts_lists_in_its_batch(tmp_path, options):
    with Loader(support.write_source(tmp_path, "Tags", BODY), **options) as loader:
        assert [row for batch in loader for row in batch["tags"]] == TAGS


def test_a_batch_with_lists_is_moved_pickled_and_saved(tmp_path):
    with Loader(support.write_source(tmp_path, "Tags", BODY)) as loader:
        [batch] = loader
    assert repr(batch) == "Batch(tags: list[str][4], id: int64[4])"
    torch.save(batch, file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    for other in batch.to("meta"), batch.numpy(), pickle.loads(pickle.dumps(batch)), loaded:
        assert other["tags"] == TAGS


def test_a_resume_gives_the_same_lists():
    data = {"c": ["CODED[]", *([f"w{k}"] * (k % 4) for k in range(50))]}

    def loader():
        return Loader("fixtures.Columns", [data, 7], batch_size=4, shuffle=True, shuffle_buffer=12)

    with loader() as first, loader() as second:
        batches = iter(first)
        for _ in range(5):
            next(batches)
        second.load_state_dict(first.state_dict())
        assert [batch["c"] for batch in second] == [batch["c"] for batch in batches]


def test_java_reads_a_copy_that_it_cannot_change():
    lists = jpype.JClass("java.util.ArrayList")
    row = lists(["a", "b"])
    with jpype.JClass("org.pybridge.Batch")() as batch:
        batch.putStringLists("tags", lists([row, None]))
        row.clear()
        first, second = batch.getStringLists("tags")
        assert ([*map(str, first)], second) == (["a", "b"], None)
        with pytest.raises(jpype.JClass("java.lang.UnsupportedOperationException")):
            first.clear()
        with pytest.raises(jpype.JException, match=r"2 lists of strings. Use getStringLists\(\)"):
            batch.getStrings("tags")
        batch.putStrings("unknown", lists([None, None]))
        assert list(batch.getStringLists("unknown")) == [None, None]
