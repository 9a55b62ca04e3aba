package org.pybridge.internal.arrow;

import org.pybridge.internal.column.Copies;
import org.pybridge.internal.memory.RawMemory;

/** Copies runs of values that need no conversion. A shuffled epoch spends its time here. */
final class Gather {
  /** Runs are fetched into the cache this many at a time, and then copied. */
  private static final int BLOCK = 128;

  private Gather() {}

  /** Takes resolved runs, and leaves the places of nulls as they are. */
  static void copy(Runs runs, int width, long out, long step) {
    if (runs.scale() == 1
        && runs.total() == runs.count()
        && runs.arrays().length == 1
        && runs.arrays()[0] != null) {
      lookUp(runs.arrays()[0].data, runs.starts(), runs.count(), width, out, step);
      return;
    }
    long[] from = new long[Math.min(BLOCK, runs.count())];
    long[] counts = new long[from.length];
    for (int first = 0; first < runs.count(); first += BLOCK) {
      int size = Math.min(BLOCK, runs.count() - first);
      long count = locate(runs, first, size, width, from, counts);
      if (count > 1) {
        Copies.fetch(from, size, count * width);
      }
      if (count == 1 || (count > 0 && step == width)) {
        Copies.gather(from, size, 0, out, count * step, count * width);
        out += size * count * step;
      } else {
        out = several(from, counts, size, width, out, step);
      }
    }
  }

  /**
   * Gives a null run the address 0. Returns the length that all have, or 0 if one differs or is
   * null.
   */
  private static long locate(
      Runs runs, int first, int size, int width, long[] from, long[] counts) {
    long common = runs.length(first);
    for (int i = 0; i < size; i++) {
      ArrowArray array = runs.array(first + i);
      from[i] = array == null ? 0 : array.data + runs.start(first + i) * width;
      counts[i] = runs.length(first + i);
      common = array != null && counts[i] == common ? common : 0;
    }
    return common;
  }

  /** Copies single values of one array. */
  private static void lookUp(long data, long[] rows, int count, int width, long out, long step) {
    if (width == Long.BYTES) {
      for (int i = 0; i < count; i++, out += step) {
        RawMemory.putLong(out, RawMemory.getLong(data + rows[i] * Long.BYTES));
      }
    } else if (width == Integer.BYTES) {
      for (int i = 0; i < count; i++, out += step) {
        RawMemory.putInt(out, RawMemory.getInt(data + rows[i] * Integer.BYTES));
      }
    } else {
      for (int i = 0; i < count; i++, out += step) {
        Copies.one(data + rows[i] * width, out, width);
      }
    }
  }

  private static long several(
      long[] from, long[] counts, int size, int width, long out, long step) {
    for (int i = 0; i < size; out += counts[i++] * step) {
      if (from[i] != 0) {
        Copies.strided(from[i], width, out, step, counts[i], width);
      }
    }
    return out;
  }
}
