package org.pybridge.spark;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.OutputWriter;
import org.apache.spark.sql.execution.datasources.OutputWriterFactory;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.CollectionAccumulator;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.ipcwriter.ArrowWriter;
import org.pybridge.internal.manifest.Manifest;

/** Writes one file, on a task's thread. Spark closes it also when the task fails. */
final class PartWriter extends OutputWriter {
  /** A record batch ends at about this size: few enough for a reader, and in the CPU's cache. */
  private static final long BATCH_BYTES = 4 << 20;

  /** What a {@link Write} sends to its tasks. */
  static final class Factory extends OutputWriterFactory {
    private static final long serialVersionUID = 1;

    private final String id;
    private final WritePlan plan;

    /** Gets the manifest's line for each file. */
    private final CollectionAccumulator<String> reports;

    Factory(String id, WritePlan plan, CollectionAccumulator<String> reports) {
      this.id = id;
      this.plan = plan;
      this.reports = reports;
    }

    String suffix() {
      return "." + id + ".arrow";
    }

    @Override
    public String getFileExtension(TaskAttemptContext context) {
      return suffix();
    }

    @Override
    public OutputWriter newInstance(String path, StructType schema, TaskAttemptContext context) {
      try {
        Path file = new Path(path);
        OutputStream out = Folder.create(file.getFileSystem(context.getConfiguration()), file);
        return new PartWriter(this, path, out);
      } catch (IOException e) {
        throw Errors.cannotWrite(path, e);
      }
    }
  }

  private final Factory job;
  private final String path;
  private final Workspace space = new Workspace();
  private final ArrowWriter file;
  private final Rows rows;

  /** The bytes that a row has in the file whatever its values, which padding can make the most. */
  private final long fixedBytes;

  private long written;

  /** False once closed, and after a failure, which may have left the columns unequally long. */
  private boolean sound = true;

  private PartWriter(Factory job, String path, OutputStream out) {
    this.job = job;
    this.path = path;
    file = new ArrowWriter(out, job.plan.schema, space);
    fixedBytes = job.plan.fixedBytes();
    String name = new Path(path).getName();
    String place =
        name.contains("-c000.") ? "partition " + TaskContext.getPartitionId() : "the file " + name;
    rows = new Rows(job.plan, row -> "row " + row + " of " + place, space);
  }

  @Override
  public void write(InternalRow row) {
    sound = false;
    try {
      rows.add(row);
      if (rows.bytes() >= BATCH_BYTES || rows.size() * fixedBytes >= BATCH_BYTES) {
        flush();
      }
    } catch (DataException | IOException e) {
      throw explained(e);
    }
    sound = true;
  }

  @Override
  public void close() {
    boolean finishing = sound;
    sound = false;
    try (rows;
        file) {
      if (!finishing) {
        return;
      } else if (rows.size() > 0) {
        flush();
      }
      file.finish(Manifest.WRITE_KEY, job.id);
    } catch (DataException | IOException e) {
      throw explained(e);
    }
    String name = new Path(path).getName();
    job.reports.add(new Manifest.Entry(job.id, written, file.position(), name).line());
  }

  @Override
  public String path() {
    return path;
  }

  private void flush() throws IOException {
    job.plan.write(rows, space, file);
    written += rows.size();
    rows.clear();
  }

  private RuntimeException explained(Exception failure) {
    return failure instanceof IOException io
        ? Errors.cannotWrite(path, io)
        : Errors.data(failure.getMessage());
  }
}
