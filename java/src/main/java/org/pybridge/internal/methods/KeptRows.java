package org.pybridge.internal.methods;

import java.util.Arrays;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;

/**
 * Reads only the rows that a filter keeps, of data that is read by row. The filter sees just its
 * own columns, and each chunk here can be a batch with no further copy.
 */
@SuppressWarnings("try")
final class KeptRows implements ChunkReader {
  private final ChunkReader filter;
  private final Dataset.Reader stored;

  /** The stored numbers of the rows that are kept and not read yet: the first {@code count}. */
  private long[] pending = {};

  private int count;
  private boolean ended;

  /** Takes over both. The filter's chunks tell only their rows' places. */
  KeptRows(ChunkReader filter, Dataset.Reader stored) {
    this.filter = filter;
    this.stored = stored;
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    if (count < wanted && !ended) {
      findMore(wanted);
    }
    if (count < wanted && !ended) {
      return Chunk.none(); // The caller can now see whether the epoch was abandoned.
    } else if (count == 0) {
      return null;
    }
    long[] rows = Arrays.copyOf(pending, Math.min(wanted, count));
    count -= rows.length;
    System.arraycopy(pending, rows.length, pending, 0, count);
    return stored.read(rows).placed(row -> rows[(int) row]);
  }

  @Override
  public boolean isShuffled() {
    return true;
  }

  @Override
  public void close() throws Exception {
    try (stored) {
      filter.close();
    }
  }

  private void findMore(int wanted) throws Exception {
    try (Chunk kept = filter.next(wanted)) {
      ended = kept == null;
      int rows = ended ? 0 : (int) kept.rows();
      if (count + rows > pending.length) {
        pending = Arrays.copyOf(pending, Math.max(count + rows, 2 * pending.length));
      }
      for (int row = 0; row < rows; row++) {
        pending[count++] = kept.place(row);
      }
    }
  }
}
