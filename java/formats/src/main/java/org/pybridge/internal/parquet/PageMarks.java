package org.pybridge.internal.parquet;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.footer.ParquetFile.Extent;
import org.pybridge.internal.parquet.Pages.Page;

/**
 * Which rows start in the pages of one leaf in one row group, as far as any reader of this process
 * has counted them. Any thread may call it.
 *
 * @param depth the leaf's, on which the count depends
 */
record PageMarks(InputFile file, Extent extent, int depth) {
  /** A place between two pages, with the rows that start before it and any dictionary so far. */
  record Spot(long rows, long position, long entriesLeft, Page dictionary) {}

  record Mark(Spot before, Spot after) {}

  /** This many take about 16 MB of the heap. Beyond it all are forgotten, and counted anew. */
  private static final int MOST = 1 << 17;

  /** What a leaf takes besides its marks, in marks. */
  private static final int LEAF_COST = 4;

  private static final Map<PageMarks, TreeMap<Long, Mark>> KNOWN = new HashMap<>();
  private static int count;

  /** Returns the last known page whose first row is not after this one, or null. */
  Mark find(long row) {
    synchronized (KNOWN) {
      TreeMap<Long, Mark> marks = KNOWN.get(this);
      Map.Entry<Long, Mark> found = marks == null ? null : marks.floorEntry(row);
      return found == null ? null : found.getValue();
    }
  }

  void add(Mark mark) {
    synchronized (KNOWN) {
      if (count >= MOST) {
        KNOWN.clear();
        count = 0;
      }
      TreeMap<Long, Mark> marks = KNOWN.computeIfAbsent(this, absent -> new TreeMap<>());
      count += marks.isEmpty() ? LEAF_COST : 0;
      count += marks.put(mark.before.rows, mark) == null ? 1 : 0;
    }
  }
}
