package org.pybridge.internal;

import org.pybridge.internal.memory.RawMemory;

/** XXH64 with the seed 42: Spark's {@code xxhash64} of one value. Trained models depend on it. */
public final class XxHash {
  private static final long SEED = 42;
  private static final long P1 = 0x9e3779b185ebca87L;
  private static final long P2 = 0xc2b2ae3d27d4eb4fL;
  private static final long P3 = 0x165667b19e3779f9L;
  private static final long P4 = 0x85ebca77c2b2ae63L;
  private static final long P5 = 0x27d4eb2f165667c5L;
  private static final int STRIPE = 4 * Long.BYTES;

  private XxHash() {}

  /** Of a number's eight bytes, the lowest first. */
  public static long of(long value) {
    return avalanche(addWord(SEED + P5 + Long.BYTES, value));
  }

  public static long of(long address, long bytes) {
    long hash = (bytes < STRIPE ? SEED + P5 : stripes(address, bytes / STRIPE)) + bytes;
    int left = (int) (bytes & (STRIPE - 1));
    long at = address + bytes - left;
    for (; left >= Long.BYTES; left -= Long.BYTES, at += Long.BYTES) {
      hash = addWord(hash, RawMemory.getLong(at));
    }
    if (left >= Integer.BYTES) {
      long half = Integer.toUnsignedLong(RawMemory.getInt(at));
      hash = Long.rotateLeft(hash ^ (half * P1), 23) * P2 + P3;
      left -= Integer.BYTES;
      at += Integer.BYTES;
    }
    for (; left > 0; left--, at++) {
      hash = Long.rotateLeft(hash ^ (Byte.toUnsignedLong(RawMemory.getByte(at)) * P5), 11) * P1;
    }
    return avalanche(hash);
  }

  @SuppressWarnings("ConstantOverflow") // All its sums wrap.
  private static long stripes(long address, long count) {
    long a = SEED + P1 + P2;
    long b = SEED + P2;
    long c = SEED;
    long d = SEED - P1;
    for (long at = address, end = address + count * STRIPE; at < end; at += STRIPE) {
      a = round(a, RawMemory.getLong(at));
      b = round(b, RawMemory.getLong(at + 8));
      c = round(c, RawMemory.getLong(at + 16));
      d = round(d, RawMemory.getLong(at + 24));
    }
    long hash =
        Long.rotateLeft(a, 1)
            + Long.rotateLeft(b, 7)
            + Long.rotateLeft(c, 12)
            + Long.rotateLeft(d, 18);
    return merge(merge(merge(merge(hash, a), b), c), d);
  }

  private static long round(long lane, long word) {
    return Long.rotateLeft(lane + word * P2, 31) * P1;
  }

  private static long merge(long hash, long lane) {
    return (hash ^ round(0, lane)) * P1 + P4;
  }

  private static long addWord(long hash, long word) {
    return Long.rotateLeft(hash ^ round(0, word), 27) * P1 + P4;
  }

  private static long avalanche(long hash) {
    hash = (hash ^ (hash >>> 33)) * P2;
    hash = (hash ^ (hash >>> 29)) * P3;
    return hash ^ (hash >>> 32);
  }
}
