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

  /** So many values are worked on at a time, and stay in the nearest cache. */
  private static final int BLOCK = 1024;

  private final long size;
  private final int halfBits;
  private final long[] keys = new long[ROUNDS];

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

  /**
   * Fills an array with the elements from {@code first} on, up to the size at most. Each round is a
   * loop over the halves of many values, which the JIT turns into vector instructions.
   */
  public void fill(long first, long[] elements) {
    long mask = (1L << halfBits) - 1;
    int[] places = new int[Math.min(elements.length, BLOCK)];
    long[] left = new long[places.length];
    long[] right = new long[places.length];
    for (int next = 0, count = 0; next < elements.length || count > 0; ) {
      for (; count < places.length && next < elements.length; count++, next++) {
        places[count] = next;
        left[count] = (first + next) >>> halfBits;
        right[count] = (first + next) & mask;
      }
      for (int round = 0; round < ROUNDS; round += 2) {
        round(left, right, count, keys[round], mask);
        round(right, left, count, keys[round + 1], mask);
      }
      count = keepUnfinished(left, right, places, count, elements);
    }
  }

  private static void round(long[] changed, long[] other, int count, long key, long mask) {
    for (int i = 0; i < count; i++) {
      changed[i] ^= mix(other[i] + key) & mask;
    }
  }

  /** Stores each value in its place, and keeps those that are not below the size, with no jump. */
  private int keepUnfinished(long[] left, long[] right, int[] places, int count, long[] elements) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
      long value = left[i] << halfBits | right[i];
      elements[places[i]] = value;
      left[kept] = left[i];
      right[kept] = right[i];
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
