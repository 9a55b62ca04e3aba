package org.pybridge.internal.adapters.objects;

import java.util.List;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.pipeline.Shaper;
import org.pybridge.internal.pipeline.Table;

/** A hash of a stream's first examples, whichever rank keeps them, for the ranks to compare. */
final class FirstExamples implements AutoCloseable {
  private static final int MOST_EXAMPLES = 256;
  private static final long MOST_BYTES = 1 << 20;

  /** Ranks may differ in their limits, on which the hash must not depend. */
  private final Workspace space = new Workspace();

  private final Collector collector;

  /** In place of the collector if the examples go to methods, which only one rank may run. */
  private final Sketch sketch;

  private long left;
  private boolean full;

  /**
   * {@code examples} is the most for a {@link Sketch} to take. The size of a method's results is
   * not known, so it keeps the first chunk within what a batch needs.
   */
  FirstExamples(Selection selection, List<RowMethod.Call> calls, long examples) {
    collector = new Collector(selection, space);
    collector.begin(MOST_EXAMPLES, row -> "example " + row);
    sketch = calls.isEmpty() ? null : new Sketch(calls, false, selection);
    left = Math.min(examples, MOST_EXAMPLES);
  }

  /** Takes the example unless it has enough, and returns whether it wants more. */
  boolean offer(Object example) {
    if (full) {
      return false;
    } else if (sketch != null) {
      sketch.add(example);
      full = --left == 0;
      return !full;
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
      return sketch == null ? 0 : sketch.hash();
    }
    try {
      collector.settle(true);
      try (Chunk chunk = collector.finish();
          Table table = Shaper.shape(chunk, 0, rows, space)) {
        return table.hash();
      }
    } catch (DataException bad) {
      return bad.getMessage().hashCode();
    }
  }

  @Override
  public void close() {
    collector.close();
  }
}
