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

  /** Up to this width, a half and the number of a round fit a {@code char}. */
  private static final int TABLE_BITS = 13;

  private final long size;
  private final int halfBits;
  private final long[] keys = new long[ROUNDS];

  /** Null until it is needed: see {@link #makeTable}. */
  private char[] table;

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
    long value = position;
    do {
      value = computed(value);
    } while (Long.compareUnsigned(value, size) >= 0);
    return value;
  }

  /**
   * Fills an array with the elements from {@code first} on. Each round of {@link #at} waits for the
   * one before, so working on many values at once is several times as fast. One thread at a time
   * may call it.
   */
  public void fill(long first, long[] elements) {
    if (table == null && halfBits <= TABLE_BITS) {
      table = makeTable();
    }
    int[] places = new int[elements.length];
    for (int i = 0; i < places.length; i++) {
      places[i] = i;
      elements[i] = first + i;
    }
    for (int count = places.length; count > 0; count = keepUnfinished(elements, places, count)) {
      pass(elements, places, count);
    }
  }

  private void pass(long[] values, int[] places, int count) {
    char[] rounds = table;
    for (int i = 0; i < count; i++) {
      int place = places[i];
      values[place] =
          rounds == null ? computed(values[place]) : lookedUp(rounds, (int) values[place]);
    }
  }

  /**
   * Keeps the places whose value is not below the size, with no jump. Within {@link #pass}, each
   * store would hold up the reads for the next value.
   */
  private int keepUnfinished(long[] values, int[] places, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
      long value = values[places[i]];
      places[kept] = places[i];
      kept += (int) ((value | (size - 1 - value)) >>> 63);
    }
    return kept;
  }

  private long computed(long value) {
    long mask = (1L << halfBits) - 1;
    long left = value >>> halfBits;
    long right = value & mask;
    for (int round = 0; round < ROUNDS; round += 2) {
      left ^= mix(right + keys[round]) & mask;
      right ^= mix(left + keys[round + 1]) & mask;
    }
    return (left << halfBits) | right;
  }

  /** As {@link #computed}. The masks of the indices only spare the JIT its range checks. */
  private int lookedUp(char[] rounds, int value) {
    int mask = (1 << halfBits) - 1;
    int left = value >>> halfBits;
    int right = value & mask;
    for (int round = 0; round < ROUNDS; round += 2) {
      left ^= rounds[right & (rounds.length - 1)];
      right ^= rounds[left & (rounds.length - 1)];
    }
    return (left & mask) << halfBits | (right & mask);
  }

  /**
   * The result of each round for each half, round after round. Above its own bits, a half carries
   * the number of the round that reads it next, and each entry also moves that number on.
   */
  private char[] makeTable() {
    char[] results = new char[ROUNDS << halfBits];
    int mask = (1 << halfBits) - 1;
    for (int i = 0; i < results.length; i++) {
      int round = i >>> halfBits;
      int onward = Math.max(round - 1, 0) ^ (round + 1) % ROUNDS;
      results[i] = (char) (onward << halfBits | (mix((i & mask) + keys[round]) & mask));
    }
    return results;
  }

  /** The finaliser of SplitMix64. */
  private static long mix(long value) {
    long z = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }
}
