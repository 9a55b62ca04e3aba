package org.pybridge.internal.column;

import org.pybridge.internal.memory.RawMemory;

/** Copies many small items. A call of the general copy costs more than such an item. */
public final class Copies {
  /** Up to this many bytes, a loop over words beats the general copy. */
  private static final int SMALL = 64;

  private static final int LINE = 64;

  /** Keeps the JIT from dropping the reads of {@link #fetch}. Writes would slow all workers. */
  @SuppressWarnings("UnusedVariable")
  private static int sink;

  private Copies() {}

  /**
   * Brings so many bytes at each address into the cache. Reads in a tight loop wait for memory
   * together, as copies would not. After four lines, the processor fetches ahead by itself.
   */
  public static void fetch(long[] addresses, int count, long bytes) {
    long last = bytes - 1;
    int sum = 0;
    if (bytes > LINE) {
      long third = Math.min(2 * LINE, last);
      long fourth = Math.min(3 * LINE, last);
      for (int i = 0; i < count; i++) {
        long at = addresses[i];
        sum += RawMemory.getByte(at) + RawMemory.getByte(at + LINE) + RawMemory.getByte(at + third);
        sum += RawMemory.getByte(at + fourth) + RawMemory.getByte(at + last);
      }
    } else if (bytes > 0) {
      for (int i = 0; i < count; i++) {
        sum += RawMemory.getByte(addresses[i]) + RawMemory.getByte(addresses[i] + last);
      }
    }
    if (sum == Integer.MIN_VALUE) {
      sink = sum;
    }
  }

  /** As much of a count as an {@code int} loop can take, which the JIT compiles far better. */
  public static int slice(long count) {
    return (int) Math.min(count, 1 << 20);
  }

  /**
   * Copies items of {@code width} bytes, which are {@code stride} apart and become {@code step}.
   */
  public static void strided(long from, long stride, long to, long step, long count, long width) {
    if (stride == width && step == width) {
      one(from, to, count * width);
      return;
    }
    for (int done; count > 0; count -= done, from += done * stride, to += done * step) {
      done = slice(count);
      if (width == Long.BYTES) {
        longs(from, stride, to, step, done);
      } else if (width == Integer.BYTES) {
        ints(from, stride, to, step, done);
      } else {
        for (int i = 0; i < done; i++) {
          one(from + i * stride, to + i * step, width);
        }
      }
    }
  }

  /** Copies the item at {@code offset} of each record, and lays the items {@code step} apart. */
  public static void gather(
      long[] records, int count, long offset, long to, long step, long width) {
    if (width == Long.BYTES) {
      for (int i = 0; i < count; i++, to += step) {
        RawMemory.putLong(to, RawMemory.getLong(records[i] + offset));
      }
    } else if (width == Integer.BYTES) {
      for (int i = 0; i < count; i++, to += step) {
        RawMemory.putInt(to, RawMemory.getInt(records[i] + offset));
      }
    } else {
      for (int i = 0; width > 0 && i < count; i++, to += step) {
        one(records[i] + offset, to, width);
      }
    }
  }

  /** The reverse of {@link #gather}, for items that lie side by side. */
  public static void scatter(long from, long width, long[] records, int count, long offset) {
    if (width == Long.BYTES) {
      for (int i = 0; i < count; i++, from += Long.BYTES) {
        RawMemory.putLong(records[i] + offset, RawMemory.getLong(from));
      }
    } else if (width == Integer.BYTES) {
      for (int i = 0; i < count; i++, from += Integer.BYTES) {
        RawMemory.putInt(records[i] + offset, RawMemory.getInt(from));
      }
    } else {
      for (int i = 0; width > 0 && i < count; i++, from += width) {
        one(from, records[i] + offset, width);
      }
    }
  }

  /** Copies the items of a table that have these numbers, and lays them side by side. */
  public static void lookUp(long table, long stride, int[] ids, int count, long to, int width) {
    if (width == Long.BYTES && stride == width) {
      lookUpLongs(table, ids, count, to);
    } else if (width == Integer.BYTES && stride == width) {
      lookUpInts(table, ids, count, to);
    } else {
      for (int i = 0; i < count; i++) {
        put(get(table + stride * ids[i], width), width, to + (long) width * i);
      }
    }
  }

  private static void lookUpLongs(long table, int[] ids, int count, long to) {
    for (int i = 0; i < count; i++, to += Long.BYTES) {
      RawMemory.putLong(to, RawMemory.getLong(table + ((long) ids[i] << 3)));
    }
  }

  private static void lookUpInts(long table, int[] ids, int count, long to) {
    for (int i = 0; i < count; i++, to += Integer.BYTES) {
      RawMemory.putInt(to, RawMemory.getInt(table + ((long) ids[i] << 2)));
    }
  }

  public static void one(long from, long to, long bytes) {
    if (bytes > SMALL) {
      RawMemory.copy(from, to, bytes);
    } else if (bytes >= Long.BYTES) {
      long last = bytes - Long.BYTES;
      for (long at = 0; at < last; at += Long.BYTES) {
        RawMemory.putLong(to + at, RawMemory.getLong(from + at));
      }
      RawMemory.putLong(to + last, RawMemory.getLong(from + last));
    } else {
      for (long at = 0; at < bytes; at++) {
        RawMemory.putByte(to + at, RawMemory.getByte(from + at));
      }
    }
  }

  /** Reads a whole number of {@code width} bytes, with its sign. */
  public static long get(long from, int width) {
    return switch (width) {
      case Long.BYTES -> RawMemory.getLong(from);
      case Integer.BYTES -> RawMemory.getInt(from);
      case Short.BYTES -> RawMemory.getShort(from);
      default -> RawMemory.getByte(from);
    };
  }

  /** Writes the low {@code width} bytes of some bits. */
  public static void put(long bits, int width, long to) {
    if (width == Long.BYTES) {
      RawMemory.putLong(to, bits);
    } else if (width == Integer.BYTES) {
      RawMemory.putInt(to, (int) bits);
    } else if (width == Short.BYTES) {
      RawMemory.putShort(to, (short) bits);
    } else {
      RawMemory.putByte(to, (byte) bits);
    }
  }

  /** As {@link #put}, for several values side by side. */
  public static void repeat(long bits, int width, long to, long count) {
    long first = Math.min(count, SMALL);
    for (int i = 0; i < first; i++) {
      put(bits, width, to + (long) i * width);
    }
    for (long done = first * width, all = count * width; done < all; done *= 2) {
      RawMemory.copy(to, to + done, Math.min(done, all - done));
    }
  }

  private static void longs(long from, long stride, long to, long step, int count) {
    for (int i = 0; i < count; i++, from += stride, to += step) {
      RawMemory.putLong(to, RawMemory.getLong(from));
    }
  }

  private static void ints(long from, long stride, long to, long step, int count) {
    for (int i = 0; i < count; i++, from += stride, to += step) {
      RawMemory.putInt(to, RawMemory.getInt(from));
    }
  }
}
