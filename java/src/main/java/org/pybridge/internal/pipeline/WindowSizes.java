package org.pybridge.internal.pipeline;

import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.place.Spread;

/**
 * Decides where each window of a shard ends. Saved positions count batches of these windows, so the
 * rule is part of the state's format, and depends on nothing but the rows.
 *
 * <p>The shard is divided into spans of one number of rows, so that a resume can seek to a span.
 * That number is {@code shuffle_buffer}, or else as many rows as make 128 MiB at the mean size of
 * the shard's first 1,024. A span is one window. But by default, where later rows are larger than
 * the first, a window also ends once it has 144 MiB, and the span's rest makes further windows.
 * Text counts as UTF-16, however it is stored.
 */
final class WindowSizes {
  private static final long DEFAULT_BYTES = Spread.WINDOW_BYTES;
  private static final long MOST_BYTES = DEFAULT_BYTES + DEFAULT_BYTES / 8;
  private static final int SAMPLE_ROWS = 1024;

  private final boolean byBytes;
  private final long limit;

  /** The rows of a span, or 0 until the sample is complete. */
  private long span;

  /** The row of the shard at which the window starts, and what it has so far. */
  private long start;

  private long rows;
  private long bytes;

  /**
   * @param shuffleBuffer 0 for the default
   * @param span 0 unless an earlier run has found it
   * @param limit the shard's rows, where the reader goes on beyond them
   */
  WindowSizes(long shuffleBuffer, long span, long limit) {
    byBytes = shuffleBuffer == 0;
    this.span = byBytes ? span : shuffleBuffer;
    this.limit = limit;
  }

  long span() {
    return span;
  }

  long start() {
    return start;
  }

  long rows() {
    return rows;
  }

  /** The most rows that the window may still take; 0 once it is full. */
  long room() {
    long most = span == 0 ? SAMPLE_ROWS : span - start % span;
    return byBytes && bytes >= MOST_BYTES ? 0 : Math.min(most, limit - start) - rows;
  }

  /** Counts rows of a table, as many of {@code most} as belong to the window, and says how many. */
  long admit(Table table, long from, long most, long rowBytes) {
    long count = Math.min(most, room());
    long ceiling = span == 0 ? DEFAULT_BYTES : MOST_BYTES;
    long added = byBytes ? bytesOf(table, from, count, rowBytes) : 0;
    if (bytes + added > ceiling) {
      added = bytesOf(table, from, 1, rowBytes);
      for (count = 1; bytes + added < ceiling; count++) {
        added += bytesOf(table, from + count, 1, rowBytes);
      }
    }
    rows += count;
    bytes += added;
    if (span == 0 && (rows == SAMPLE_ROWS || bytes >= DEFAULT_BYTES)) {
      span = Math.max(rows, DEFAULT_BYTES * rows / bytes);
    }
    return count;
  }

  /** Starts an empty window at a row of the shard: after the last, or at the start of a span. */
  void begin(long row) {
    start = row;
    rows = 0;
    bytes = 0;
  }

  private static long bytesOf(Table table, long from, long count, long rowBytes) {
    long bytes = count * rowBytes;
    for (Part part : table.parts()) {
      if (part.form().varies()) {
        long start = part.start(from);
        long values = part.start(from + count) - start;
        bytes +=
            part.form().kind() == Form.Kind.TEXT
                ? Utf8.chars(part.values().address() + start, values) * Character.BYTES
                : values * part.form().width();
      }
    }
    return bytes;
  }
}
