package org.pybridge.spark;

import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.OutputWriterFactory;
import org.apache.spark.util.CollectionAccumulator;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.manifest.Manifest;
import scala.collection.immutable.Map;

/**
 * One write, on the driver: the checks, Spark's job, and last the manifest.
 *
 * <p>Tasks report their files through an accumulator. Spark counts that once for each partition,
 * from the attempt that succeeded, so the manifest says what should be there and not what is.
 */
final class Write {
  private static final String FIELDS_OPTION = "pybridge.fields";
  private static final String ID_OPTION = "pybridge.write";
  private static final SecureRandom RANDOM = new SecureRandom();

  /** By id. Spark constructs {@link PartFormat} itself, and passes it only strings. */
  private static final ConcurrentHashMap<String, PartWriter.Factory> RUNNING =
      new ConcurrentHashMap<>();

  private final String id = HexFormat.of().toHexDigits(RANDOM.nextLong());
  private final Map<String, String> options;
  private final Dataset<Row> data;
  private final Selection selection;
  private WritePlan plan;
  private final Folder folder;

  private Write(Dataset<Row> given, Map<String, String> options) throws IOException {
    this.options = options;
    String path = option(options, "path");
    String partitions = option(options, "__partition_columns");
    if (path == null || path.isEmpty()) {
      throw Errors.data("The pybridge format needs a folder. Pass one to save().");
    } else if (partitions != null && !partitions.equals("[]")) {
      throw Errors.data("The pybridge format writes one flat folder. Leave out partitionBy().");
    }
    selection = FieldsOption.parse(option(options, FIELDS_OPTION));
    data = narrowed(given, new WritePlan(given.schema(), selection, true).topColumns());
    plan = new WritePlan(data.schema(), selection, true);
    SparkSession session = data.sparkSession();
    folder = new Folder(path, session.sessionState().newHadoopConfWithOptions(options));
  }

  static void run(Dataset<Row> data, SaveMode mode, Map<String, String> options) {
    if (mode == SaveMode.Overwrite) {
      Tables.checkOverwrite(data.sparkSession(), options);
    }
    try {
      new Write(data, options).run(mode);
    } catch (IOException e) {
      throw Errors.storage(e.getMessage(), e);
    }
  }

  static OutputWriterFactory writersFor(Map<String, String> options) {
    OutputWriterFactory writers = RUNNING.get(String.valueOf(option(options, ID_OPTION)));
    if (writers == null) {
      throw Errors.data(
          "The pybridge format is no streaming sink. Append each batch with foreachBatch().");
    }
    return writers;
  }

  private void run(SaveMode mode) throws IOException {
    if (mode == SaveMode.Ignore && folder.exists()) {
      return;
    }
    List<Manifest.Entry> entries = new ArrayList<>(mode == SaveMode.Append ? earlier() : List.of());
    CollectionAccumulator<String> reports =
        data.sparkSession().sparkContext().collectionAccumulator();
    PartWriter.Factory writers = new PartWriter.Factory(id, plan, reports);
    RUNNING.put(id, writers);
    try {
      data.write()
          .format(PartFormat.class.getName())
          .mode(mode == SaveMode.Ignore ? SaveMode.ErrorIfExists : mode)
          .options(options)
          .option(FIELDS_OPTION, "") // Each task would get it, and a vocabulary is large.
          .option(ID_OPTION, id)
          .save();
      reports.value().forEach(line -> entries.add(Manifest.Entry.parse(line)));
      publish(new Manifest(plan.columnsLine(), entries));
    } catch (Exception failure) {
      // Some committers move a task's files into the folder before the job has succeeded.
      try {
        folder.deleteAll(writers.suffix());
      } catch (IOException later) {
        failure.addSuppressed(later);
      }
      Errors.surface(failure);
      throw failure;
    } finally {
      RUNNING.remove(id);
    }
  }

  /** The files that an append adds to. */
  private List<Manifest.Entry> earlier() throws IOException {
    Manifest manifest = folder.manifest();
    if (manifest == null) {
      if (!folder.sizes().keySet().stream().allMatch(Manifest::isHidden)) {
        throw new IOException(
            "%s has files and no manifest, so it holds no complete pybridge write to append to. Overwrite it, or write elsewhere."
                .formatted(folder));
      }
      return List.of();
    }
    manifest.check(folder.sizes(), folder.toString());
    String columns = plan.columnsLine();
    if (!manifest.columns().equals(columns)) {
      // Earlier releases wrote every decimal as a double, and an append keeps a folder's types.
      plan = new WritePlan(data.schema(), selection, false);
    }
    if (!manifest.columns().equals(plan.columnsLine())) {
      throw Errors.data(
          "%s has the columns %s, and the rows to append have %s. Select the same names and types, or write elsewhere."
              .formatted(folder, manifest.columns(), columns));
    }
    return manifest.entries();
  }

  private void publish(Manifest manifest) throws IOException {
    try {
      manifest.check(folder.sizes(), folder.toString());
    } catch (IOException e) {
      throw new IOException(
          "The job ended, but the driver does not see just the files that its tasks wrote in %s. Use a folder that the driver and all executors share, and that no other job is writing."
              .formatted(folder),
          e);
    }
    folder.publish(manifest);
  }

  /** Leaves out the other columns, so that Spark need not compute them. */
  private static Dataset<Row> narrowed(Dataset<Row> data, List<Integer> kept) {
    String[] names = data.columns();
    if (kept.size() == names.length) {
      return data;
    }
    // By position, since Spark finds a name ambiguous that another has in a different case.
    String[] numbered =
        IntStream.range(0, names.length).mapToObj(i -> "c" + i).toArray(String[]::new);
    return data.toDF(numbered)
        .select(kept.stream().map(i -> new Column(numbered[i])).toArray(Column[]::new))
        .toDF(kept.stream().map(i -> names[i]).toArray(String[]::new));
  }

  private static String option(Map<String, String> options, String name) {
    return options.contains(name) ? options.apply(name) : null;
  }
}
