package org.pybridge.internal.methods;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.LongFunction;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.place.Bookmark;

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

  /** The filter's chunks that those are from, closed, and the rows of the first that are read. */
  private final Deque<Chunk> origins = new ArrayDeque<>();

  private long taken;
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
    return stored.read(rows).placed(row -> rows[(int) row]).marked(bookmarks(rows.length));
  }

  /** Those of the next so many rows. */
  private LongFunction<Bookmark> bookmarks(int rows) {
    List<Chunk> chunks = List.copyOf(origins);
    long first = taken;
    for (taken += rows; !origins.isEmpty() && taken >= origins.peek().rows(); ) {
      taken -= origins.remove().rows();
    }
    return row -> {
      int index = 0;
      for (row += first; row >= chunks.get(index).rows(); index++) {
        row -= chunks.get(index).rows();
      }
      return chunks.get(index).after(row);
    };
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
      if (rows > 0) {
        origins.add(kept);
      }
      for (int row = 0; row < rows; row++) {
        pending[count++] = kept.place(row);
      }
    }
  }
}
