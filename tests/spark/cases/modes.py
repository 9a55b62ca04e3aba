"""The format as Scala, Java and SQL jobs use it."""

import pytest

from pybridge import Loader, sources

from .reading import ids, table

pytestmark = pytest.mark.usefixtures("nothing_leaks")


def save(df, folder, mode="errorifexists"):
    df.write.format("pybridge").mode(mode).save(str(folder))


def test_each_save_mode_refuses_ignores_appends_or_overwrites(with_format, out):
    spark = with_format
    save(spark.range(3), out)
    first = sources.arrow(out)
    with pytest.raises(Exception, match="already exists"):
        save(spark.range(3, 5), out)
    save(spark.range(3, 5), out, "ignore")
    assert ids(sources.arrow(out)) == [0, 1, 2]
    with Loader(first, batch_size=2) as loader:
        state = loader.state_dict()

    save(spark.range(3, 5), out, "append")
    assert ids(sources.arrow(out)) == sorted(table(out)["id"].to_pylist()) == [0, 1, 2, 3, 4]
    assert ids(first) == [0, 1, 2]
    with pytest.raises(Exception, match='has the columns "id": int64, and .* "id": int32'):
        save(spark.sql("select 1 as id"), out, "append")
    with pytest.raises(Exception, match="no tensor"):
        save(spark.sql("select array(map(1, 2)) as id"), out, "overwrite")
    assert ids(sources.arrow(out)) == [0, 1, 2, 3, 4]

    save(spark.range(3), out, "overwrite")
    assert ids(sources.arrow(out)) == [0, 1, 2]
    with Loader(sources.arrow(out), batch_size=2) as loader:
        with pytest.raises(ValueError, match="not those that the state was saved with"):
            loader.load_state_dict(state)


def test_only_a_complete_write_is_appended_to(with_format, out):
    save(with_format.range(0, 4, 1, 2), out, "ignore")
    min(out.glob("*.arrow")).unlink()
    with pytest.raises(Exception, match="is missing"):
        save(with_format.range(3), out, "append")
    (out / "_pybridge_manifest").unlink()
    with pytest.raises(Exception, match="has files and no manifest"):
        save(with_format.range(3), out, "append")


def test_sql_writes_the_format_and_is_refused_reading_it(with_format, out):
    sql = with_format.sql
    sql(f"insert overwrite directory '{out}/a' using pybridge select * from range(3)")
    assert ids(sources.arrow(out / "a")) == [0, 1, 2]
    sql(f"create table t using pybridge location '{out}/b' as select * from range(2)")
    sql("insert into t select id + 5 as other from range(2)")
    assert ids(sources.arrow(out / "b")) == [0, 1, 5, 6]
    sql("insert overwrite t values (9)")
    assert ids(sources.arrow(out / "b")) == [9]
    with pytest.raises(Exception, match="Spark cannot read the pybridge format"):
        sql("select * from t").collect()


def test_the_format_refuses_partition_by_and_a_save_with_no_folder(with_format, out):
    df = with_format.range(3).selectExpr("id", "id % 2 as half")
    with pytest.raises(Exception, match="Leave out partitionBy"):
        df.write.format("pybridge").partitionBy("half").save(str(out))
    with pytest.raises(Exception, match="needs a folder"):
        df.write.format("pybridge").save()
    assert not out.exists()


