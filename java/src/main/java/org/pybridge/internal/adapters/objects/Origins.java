package org.pybridge.internal.adapters.objects;

import java.util.Arrays;
import org.pybridge.internal.adapters.objects.SplitFeed.Run;

/** Which of its feed's examples each row of a chunk was. */
final class Origins {
  private long[] indices = new long[16];

  /** Null unless the examples are in splits. */
  private Run[] runs;

  private int size;

  Origins(boolean inSplits) {
    runs = inSplits ? new Run[indices.length] : null;
  }

  void add(long index, Run run) {
    if (size == indices.length) {
      indices = Arrays.copyOf(indices, 2 * size);
      runs = runs == null ? null : Arrays.copyOf(runs, 2 * size);
    }
    if (runs != null) {
      runs[size] = run;
    }
    indices[size++] = index;
  }

  long index(long row) {
    return indices[(int) row];
  }

  Run run(long row) {
    return runs == null ? null : runs[(int) row];
  }
}
