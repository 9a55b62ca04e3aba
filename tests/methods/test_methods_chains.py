"""What maps, filters and slices give, alone and in chains, from every source of columns."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from pybridge import Field, sources
from tests.parquet.parquet_support import VECTOR

from .methods_support import COUNTED, KINDS, ROWS, loader_of, method, numbered, parquet, read

IDS = list(range(ROWS))


@pytest.fixture(params=KINDS)
def source(request, tmp_path):
    return numbered(request.param, tmp_path)


def test_a_map_adds_columns(source):
    assert read(source.map(method("of"))) == {
        "id": IDS,
        "user_id": [10 * n for n in IDS],
        "site": [f"s{n % 3}" for n in IDS],
        "sum": [11 * n for n in IDS],
        "tag": [f"s{n % 3}!" for n in IDS],
    }


@pytest.mark.parametrize("fields", [None, ["id", "user_id"]])
def test_a_result_replaces_a_column(source, fields):
    columns = read(source.map(method("negate")), fields=fields)
    assert columns["id"] == [-n for n in IDS]
    assert columns["user_id"] == [10 * n for n in IDS]


@pytest.mark.parametrize("fields", [None, ["id", "site", "sum"]])
def test_filters_and_maps_of_a_table_apply_in_their_order(source, fields):
    chain = source.filter(method("even")).map(method("of")).map(method("twice"))
    columns = read(chain.filter(method("sumDivides"), [5]), fields=fields)
    assert columns["id"] == IDS[::10]
    assert columns["sum"] == [22 * n for n in IDS[::10]]
    assert columns["site"] == [f"s{n % 3}" for n in IDS[::10]]


def test_an_empty_optional_drops_its_row_and_a_stack_mixes_origins(source):
    fields = {"x": Field(["id", "sum", "user_id"], dtype="float32"), "site": "site"}
    assert read(source.map(method("thirds")), fields=fields) == {
        "x": [[n, n // 3, 10 * n] for n in IDS[::3]],
        "site": ["s0"] * len(IDS[::3]),
    }


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
@pytest.mark.parametrize("dtype", ["int8", "int32", "float32", "int64"])
@pytest.mark.parametrize("options", [{"batch_size": 3000}, {"batch_size": 7}, {"shuffle": True}])
def test_filters_keep_a_stacks_rows_aligned_with_their_ids(kind, dtype, options, tmp_path):
    values = torch.randint(100, (5000, 3), generator=torch.Generator().manual_seed(0))
    columns = {name: pa.array(values[:, i].tolist(), dtype) for i, name in enumerate("abc")}
    columns["id"] = range(5000)
    source = parquet(tmp_path, **columns) if kind == "parquet" else sources.frame(pa.table(columns))
    source = source.filter(method("even")).filter(method("atLeast"), [10])
    found = read(source, fields={"x": Field(["a", "b", "c"]), "id": "id"}, **options)
    assert sorted(found["id"]) == list(range(10, 5000, 2))
    assert found["x"] == values[found["id"]].tolist()


def test_a_stack_of_ids_mixes_origins(source):
    words = ["s0", "s1", "s2", "s0!", "s1!", "s2!"]
    fields = {"x": Field(["tag", "site"], vocab=words)}
    columns = read(source.map(method("of")).filter(method("even")), fields=fields)
    assert columns["x"] == [[3 + n % 3, n % 3] for n in IDS[::2]]


@pytest.mark.parametrize("least", [0, 990, ROWS])
def test_a_filter_that_keeps_all_few_or_none(source, least):
    columns = read(source.filter(method("atLeast"), [least]).map(method("of")))
    assert columns.get("id", []) == IDS[least:]


def test_with_no_batch_size_no_batch_is_empty(tmp_path):
    source = numbered("batches", tmp_path).filter(method("atLeast"), [700]).map(method("of"))
    with loader_of(source, None, fields=["sum"]) as loader:
        batches = [batch["sum"].tolist() for batch in loader]
    assert all(batches)
    assert [value for batch in batches for value in batch] == [11 * n for n in IDS[700:]]


def test_a_bare_result_is_the_column_data(tmp_path):
    source = parquet(tmp_path, id=[3, 4]).map(method("bare"))
    assert read(source, fields={"x": Field("data", shape=(2,))}) == {"x": [[3, 1], [4, 1]]}


@pytest.mark.parametrize("fields", [None, ["id", "user_id", "sum"]])
def test_the_keys_of_a_map_are_columns(tmp_path, fields):
    source = parquet(tmp_path, id=[3, 4], user_id=[5, 6]).map(method("keyed"))
    assert read(source, fields=fields) == {"id": [3, 4], "user_id": [-1, -1], "sum": [4, 5]}
    kept = source.filter(method("sumDivides"), [5])
    assert read(kept, fields=fields) == {"id": [4], "user_id": [-1], "sum": [5]}


@pytest.mark.parametrize("fields", [None, ["id", "keys.a"]])
def test_the_keys_of_a_map_that_is_a_member_are_columns(tmp_path, fields):
    source = parquet(tmp_path, id=[3, 4]).map(method("nested")).filter(method("even"))
    assert read(source, fields=fields) == {"id": [4], "keys.a": [5]}


def test_only_named_columns_are_read(tmp_path):
    pq.write_table(pa.table({"id": [1], "bad": ["text"]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2], "bad": [0.5]}), tmp_path / "b.parquet")
    source = sources.parquet(tmp_path).map(method("negate"))
    with pytest.raises(ValueError, match='"bad"'):
        read(source)
    assert read(source.filter(method("even")), fields=["id"]) == {"id": [-2]}


def test_a_filter_carries_lists_text_and_nulls(tmp_path):
    tokens = [None if n % 5 == 0 else [n] * (n % 4) for n in range(100)]
    tags = [[f"t{n}", "x"][: n % 3] for n in range(100)]
    names = [None if n % 4 == 0 else f"é{n}" for n in range(100)]
    source = parquet(tmp_path, id=range(100), tokens=tokens, tags=tags, name=names)
    fields = {"tokens": Field("tokens", fill=0), "tags": "tags", "name": "name"}
    whole = read(source, fields=fields)
    assert read(source.filter(method("even")), fields=fields) == {
        name: rows[::2] for name, rows in whole.items()
    }


@pytest.mark.parametrize("kind", COUNTED)
@pytest.mark.parametrize(("start", "stop"), [(250, 650), (990, None), (5, 5), (900, 5000)])
def test_a_slice_counts_and_gives_just_its_rows(kind, start, stop, tmp_path):
    source = numbered(kind, tmp_path)
    wanted = IDS[start:stop]
    for sliced in source.slice(start, stop), source.map(method("of")).slice(start, stop):
        assert sliced.count() == len(wanted)
        assert read(sliced).get("id", []) == wanted
    assert read(source.slice(start, stop).slice(3, 7)).get("id", []) == wanted[3:7]
    shuffled = read(source.slice(start, stop).filter(method("even")), shuffle=True, workers=2)
    assert sorted(shuffled.get("id", [])) == wanted[::2]


def test_a_slice_needs_counted_rows(tmp_path):
    filtered = numbered("parquet", tmp_path).filter(method("even"))
    for source in filtered, numbered("batches", tmp_path):
        with pytest.raises(ValueError, match="slice needs counted rows"):
            read(source.slice(0, 5))


def test_nulls_in_rows_that_are_left_out_are_no_fault(tmp_path):
    source = parquet(tmp_path, id=[0, 1, 2], age=[7, None, 9])
    assert read(source.filter(method("even")))["age"] == [7, 9]
    assert read(source.slice(2))["age"] == [9]


def test_results_that_a_later_filter_leaves_out_need_not_fit_the_dtype(tmp_path):
    source = parquet(tmp_path, id=[0, 2]).map(method("ratio")).filter(method("finite"))
    with loader_of(source, fields={"x": Field("ratio", dtype="int8")}) as loader:
        (batch,) = loader
    assert (batch["x"].tolist(), batch["x"].dtype) == ([3], torch.int8)


def test_a_whole_decimal_arrives_exactly_or_not_at_all(tmp_path):
    source = parquet(tmp_path, id=[1, 2**60 + 2])
    fields = {"x": Field("price", dtype="int64")}
    exact = source.map(method("price")).filter(method("even"))
    assert read(exact, fields=fields) == {"x": [2**60 + 2]}
    with pytest.raises(ValueError, match="a BigDecimal that a Map has passed on as a float64"):
        read(source.map(method("keyedPrice")), fields=fields)


@pytest.mark.parametrize("kind", [*COUNTED, "batches"])
def test_a_map_adds_to_the_schema_and_a_filter_loses_the_count(kind, tmp_path):
    source = numbered(kind, tmp_path).map(method("of"))
    kept = source.filter(method("even"))
    columns = {"id": "int64", "user_id": "int64", "site": "text", "sum": "int64", "tag": "text"}
    assert list(source.schema().items()) == list(kept.schema().items()) == list(columns.items())
    assert (source.count(), kept.count()) == (None if kind == "batches" else ROWS, None)


def test_a_decimal_goes_from_method_to_method_exactly(tmp_path):
    source = parquet(tmp_path, id=[2**60 + 1, 2**60 + 2]).map(method("price")).map(method("cents"))
    for fields in None, ["id", "price"]:
        kept = read(source.filter(method("endsIn"), [".78"]), fields=fields)
        assert kept == {"id": [2**60 + 2], "price": [(2**60 + 2) / 100]}


@pytest.mark.parametrize("later", [False, True])
def test_beside_a_map_result_a_field_keeps_its_column_and_options(tmp_path, later):
    whole = pa.array([Decimal(2**60 + 1)], pa.decimal128(30, 2))
    source = parquet(tmp_path, id=[4], a=[5], b=[6], user_id=[None], exact=whole)
    source = source.map(method("keyed"))
    fields = {
        "a": "b",
        "b": Field(["a", "b"]),
        "id": Field("id", vocab=[0, 4]),
        "user_id": Field("user_id", dtype="int8"),
        "exact": Field("exact", dtype="int64"),
    }
    assert read(source.filter(method("even")) if later else source, fields=fields) == {
        "a": [6],
        "b": [[5, 6]],
        "id": [1],
        "user_id": [-1],
        "exact": [2**60 + 1],
    }


def test_an_endless_source_whose_filter_keeps_nothing_has_a_schema():
    endless = sources.java("fixtures.Methods$Batches", [2**60])
    assert list(endless.filter(method("never")).schema()) == ["id", "user_id", "site"]


def test_a_key_that_a_member_lacks_takes_the_fill(tmp_path):
    source = parquet(tmp_path, id=[2, 3, 4, 5]).map(method("sparse"))
    for chain in source, source.map(method("keyed")).filter(method("atLeast"), [0]):
        assert read(chain, fields={"x": Field("keys.k1", fill=0)}) == {"x": [0, 3, 0, 5]}


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "workers": 2}])
def test_a_key_that_a_result_lacks_takes_the_fill(tmp_path, options):
    source = parquet(tmp_path, id=range(100)).map(method("varied"))
    got = read(source, fields={"id": "id", "x": Field(["k1", "k2"], fill=-1)}, **options)
    assert dict(zip(got["id"], got["x"], strict=True)) == {
        n: [n if n % 3 == k else -1 for k in (1, 2)] for n in range(100)
    }


def test_a_key_that_comes_late_needs_only_a_dtype(tmp_path):
    source = parquet(tmp_path, id=range(16_000)).map(method("rare"))
    got = read(source, fields={"x": Field("k", fill=0, dtype="int64")})
    assert got == {"x": [0] * 15_000 + list(range(15_000, 16_000))}


def test_a_key_that_replaces_a_column_may_not_vary(tmp_path):
    source = parquet(tmp_path, id=[0, 1], k1=[7, 7]).map(method("varied"))
    with pytest.raises(ValueError, match=r'columns change in row 1 .* New: "k1"'):
        read(source, fields={"a": Field("k1", fill=0), "b": Field("k2", fill=0)})


@pytest.mark.parametrize(("name", "key", "rows"), [("varied", "kk", 9), ("rare", "k", 16_000)])
def test_a_key_with_no_value_to_show_its_type_is_an_error(tmp_path, name, key, rows):
    source = parquet(tmp_path, id=range(rows)).map(method(name))
    with pytest.raises(ValueError, match=f'a value for "{key}". Check the spelling'):
        read(source, fields={"x": Field(key, fill=0)})


def test_a_column_that_comes_late_is_not_hidden_by_a_missing_key():
    source = sources.java("fixtures.Methods$Widening").map(method("keyed"))
    with pytest.raises(ValueError, match='"w" is not in the source\'s first batch'):
        read(source, fields={"w": Field("w", fill=0, dtype="int64")})


def test_a_column_that_comes_late_is_read_if_no_earlier_row_was_kept():
    source = sources.java("fixtures.Methods$Widening").map("fixtures.Methods$Later::keyed")
    assert read(source, fields={"w": Field("w", fill=0, dtype="int64")}) == {"w": [7]}


def test_a_method_after_a_map_result_reads_a_part_of_a_vector(tmp_path):
    rows = [{"type": 0, "size": 3, "indices": at, "values": [1.0] * len(at)} for at in ([2], [])]
    source = parquet(tmp_path, id=[0, 1], v=pa.array(rows, VECTOR)).map(method("keyed"))
    assert read(source.filter(method("hasIndices")), fields={"i": "v.indices"}) == {"i": [[2]]}