@pytest.mark.parametrize("setting", ["dynamic", "static"])
def test_no_partition_of_a_table_is_overwritten_alone(with_format, out, setting):
    """With the session's static setting, the table's own option makes it dynamic."""
    sql, name = with_format.sql, f"parted_{setting}"
    own = "options (partitionOverwriteMode 'dynamic')" * (setting == "static")
    columns = "(id long, p long) using {} partitioned by (p)"
    sql(f"create table {name}_model {columns.format('parquet')}")
    sql(f"create table {name} {columns.format('pybridge')} {own} location '{out}'")
    sql(f"insert into {name} values (0, 0), (1, 1)")
    df = with_format.sql("select 9L as id, 1L as p")

    # Spark itself makes the last three.
    refusals = "one flat folder|not allow|v1 table|partition.* in table"

    def writer():
        return df.write.mode("overwrite").option("partitionOverwriteMode", "dynamic")

    with_format.conf.set("spark.sql.sources.partitionOverwriteMode", setting)
    try:
        for overwrite in [
            lambda: sql(f"insert overwrite {name} values (9, 1)"),
            lambda: sql(f"insert overwrite {name} partition (p) values (9, 1)"),
            lambda: sql(f"insert overwrite {name} partition (p = 1) values (9)"),
            lambda: sql(f"with a as (select 9, 1) insert overwrite {name} select * from a"),
            lambda: sql(
                f"from range(1) insert overwrite {name} select 9, 1 "
                f"insert into {name}_model select 9, 1"
            ),
            lambda: writer().insertInto(name),
            lambda: df.writeTo(name).overwritePartitions(),
            lambda: writer().format("pybridge").partitionBy("p").save(str(out)),
            lambda: writer().saveAsTable(name, "pybridge", partitionBy="p", path=str(out)),
        ]:
            with pytest.raises(Exception, match=refusals):
                overwrite()
            assert ids(sources.arrow(out)) == [0, 1]
        sql(f"create table flat_{setting} using pybridge location '{out}/flat' as select 1L as id")
        sql(f"insert overwrite flat_{setting} values (2)")
        assert ids(sources.arrow(out / "flat")) == [2]
    finally:
        with_format.conf.unset("spark.sql.sources.partitionOverwriteMode")


def test_a_static_overwrite_replaces_a_whole_partitioned_table(with_format, out):
    sql, row = with_format.sql, with_format.sql("select 9L as id, 1L as p")
    sql(f"create table whole (id long, p long) using pybridge partitioned by (p) location '{out}'")
    sql("insert into whole values (0, 0), (1, 1)")
    for overwrite in [
        lambda: row.write.option("partitionOverwriteMode", "dynamic").insertInto("whole", True),
        lambda: sql("insert overwrite whole partition (p = 1) values (9)"),
    ]:
        with pytest.raises(Exception, match="one flat folder|partition.* in table"):
            overwrite()
        assert ids(sources.arrow(out)) == [0, 1]
    sql("insert overwrite whole values (9, 1)")
    assert ids(sources.arrow(out)) == [9]


def test_a_stream_is_appended_batch_by_batch(with_format, out, tmp_path):
    with_format.range(0, 4, 1, 2).write.json(str(tmp_path / "in"))
    reader = with_format.readStream.schema("id long").option("maxFilesPerTrigger", 1)
    stream = reader.json(str(tmp_path / "in"))

    def run(writer, name):
        writer.option("checkpointLocation", str(tmp_path / name))
        writer.trigger(availableNow=True).start().awaitTermination()

    with pytest.raises(Exception, match="no streaming sink.*foreachBatch"):
        run(stream.writeStream.format("pybridge").option("path", str(tmp_path / "sink")), "a")
    run(stream.writeStream.foreachBatch(lambda df, _: save(df, out, "append")), "b")
    assert ids(sources.arrow(out)) == [0, 1, 2, 3]


def test_several_files_from_one_task_are_all_read(with_format, out):
    writer = with_format.range(0, 10, 1, 1).write.format("pybridge")
    writer.option("maxRecordsPerFile", 4).save(str(out))
    assert len(list(out.glob("*.arrow"))) == 3
    assert ids(sources.arrow(out)) == list(range(10))


def test_another_file_system_works_and_its_full_disk_spoils_no_rows(with_format, out):
    save(with_format.range(3), f"small:{out}")
    save(with_format.range(3, 5), f"small:{out}", "append")
    with pytest.raises(Exception, match="failed: No space left on device. If the disk is full"):
        save(with_format.range(0, 200_000, 1, 1), f"small:{out}", "append")
    assert ids(sources.arrow(out)) == [0, 1, 2, 3, 4]


def test_a_write_whose_files_the_driver_does_not_see_is_refused(with_format, out):
    with pytest.raises(Exception, match="a folder that the driver and all executors share"):
        save(with_format.range(3), f"small:{out}/unshared")
    assert not (out / "unshared/_pybridge_manifest").exists()
