"""A failure names the method and the row as it is stored."""

import pytest

import pybridge
from pybridge import Field, sources

from .methods_support import loader_of, method, numbered, parquet, read

PLACES = {
    "parquet": r"row 778 of \S+t.parquet",
    "arrow": r"row 778 of \S+t.arrow",
    "compressed": r"row 778 of \S+t.arrow",
    "sql": r"row 28 of the partition \[6]",
    "batches": "row 28 of the source's batch 15",
    "rows": "row 778 of the source",
}


@pytest.mark.parametrize("kind", PLACES)
def test_an_exception_names_its_place_and_keeps_its_trace(kind, tmp_path):
    source = numbered(kind, tmp_path).filter(method("even")).map(method("failAt"), [778])
    with pytest.raises(pybridge.JavaError, match=f"Methods::failAt failed on {PLACES[kind]}") as e:
        read(source, shuffle=True)
    assert "java.io.IOException: no such user" in e.value.java_trace
    assert "fixtures.Methods.failAt(Methods.java:" in e.value.java_trace


@pytest.mark.parametrize("step", ["filter", "optional", "slice"])
def test_a_later_error_names_the_stored_row(step, tmp_path):
    source = parquet(tmp_path, id=range(100), age=[None if n == 66 else n for n in range(100)])
    source = {
        "filter": source.filter(method("even")).filter(method("atLeast"), [50]),
        "optional": source.map(method("thirds")),
        "slice": source.slice(60),
    }[step]
    with pytest.raises(ValueError, match=r'"age" has a null in row 66 of \S+t.parquet'):
        read(source)


def test_a_result_that_does_not_fit_its_field_names_the_stored_row(tmp_path):
    source = numbered("parquet", tmp_path).map(method("thirds"))
    with pytest.raises(ValueError, match=r"128.* in row 384 of \S+t.parquet"):
        read(source, fields={"x": Field("sum", dtype="int8")})


def test_a_null_result_is_an_error_that_names_its_row(tmp_path):
    with pytest.raises(ValueError, match=r"nothing returned null for row 0 .* Optional"):
        read(parquet(tmp_path, id=[1]).map(method("nothing")))


@pytest.mark.parametrize("kind", PLACES)
def test_a_missing_column_lists_those_that_there_are(kind, tmp_path):
    source = numbered(kind, tmp_path)
    lacks = 'twice: The member Sum.sum needs the column "sum".* are: "id", "user_id", "site"'
    with pytest.raises(ValueError, match=lacks):
        read(source.map(method("twice")))
    with pytest.raises(ValueError, match='"nope".* are: "id", .*"site", "sum", "tag"'):
        read(source.map(method("of")), fields=["nope"])


def test_a_mismatch_is_found_with_no_row_and_by_schema(tmp_path):
    source = parquet(tmp_path, id=["a"]).slice(0, 0).map(method("negate"))
    for attempt in read, sources.Source.schema:
        with pytest.raises(ValueError, match="long, which cannot hold the column's text"):
            attempt(source)


def test_a_member_that_matches_two_columns_is_refused_unless_one_is_exact(tmp_path):
    source = parquet(tmp_path, id=[1], site=["s"], user_id=[2], USER_ID=[3]).map(method("of"))
    with pytest.raises(ValueError, match='any of the columns "user_id", "USER_ID"'):
        read(source)
    exact = parquet(tmp_path, id=[1], site=["s"], user_id=[2], userId=[3]).map(method("of"))
    assert read(exact)["sum"] == [4]


def test_a_map_passes_an_empty_batch_and_refuses_uneven_columns():
    with loader_of(sources.java("fixtures.Methods$Uneven").map(method("of")), None) as loader:
        batches = iter(loader)
        assert [next(batches)["sum"].tolist() for _ in range(2)] == [[0, 0], []]
        with pytest.raises(ValueError, match='"user_id" has 2 where "id" has 1'):
            next(batches)
