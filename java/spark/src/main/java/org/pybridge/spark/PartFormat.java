package org.pybridge.spark;

import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.mapreduce.Job;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.OutputWriterFactory;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Map;

/** The file format that a {@link Write} gives to Spark's own writer, for its commit protocol. */
public class PartFormat implements FileFormat {
  @Override
  public OutputWriterFactory prepareWrite(
      SparkSession session, Job job, Map<String, String> options, StructType schema) {
    return Write.writersFor(options);
  }

  @Override
  public Option<StructType> inferSchema(
      SparkSession session, Map<String, String> options, scala.collection.Seq<FileStatus> files) {
    throw Errors.writeOnly();
  }

  /** The same method in Scala 2.13. */
  public Option<StructType> inferSchema(
      SparkSession session,
      Map<String, String> options,
      scala.collection.immutable.Seq<FileStatus> files) {
    throw Errors.writeOnly();
  }

  @Override
  public String toString() {
    return "pybridge";
  }
}
