package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The entries at which rows start, in a page of lists that are one deep. Pages of vectors with one
 * length mostly have the same levels as the page before, and those are not decoded again.
 */
final class RowStarts {
  /** Bounds the heap that this takes. A larger page is read entry by entry. */
  static final int MOST_ENTRIES = 1 << 24;

  int[] starts = new int[16];
  int count;

  private byte[] lastLevels = {};
  private int lastEntries = -1;

  void find(ByteBuffer levels, int entries) throws IOException {
    if (entries == lastEntries && levels.equals(ByteBuffer.wrap(lastLevels))) {
      return;
    }
    count = 0;
    new HybridRuns(levels, 1, entries).findZeros(entries, this::add);
    lastEntries = entries;
    lastLevels = new byte[levels.remaining()];
    levels.get(0, lastLevels);
  }

  private void add(int entry) {
    if (count == starts.length) {
      starts = Arrays.copyOf(starts, 2 * count);
    }
    starts[count++] = entry;
  }
}
