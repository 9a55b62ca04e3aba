"""With two executor processes."""

import pytest

from pybridge import Field, sources

from .faults import ROWS, failing
from .reading import batch_of, ids


def test_a_cluster_needs_a_path(spark):
    with pytest.raises(ValueError, match="needs a path.*executors and the trainers"):
        sources.spark(spark.range(3))


def test_fields_reach_the_executors_and_their_errors_come_back(spark, out):
    df = spark.range(0, 2, 1, 2).selectExpr("id", "if(id = 1, null, 7) as n", "'é' as s")
    with pytest.raises(ValueError, match='"n" has a null in row 0 of partition 1'):
        sources.spark(df, out, fields=["n"])
    fields = {"x": Field(["id", "n"], fill=-1), "s": "s"}
    assert batch_of(sources.spark(df, out, fields=fields)) == {
        "x": ("int64", [[0, 7], [1, -1]]),
        "s": ("text", ["é", "é"]),
    }


def test_each_row_comes_once_though_an_executor_dies_while_it_writes(spark, out, faults):
    assert ids(sources.spark(failing(spark, "die"), out)) == list(range(ROWS))
    assert (faults / "die").exists()
