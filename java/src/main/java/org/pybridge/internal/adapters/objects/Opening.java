package org.pybridge.internal.adapters.objects;

import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.pipeline.Shaper;
import org.pybridge.internal.pipeline.Table;

/** A hash of a stream's first examples, whichever rank keeps them, for the ranks to compare. */
final class Opening implements AutoCloseable {
  private static final int MOST_EXAMPLES = 256;
  private static final long MOST_BYTES = 1 << 20;

  /** Ranks may differ in their limits, on which the hash must not depend. */
  private final Workspace space = new Workspace();

  private final Collector collector;
  private boolean full;

  Opening(Selection selection) {
    collector = new Collector(selection, space);
    collector.begin(MOST_EXAMPLES, row -> "example " + row);
  }

  /** Takes the example unless it has enough, and returns whether it wants more. */
  boolean offer(Object example) {
    if (full) {
      return false;
    }
    try {
      collector.add(example);
      full = collector.rows() == MOST_EXAMPLES || collector.used() >= MOST_BYTES;
    } catch (DataException bad) {
      full = true; // The rank that keeps this example reports it, after the batches before it.
    }
    return !full;
  }

  long hash() {
    long rows = collector.rows();
    if (rows == 0) {
      return 0;
    }
    try (Chunk chunk = collector.finish(true);
        Table table = Shaper.shape(chunk, 0, rows, space)) {
      return table.hash();
    } catch (DataException bad) {
      return bad.getMessage().hashCode();
    }
  }

  @Override
  public void close() {
    collector.close();
  }
}
