package org.pybridge.internal.methods;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.pybridge.internal.Check;
import org.pybridge.internal.Inspection;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.adapters.objects.Examples;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Planner;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Schema;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.place.Walk;

/** Finds a dataset's columns, for {@code Source.schema()}. */
@SuppressWarnings("try")
public final class Schemas {
  private static final int SAMPLE_ROWS = 16;

  private Schemas() {}

  /** Each column's type, as text. Unless the dataset knows them, it reads some rows. */
  public static Map<String, String> of(Dataset dataset, String label) throws Exception {
    Map<String, String> columns = new LinkedHashMap<>();
    try {
      Schema known = dataset.schema();
      (known == null ? sample(dataset, label) : known.types())
          .forEach((name, type) -> columns.put(name, describe(type)));
    } catch (DataException bad) {
      throw new LoaderException(LoaderException.Kind.DATA, label + ": " + bad.getMessage());
    }
    return columns;
  }

  private static String describe(ColumnType type) {
    boolean refused = type.element().kind() == Element.Kind.REFUSED;
    return refused ? "unreadable: " + type.element().unit() : type.toString();
  }

  /** The columns of the first chunk, if there is one. */
  private static Map<String, ColumnType> sample(Dataset dataset, String label) throws Exception {
    if (dataset instanceof Mapped step && step.call().method().filter()) {
      return sample(step.parent(), label); // It changes no column, and may keep no row.
    }
    long rows = dataset.traits().counted() ? Planner.rowsOf(dataset) : Dataset.UNKNOWN;
    Plan plan = Plan.plain(label, SAMPLE_ROWS, dataset.traits(), rows);
    Map<String, ColumnType> columns = new LinkedHashMap<>();
    try (Inspection inspection = new Inspection(new Check(label, false), null);
        ChunkReader reader =
            dataset.open(
                new Scan(plan.shard(0, 1), Selection.ALL, false, new Workspace(), inspection),
                plan)) {
      Map<String, ColumnType> ofExamples = Examples.columnsOf(reader);
      if (ofExamples != null) {
        return ofExamples;
      }
      SeenTypes types = new SeenTypes();
      int naps = 0;
      for (Chunk next; columns.isEmpty() && (next = reader.next(SAMPLE_ROWS)) != null; ) {
        try (Chunk chunk = next) {
          if (!Quarantine.returnedHere()) {
            throw new CancellationException("The worker was interrupted");
          }
          if (chunk.isNone() && reader.isQuiet()) {
            Walk.napForSchema(naps++);
          }
          types.note(chunk);
          for (Chunk.Input input : chunk.inputs) {
            String name = input.field().name();
            columns.put(name, types.of(name, input.columns().get(0)));
          }
        }
      }
    }
    return columns;
  }
}
