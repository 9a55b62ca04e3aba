"""``Source.pack``."""

import pickle
import random
from collections import Counter

import jpype
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from pybridge import BridgeError, Field, Loader, sources
from pybridge._distributed.differences import SETTINGS

from .ranks import KEPT, ROWS, ranges, read, read_all

TOKENS = "fixtures.Splits::tokens"
KINDS = ["Parquet", "Parquet, filter", "compressed Arrow", "mapped Arrow, filter", "RowSource"]
KINDS += ["splits, filter", "splits on threads", "SplitSource", "SQL"]


def tokens_of(document):
    length = 300 if document % 50 == 7 else document * 7 % 23
    return range(1000 * document, 1000 * document + length)


def rows_of(*batch_lists):
    pairs = (zip(one["tokens"], one["position"], strict=True) for own in batch_lists for one in own)
    return Counter((tuple(tokens), tuple(places)) for rows in pairs for tokens, places in rows)


def packed(kinds, kind):
    source = kinds[kind]
    if kind == "SplitSource":
        source = sources.java(source.target, source.args)
    return source.map(TOKENS).pack("tokens", 64, pad=-5)


def table(folder, lists, kind=None):
    pq.write_table(pa.table({"tokens": pa.array(lists, kind)}), folder / "lists.parquet")
    return sources.parquet(folder / "lists.parquet")


def test_lists_are_joined_and_cut_and_the_last_row_is_padded(tmp_path):
    source = table(tmp_path, [[1, 2, 3], [], None, [4, 5, 6, 7, 8], [9]], pa.list_(pa.int16()))
    with Loader(pickle.loads(pickle.dumps(source.pack("tokens", 4))), batch_size=8) as loader:
        [batch] = loader
    assert batch["tokens"].tolist() == [[1, 2, 3, 4], [5, 6, 7, 8], [9, 0, 0, 0]]
    assert batch["position"].tolist() == [[0, 1, 2, 0], [1, 2, 3, 4], [0, -1, -1, -1]]
    assert (batch["tokens"].dtype, batch["position"].dtype) == (torch.int16, torch.int64)


def test_a_packed_source_has_a_schema_and_fields_but_no_count(tmp_path):
    source = table(tmp_path, [[1.5, 2, 3]]).pack("tokens", 2, pad=0.25)
    assert source.count() is None
    assert source.schema() == {"tokens": "list<float64, 2>", "position": "list<int64, 2>"}
    fields = {"a": Field("tokens", dtype="float32"), "b": "tokens"}
    expected = [[1.5, 2], [3, 0.25]]
    assert read(source, batch_size=2, fields=fields)[0] == [{"a": expected, "b": expected}]


def test_packed_rows_can_be_filtered():
    source = sources.java("fixtures.Splits::stream", splits=ranges(20, 20)).map(TOKENS)
    every = rows_of(read(source.pack("tokens", 16), batch_size=4)[0])
    whole = source.pack("tokens", 16).filter("fixtures.Splits::isWhole")
    expected = {row for row in every if row[1][-1] >= 0}
    assert set(rows_of(read(whole, batch_size=4)[0])) == expected < set(every)


def test_ranks_compare_a_streams_first_examples_also_where_a_method_follows_its_pack():
    def first_examples(rows, rank):
        packed = sources.java("fixtures.Splits::stream", [rows]).map(TOKENS).pack("tokens", 16)
        source = packed.filter("fixtures.Splits::isWhole")
        with Loader(source, batch_size=2, rank=rank, world_size=2, even=False) as loader:
            next(iter(loader))
            return loader._terms(loader._engine, loader._position.current, SETTINGS)["shared"]

    assert first_examples("0-60", 0) == first_examples("0-60", 1) != first_examples("1-61", 1)


def test_a_plain_stream_is_packed_for_each_rank_and_resumes():
    source = sources.java("fixtures.Splits::stream", ["0-60"]).map(TOKENS).pack("tokens", 16)
    before, states = read_all(source, 2, steps=3, batch_size=2, shuffle=True)
    after, _ = read_all(source, 2, states, batch_size=2, shuffle=True)
    rows = rows_of(*before, *after).elements()
    found = [token for row in rows for token, place in zip(*row, strict=True) if place >= 0]
    assert sorted(found) == [token for one in range(60) for token in tokens_of(one)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_pack_loses_no_token_and_its_rows_survive_any_resume(kinds, kind):
    draw, source = random.Random(kind), packed(kinds, kind)
    whole = rows_of(read(source, batch_size=50)[0])
    items = [pair for row in whole.elements() for pair in zip(*row, strict=True)]
    documents = KEPT if "filter" in kind else range(ROWS)
    expected = [(token, token % 1000) for one in documents for token in tokens_of(one)]
    assert [pair for pair in items if pair != (-5, -1)] == expected
    order = draw.choice([{}, {"shuffle": True, "shuffle_buffer": 12, "interleave": 3}])
    seen, states = [], None
    for steps in 2, 3, 1, None:
        shape = {"workers": draw.randint(1, 2), "batch_size": draw.randint(1, 5), "even": False}
        batches, states = read_all(source, draw.randint(1, 3), states, steps, **order, **shape)
        seen += batches
    assert rows_of(*seen) == whole


@pytest.mark.parametrize("order", [{}, {"shuffle": True, "shuffle_buffer": 10, "interleave": 2}])
def test_a_resume_at_each_batch_holds_its_place_within_a_document(order):
    source = sources.java("fixtures.Splits::stream", splits=ranges(9, 12, 3)).map(TOKENS)
    source, state = source.pack("tokens", 8), None
    whole, _ = read(source, batch_size=3, **order)
    for expected in whole:
        [found], state = read(source, state, 1, batch_size=3, **order)
        assert found == expected
    assert read(source, state, batch_size=3, **order)[0] == []


def test_a_late_resume_tokenises_about_a_window():
    java = jpype.JClass("fixtures.Splits")
    source = sources.java("fixtures.Splits::stream", splits=ranges(*[2000] * 5)).map(TOKENS)
    source = source.pack("tokens", 64)
    settings = {"batch_size": 10, "shuffle": True, "shuffle_buffer": 50, "prefetch": 0}
    _, state = read(source, steps=235, **settings)
    java.reset()
    read(source, state, 1, **settings)
    assert 0 < java.MAPPED.get() < 400  # A window has about 190 documents, of 10,000.


@pytest.mark.parametrize(
    ("lists", "arguments", "problem"),
    [
        ([[1]], {"column": "words"}, '"words"'),
        ([[1]], {"column": "position"}, "adds the column 'position'"),
        ([[1]], {"length": 0}, "length must be"),
        ([[1]], {"pad": "x"}, "pad must be"),
        ([[1]], {"pad": 0.5}, "int64, which cannot hold pad=0.5"),
        ([1], {}, "not a list of numbers in row 0"),
        (["text"], {}, "not a list of numbers in row 0"),
        ([["text"]], {}, "not a list of numbers in row 0"),
        ([[[1]]], {}, "not a list of numbers in row 0"),
        ([[1], [2, None]], {}, "a null item.* row 1"),
    ],
)
def test_what_cannot_be_packed_is_refused(tmp_path, lists, arguments, problem):
    arguments = {"column": "tokens", "length": 4} | arguments
    with pytest.raises(BridgeError, match=problem):
        read(table(tmp_path, lists).pack(**arguments), batch_size=2)
