"""The rows, columns and partition values that the log gives."""

import math
from datetime import date, datetime, timezone
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pytest
from deltalake import DeltaTable, Schema

from pybridge import Field, sources
from tests.delta.tables import check, edit, read, replace_file, values, write, write_days
from tests.parquet.parquet_support import VECTOR
from tests.parquet.parquet_support import write as write_plain

NOON = datetime(2024, 2, 29, 12, 0, 0, 1)
PARTITIONS = {
    "text": pa.array(["007", "a b/%41=é+:#?*", None]),
    "digits": pa.array(["007", "7", "1"]),
    "bool": pa.array([True, False, None]),
    "byte": pa.array([-128, 127, None], pa.int8()),
    "short": pa.array([-32768, 1, None], pa.int16()),
    "int": pa.array([-(2**31), 1, None], pa.int32()),
    "long": pa.array([-(2**63), 2**53 + 1, None]),
    "float": pa.array([0.1, math.nan, -math.inf], pa.float32()),
    "double": pa.array([0.1, -0.0, None]),
    "date": pa.array([date(1, 1, 1), date(2024, 2, 29), None]),
    "instant": pa.array([-5, 1_700_000_000_000_001, None], pa.timestamp("us", "UTC")),
    "clock": pa.array([NOON, datetime(1969, 1, 1), None], pa.timestamp("us")),
    "price": pa.array([Decimal("-1.10"), Decimal("2.00"), None], pa.decimal128(9, 2)),
    "whole": pa.array([Decimal(2**53 + 1), Decimal(-1), None], pa.decimal128(30, 0)),
}


def add_columns(table, **types):
    table.alter.add_columns(Schema.from_arrow(pa.schema(types)).fields)


