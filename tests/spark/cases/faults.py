"""Failures and uneven data never give a short or a doubled read."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pybridge import Loader, sources

from .reading import ids, table, usage

pytestmark = pytest.mark.usefixtures("nothing_leaks")

#: Each of two tasks has written a record batch before its last row.
ROWS = 600_000


def failing(spark, how):
    return spark.range(0, ROWS, 1, 2).selectExpr(f"faulty(id, {ROWS - 1}L, '{how}') as id")


def test_each_row_comes_once_though_a_task_fails_once(spark, out, faults):
    assert ids(sources.spark(failing(spark, "once"), out)) == list(range(ROWS))
    assert (faults / "once").exists()


def test_each_row_comes_once_though_a_task_is_killed(spark, out, faults):
    """As the slower of two speculative attempts is."""
    mark = faults / "hang"
    with ThreadPoolExecutor(1) as pool:
        source = pool.submit(sources.spark, failing(spark, "hang"), out)
        while not (source.done() or (mark.exists() and mark.read_text())):
            time.sleep(0.05)
        spark.sparkContext._jsc.sc().killTaskAttempt(int(mark.read_text()), True, "by the test")
        assert ids(source.result()) == list(range(ROWS))


@pytest.mark.parametrize("committer", [1, 2])
def test_rows_that_a_failed_task_has_committed_are_not_read(with_format, out, faults, committer):
    writer = failing(with_format, "committed").write.format("pybridge")
    writer.option("mapreduce.fileoutputcommitter.algorithm.version", committer).save(str(out))
    (faults / "committed").unlink()
    assert ids(sources.arrow(out)) == list(range(ROWS))


def test_a_failed_job_gives_its_own_error_and_frees_its_path(spark, out):
    with pytest.raises(Exception, match="The query fails at"):
        sources.spark(failing(spark, "always"), out)
    assert ids(sources.spark(spark.range(2), out)) == [0, 1]


def test_a_failed_append_leaves_the_earlier_rows(with_format, out):
    """Under the committer that moves each task's files into the folder at once."""
    sources.spark(with_format.range(3), out)
    writer = failing(with_format, "always").write.format("pybridge").mode("append")
    with pytest.raises(Exception, match="The query fails at"):
        writer.option("mapreduce.fileoutputcommitter.algorithm.version", 2).save(str(out))
    assert ids(sources.arrow(out)) == [0, 1, 2]


def test_empty_and_uneven_partitions_are_shared_evenly_by_ranks(spark, out):
    df = spark.range(0, 60_000, 1, 6).where("id between 20000 and 29999")
    source = sources.spark(df, out)
    shares = []
    for rank in range(2):
        with Loader(source, batch_size=100, shuffle=True, rank=rank, world_size=2) as loader:
            shares.append({number for batch in loader for number in batch["id"].tolist()})
    assert len(shares[0]) == len(shares[1]) == 5000
    assert not shares[0] & shares[1]
    assert ids(source) == list(range(20_000, 30_000))


def test_a_task_holds_a_few_record_batches_of_a_large_partition(spark, out):
    df = spark.range(0, 16_384, 1, 1).selectExpr("array_repeat(id, 1024) as x")
    sources.spark(df, out)
    (file,) = out.glob("*.arrow")
    assert file.stat().st_size > 128 << 20
    file.unlink()
    assert 4 << 20 < usage(spark)[1] < 48 << 20


def test_a_dataframe_with_no_rows_keeps_its_columns_and_gives_no_row(spark, out):
    source = sources.spark(spark.range(5).where("false").selectExpr("id", "array(id) as x"), out)
    assert table(out).to_pydict() == {"id": [], "x": []}
    assert ids(source) == []
