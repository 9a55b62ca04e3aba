"""Has Spark write Delta tables in a folder, and beside each its own reading, as plain Parquet.

from_spark.zip has that folder, less its .crc files, from PySpark 3.5.10 and the jars of
io.delta:delta-spark_2.12:3.3.2. Usage: write_with_spark.py FOLDER JAR...
"""

import sys

from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

folder, *jars = sys.argv[1:]
settings = {
    "spark.driver.extraClassPath": ":".join(jars),
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "Asia/Tokyo",
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
ROWS = """
    select id, timestamp_micros(id * 1000001) at, cast(id / 4 as decimal(9, 2)) price,
      array(id, 7) tokens, map('k', id) pairs,
      element_at(array('007', 'a b/%:é', ''), int(id % 3) + 1) site,
      timestamp_seconds(id % 2 * 3600) hour
    from range(12)
"""


def table(name):
    return f"delta.`{folder}/{name}`"


def create(name, options):
    spark.sql(f"create table {table(name)} using delta {options} as {ROWS}")


create("changed", "partitioned by (site, hour) tblproperties ('delta.checkpointPolicy' = 'v2')")
spark.sql(f"alter table {table('changed')} set tblproperties ('delta.checkpointInterval' = 2)")
spark.sql(f"delete from {table('changed')} where id = 4")
spark.sql(f"alter table {table('changed')} add column added double")
spark.sql(f"update {table('changed')} set added = 0.5 where id = 7")
spark.sql(f"create table {table('clone')} shallow clone {table('changed')}")
create("masked", "tblproperties ('delta.enableDeletionVectors' = true)")
spark.sql(f"delete from {table('masked')} where id = 4")
vectors = [(0, Vectors.dense(1, 2)), (1, Vectors.sparse(2, [1], [3]))]
spark.createDataFrame(vectors, ["id", "x"]).write.format("delta").save(f"{folder}/vectors")
for name in "changed", "masked":
    spark.read.format("delta").load(f"{folder}/{name}").write.parquet(f"{folder}/{name}-read")
spark.stop()