def test_a_table_reads_as_in_deltalake_after_each_kind_of_commit(tmp_path):
    table = write_days(tmp_path)
    check(table)
    table.delete("id % 7 = 0")
    table.update({"day": "5"}, predicate="id < 4")
    check(table)
    news = pa.table({"id": [5, 100], "day": [9, None]})
    merge = table.merge(news, "s.id = t.id", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    table = write(tmp_path, {"id": [101], "day": [1], "note": ["new"]}, schema_mode="merge")
    check(table)
    table.optimize.compact()
    before = sources.delta(table)
    table.create_checkpoint()
    for commit in (tmp_path / "_delta_log").glob("*.json"):
        if int(commit.stem) < table.version():
            commit.unlink()
    check(DeltaTable(tmp_path))
    assert sources.delta(tmp_path).args == before.args
    assert sources.delta(tmp_path).count() == 53


def test_stored_columns_of_each_type_read_as_in_deltalake(tmp_path):
    nested = {
        "bytes": [b"\xff", b"", None],
        "lists": [[1, None], [], None],
        "struct": [{"a": 1, "b": {"c": "x"}}, {"a": None, "b": None}, None],
        "items": [[{"a": 1.5}], [], None],
        "map": pa.array([[(1, 2)], [], None], pa.map_(pa.int8(), pa.int64())),
    }
    check(write(tmp_path, {"id": range(3), **PARTITIONS, **nested}))


def test_a_partition_arrives_as_a_stored_column_does(tmp_path):
    columns = {**PARTITIONS, "id": range(3)}
    table = write(tmp_path / "table", columns, partition_by=list(PARTITIONS)[::-1])
    check(table)
    stored = sources.parquet(write_plain(tmp_path / "plain.parquet", columns))
    fields = {
        name: Field(name, dtype="float64") for name in PARTITIONS if name not in ("text", "digits")
    }
    fields |= {"ids": Field("int", hash=99, fill=0), "exact": Field("whole", fill=0)}
    assert read(sources.delta(table), fields) == read(stored, fields)
    table.create_checkpoint()
    assert read(sources.delta(tmp_path / "table"), fields) == read(stored, fields)

    seen = []
    assert sources.delta(table, where=lambda p: seen.append(p) or p["byte"] == 127).count() == 1
    for row in pa.table(PARTITIONS).to_pylist():
        [given] = (one for one in seen if one["byte"] == row["byte"])
        assert {name: (type(one), str(one)) for name, one in given.items()} == {
            name: (type(one), str(one)) for name, one in row.items()
        }


def test_a_decimal_partition_is_exact(tmp_path):
    price = pa.array([Decimal("12345678901234567.89")], pa.decimal128(30, 2))
    source = sources.delta(write(tmp_path / "t", {"id": [1], "price": price}, partition_by="price"))
    with pytest.raises(ValueError, match=r"12345678901234567\.89.*row 0 of"):
        values(source, Field("price", dtype="int64"))
    (tmp_path / "Digits.java").write_text(
        """class Digits {
          record Row(java.math.BigDecimal price) {}
          record Out(String digits) {}
          static Out of(Row row) { return new Out(row.price().toString()); }
        }"""
    )
    assert values(source.map(f"{tmp_path}/Digits.java::of"), "digits") == ["12345678901234567.89"]


def test_an_empty_partition_value_is_null_as_the_protocol_says(tmp_path):
    table = write(tmp_path, {"id": [1], "site": [""]}, partition_by="site")
    assert values(sources.delta(table, where=lambda p: p["site"] is None), "site") == [None]


def test_a_null_partition_needs_a_fill(tmp_path):
    source = sources.delta(write(tmp_path, {"id": [1, 2], "day": [1, None]}, partition_by="day"))
    with pytest.raises(ValueError, match='There is a null in "day"'):
        values(source, "day")


def test_the_log_overrules_folders_and_files(tmp_path):
    write(tmp_path / "run=1", {"id": [1], "day": [1]}, partition_by="day")
    replace_file(
        tmp_path / "run=1", {"stray": [0], "day": pa.array([None], pa.string()), "id": [1]}
    )
    edit(tmp_path / "run=1", "add", lambda _: {"partitionValues": {"day": "8"}})
    source = sources.delta(tmp_path / "run=1")
    assert list(source.schema().items()) == [("id", "int64"), ("day", "int64")]
    assert values(source, "day") == [8]


def test_partitions_of_local_times_or_bytes_are_refused_as_fields(tmp_path):
    hour = pa.array([0], pa.timestamp("us", "UTC"))
    write(tmp_path, {"id": [1], "hour": hour, "key": [b"a"]}, partition_by=["hour", "key"])
    local = {"hour": "2024-02-29 12:00:00.000001", "key": "a"}
    edit(tmp_path, "add", lambda _: {"partitionValues": local})
    for _ in "commit", "checkpoint":
        source = sources.delta(tmp_path, where=lambda p: p == {"hour": NOON})
        assert values(source, "id") == [1]
        with pytest.raises(ValueError, match=r'"hour" is a partition of times in their writer'):
            values(source, "hour")
        with pytest.raises(ValueError, match='"key" is a partition of bytes'):
            values(source, "key")
        DeltaTable(tmp_path).create_checkpoint()


def test_files_with_random_prefixes_read_as_in_deltalake(tmp_path):
    check(write_days(tmp_path, configuration={"delta.randomizeFilePrefixes": "true"}))


@pytest.mark.parametrize("prefix", ["file://", "file:", ""])
def test_absolute_paths_in_a_log_give_the_same_rows_as_relative_ones(tmp_path, prefix):
    origin, clone = tmp_path / "a b+é", tmp_path / "clone"
    table = write(origin, {"id": [1, 2], "site": ["%41 x", "b"]}, partition_by="site")
    wanted = read(sources.delta(table))
    clone.mkdir()
    (origin / "_delta_log").rename(clone / "_delta_log")
    edit(clone, "add", lambda add: {"path": f"{prefix}{quote(str(origin))}/{add['path']}"})
    assert read(sources.delta(clone)) == wanted


def test_added_columns_are_null_though_no_file_has_them(tmp_path):
    table = write(tmp_path, {"id": [1], "user": [{"age": 3}]})
    user = pa.struct({"age": pa.int64(), "score": pa.float32()})
    add_columns(
        table, n=pa.int16(), x=pa.float64(), s=pa.string(), l=pa.list_(pa.int32()), user=user
    )
    check(table)
    source = sources.delta(table)
    assert source.schema()["n"] == "int16"
    assert math.isnan(*values(source, "x"))
    assert math.isnan(*values(source, "user.score"))
    with pytest.raises(ValueError, match='There is a null in "n"'):
        values(source, "n")
    news = {
        "id": [2],
        "user": [{"age": 4, "score": 0.5}],
        "n": [1],
        "x": [1.5],
        "s": ["a"],
        "l": [[1]],
    }
    check(write(tmp_path, news))


def test_a_member_added_to_a_lists_items_is_refused(tmp_path):
    write(tmp_path, {"id": [1], "items": [[{"a": 1}, {"a": 2}]]})
    table = write(tmp_path, {"id": [2], "items": [[{"a": 3, "b": 4}]]}, schema_mode="merge")
    assert sorted(values(sources.delta(table), "items.a")) == [[1, 2], [3]]
    with pytest.raises(ValueError, match=r'"items\.b" was added to the items of "items"'):
        values(sources.delta(table), Field("items.b", fill=0))
    assert sorted(values(sources.frame(table.scan()), Field("items.b", fill=0))) == [[0, 0], [4]]


@pytest.mark.parametrize("int96", [False, True])
def test_instants_of_any_writer_agree(tmp_path, int96):
    at = pa.array([NOON.replace(tzinfo=timezone.utc)])
    write(tmp_path, {"id": [1], "at": at})
    replace_file(tmp_path, {"id": [1], "at": [NOON]}, use_deprecated_int96_timestamps=int96)
    source = sources.delta(write(tmp_path, {"id": [2], "at": at}))
    assert source.schema()["at"] == "timestamp[us] with a zone"
    assert values(source, "at") == [at[0].value] * 2


@pytest.mark.parametrize(
    ("logged", "stored", "message"),
    [
        ([NOON], {"x": pa.array([1], pa.timestamp("ms"))}, r"log, and timestamp\[ms\]"),
        ([1], {"x": [1.5]}, "is int64 in the table's log, and float64 in"),
        ([1], {"x": [[1]]}, "and list<int64> in"),
        ([1], {"X": [1]}, 'is stored as "X"'),
        ([1], {"x": [{"a": 1}]}, 'is stored as "x.a"'),
    ],
)
def test_a_column_unlike_the_logs_fails_only_if_read(tmp_path, logged, stored, message):
    write(tmp_path, {"id": [1], "x": logged})
    replace_file(tmp_path, {"id": [1], **stored})
    assert values(sources.delta(tmp_path), "id") == [1]
    with pytest.raises(ValueError, match=message):
        values(sources.delta(tmp_path), Field("x", fill=0))


def test_a_narrower_file_arrives_in_the_logs_type(tmp_path):
    write(tmp_path, {"id": [1]})
    replace_file(tmp_path, {"id": pa.array([1], pa.int8())})
    assert read(sources.delta(tmp_path)) == {"id": ("torch.int64", "[1]")}


def test_a_struct_like_mllibs_sparse_vectors_arrives_dense(tmp_path):
    sparse = pa.array([{"type": 0, "size": 2, "indices": [1], "values": [3.0]}], VECTOR)
    assert values(sources.delta(write(tmp_path, {"x": sparse})), "x") == [[0.0, 3.0]]
