"""The command's steps, its ``schema``, and text as ids."""

import pytest

from pybridge._cli import main

TIMES = ["--map", "fixtures.Steps::times", 10]
EVEN = ["--filter", "fixtures.Steps::multipleOf", 2]


@pytest.fixture
def lake(tmp_path):
    pytest.importorskip("pyarrow")
    from tests.parquet.parquet_support import write

    for day in range(3):
        columns = {"id": range(4 * day, 4 * day + 4), "tags": [["a", None], [], ["b"], None]}
        write(tmp_path / f"day={day}/part.parquet", columns)
    return ["sources.parquet", tmp_path]


def test_schema_prints_the_columns_and_row_count_after_the_steps(cli, lake):
    report = cli("schema", *lake, 'where={"day": [0, 2]}', *TIMES, "--json")
    assert (report["rows"], list(report["columns"])) == (8, ["id", "tags", "day", "scaled"])
    lines = cli("schema", *lake, *EVEN).splitlines()
    assert (lines[1].split(), lines[-1]) == (["id", "int64"], "The rows are not counted.")


def test_steps_apply_in_their_order(cli, lake):
    words = [*lake, "--slice", "3:9", *EVEN, *TIMES, "--fields", "scaled"]
    [[scaled]] = cli("inspect", *words, "--json")["batches"]
    assert (scaled["shape"], scaled["min"], scaled["max"]) == ([3], 40, 80)
    assert "batches/s" in cli("bench", *words, "--seconds", 0.05)
    assert "slice" in cli("inspect", *lake, *EVEN, "--slice", ":2", status=1)
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", "X", "--slice", "5"])


def test_inspect_shows_lists_of_text_and_their_ids(cli, lake):
    fields = '{"tags": {}, "ids": {"columns": "tags", "vocab": ["b", "a"], "fill": 2}}'
    [[tags, ids]] = cli("inspect", *lake, "--fields", fields, "--json")["batches"]
    assert (tags["kind"], tags["dtype"], tags["null"]) == ("ragged", "str", 6)
    assert (ids["dtype"], ids["min"], ids["max"]) == ("int64", 0, 2)
