package org.pybridge.internal;

/**
 * A pseudo-random order of {@code 0..size-1}, in constant memory and with no set-up.
 *
 * <p>Saved positions are offsets into this order, so it is part of the state's format: it must
 * never change. It is an eight-round Feistel network over the next even power of two (at least
 * 2^8), applied again until the result is below {@code size}.
 */
public final class Permutation {
  private static final int ROUNDS = 8;
  private static final int LANES = 128;

  /** Up to this width, the results of a round for every half fit the cache. */
  private static final int TABLE_BITS = 13;

  private final long size;
  private final int halfBits;
  private final long[] keys = new long[ROUNDS];
  private final short[][] tables = new short[ROUNDS][];

  public Permutation(long size, long seed) {
    this.size = size;
    this.halfBits = Math.max(4, (65 - Long.numberOfLeadingZeros(Math.max(size - 1, 0))) / 2);
    for (int round = 0; round < ROUNDS; round++) {
      keys[round] = derive(derive(seed, size), round);
    }
  }

  /** Returns a seed that looks unrelated to those for other seeds and other values. */
  public static long derive(long seed, long value) {
    return mix(mix(seed) + (value + 1) * 0x9e3779b97f4a7c15L);
  }

  /** Returns the element at {@code position}, which must be below the size. */
  public long at(long position) {
    long mask = (1L << halfBits) - 1;
    long value = position;
    do {
      long left = value >>> halfBits;
      long right = value & mask;
      for (long key : keys) {
        long next = left ^ (mix(right + key) & mask);
        left = right;
        right = next;
      }
      value = (left << halfBits) | right;
    } while (Long.compareUnsigned(value, size) >= 0);
    return value;
  }

  /**
   * Fills an array with the elements from {@code first} on. Each round of {@link #at} waits for the
   * one before, so working on many values at once is several times as fast. One thread at a time
   * may call it.
   */
  public void fill(long first, long[] elements) {
    long[] lefts = new long[LANES];
    long[] rights = new long[LANES];
    int[] places = new int[LANES];
    long mask = (1L << halfBits) - 1;
    for (int next = 0, count = 0; next < elements.length || count > 0; ) {
      for (; count < LANES && next < elements.length; count++, next++) {
        lefts[count] = (first + next) >>> halfBits;
        rights[count] = (first + next) & mask;
        places[count] = next;
      }
      for (int round = 0; round < ROUNDS; round += 2) {
        if (halfBits <= TABLE_BITS) {
          twoRounds(lefts, rights, count, table(round), table(round + 1));
        } else {
          twoRounds(lefts, rights, count, keys[round], keys[round + 1], mask);
        }
      }
      count = keepUnfinished(lefts, rights, places, count, elements);
    }
  }

  private static void twoRounds(long[] lefts, long[] rights, int count, long a, long b, long mask) {
    for (int i = 0; i < count; i++) {
      long left = lefts[i] ^ (mix(rights[i] + a) & mask);
      lefts[i] = left;
      rights[i] ^= mix(left + b) & mask;
    }
  }

  private static void twoRounds(long[] lefts, long[] rights, int count, short[] a, short[] b) {
    for (int i = 0; i < count; i++) {
      long left = lefts[i] ^ a[(int) rights[i] & (a.length - 1)];
      lefts[i] = left;
      rights[i] ^= b[(int) left & (b.length - 1)];
    }
  }

  private short[] table(int round) {
    if (tables[round] == null) {
      short[] table = new short[1 << halfBits];
      for (int half = 0; half < table.length; half++) {
        table[half] = (short) (mix(half + keys[round]) & (table.length - 1));
      }
      tables[round] = table;
    }
    return tables[round];
  }

  /** Stores every value, and moves those that are not below the size to the front, with no jump. */
  private int keepUnfinished(long[] lefts, long[] rights, int[] places, int count, long[] out) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
      long value = (lefts[i] << halfBits) | rights[i];
      out[places[i]] = value;
      lefts[kept] = lefts[i];
      rights[kept] = rights[i];
      places[kept] = places[i];
      kept += (int) ((value | (size - 1 - value)) >>> 63);
    }
    return kept;
  }

  /** The finaliser of SplitMix64. */
  private static long mix(long value) {
    long z = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }
}
