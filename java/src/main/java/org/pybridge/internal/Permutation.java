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

  /** The finaliser of SplitMix64. */
  private static long mix(long value) {
    long z = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }
}
