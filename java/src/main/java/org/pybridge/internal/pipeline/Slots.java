package org.pybridge.internal.pipeline;

import org.pybridge.internal.column.Copies;
import org.pybridge.internal.memory.RawMemory;

/**
 * Copies fields into and out of some slots of a {@link Window}. A <em>narrow</em> field has longs
 * that the slots keep as ints. Whatever stores one returns whether they all fitted.
 */
final class Slots {
  final long[] addresses = new long[Window.BLOCK];
  int count;

  /** Stores the fixed bytes of a part's rows from {@code first} on. */
  boolean store(Part part, long first, long offset, long bytes, boolean narrow) {
    long[] columns = part.columns();
    if (columns == null) {
      long from = part.fixed().address() + first * bytes;
      if (narrow) {
        return storeNarrow(from, (int) (bytes / Long.BYTES), offset);
      }
      Copies.scatter(from, bytes, addresses, count, offset);
      return true;
    }
    int width = part.form().width();
    int kept = narrow ? Integer.BYTES : width;
    long skipped = first * width;
    boolean fit = true;
    int i = 0;
    for (; kept == Integer.BYTES && i + 1 < columns.length; i += 2, offset += Long.BYTES) {
      if (narrow) {
        fit &= storeNarrowPair(columns[i] + skipped, columns[i + 1] + skipped, offset);
      } else {
        storePair(columns[i] + skipped, columns[i + 1] + skipped, offset);
      }
    }
    for (; i < columns.length; i++, offset += kept) {
      if (narrow) {
        fit &= storeNarrow(columns[i] + skipped, 1, offset);
      } else {
        Copies.scatter(columns[i] + skipped, width, addresses, count, offset);
      }
    }
    return fit;
  }

  /** Lays a field of each slot side by side, with so many bytes for each. */
  void read(long offset, long to, long bytes, boolean narrow) {
    if (!narrow) {
      Copies.gather(addresses, count, offset, to, bytes, bytes);
      return;
    }
    int longs = (int) (bytes / Long.BYTES);
    for (int row = 0; row < count; row++, to += bytes) {
      widen(addresses[row] + offset, to, longs);
    }
  }

  static void widen(long from, long to, int count) {
    int i = 0;
    for (; i + 3 < count; i += 4, from += 4 * Integer.BYTES, to += 4 * Long.BYTES) {
      RawMemory.putLong(to, RawMemory.getInt(from));
      RawMemory.putLong(to + 8, RawMemory.getInt(from + 4));
      RawMemory.putLong(to + 16, RawMemory.getInt(from + 8));
      RawMemory.putLong(to + 24, RawMemory.getInt(from + 12));
    }
    for (; i < count; i++, from += Integer.BYTES, to += Long.BYTES) {
      RawMemory.putLong(to, RawMemory.getInt(from));
    }
  }

  private boolean storeNarrow(long from, int longs, long offset) {
    long lost = 0;
    for (int row = 0; row < count; row++) {
      long to = addresses[row] + offset;
      long end = from + (long) longs * Long.BYTES;
      for (; from < end; from += Long.BYTES, to += Integer.BYTES) {
        long value = RawMemory.getLong(from);
        lost |= value ^ (int) value;
        RawMemory.putInt(to, (int) value);
      }
    }
    return lost == 0;
  }

  private boolean storeNarrowPair(long left, long right, long offset) {
    long[] slots = addresses;
    long lost = 0;
    for (int row = 0, rows = count; row < rows; row++) {
      long one = RawMemory.getLong(left + 8L * row);
      long other = RawMemory.getLong(right + 8L * row);
      lost |= (one ^ (int) one) | (other ^ (int) other);
      RawMemory.putLong(slots[row] + offset, other << Integer.SIZE | (one & 0xffffffffL));
    }
    return lost == 0;
  }

  private void storePair(long left, long right, long offset) {
    long[] slots = addresses;
    for (int row = 0, rows = count; row < rows; row++) {
      long one = Integer.toUnsignedLong(RawMemory.getInt(left + 4L * row));
      long other = RawMemory.getInt(right + 4L * row);
      RawMemory.putLong(slots[row] + offset, other << Integer.SIZE | one);
    }
  }
}
