package org.pybridge.internal.memory;

/**
 * A few words from all over some memory, so that reading them costs the same at any size. Saved
 * states hold hashes of samples, so the choice of words is part of their format.
 */
public final class Sample {
  private static final int USUAL_WORDS = 64;
  private static final long ODD = 0x9e3779b97f4a7c15L;

  private final long address;
  private final long bytes;
  private final int width;
  final int count;

  /** Each point lies in a stretch of its own, of this many bytes. */
  private final long stretch;

  public Sample(long address, long bytes) {
    this(address, bytes, USUAL_WORDS);
  }

  /** Memory of no more than {@code words} words, at least eight, is covered whole. */
  public Sample(long address, long bytes, int words) {
    this.address = address;
    this.bytes = bytes;
    width = bytes < Long.BYTES ? 1 : Long.BYTES;
    count = (int) Math.min(width == 1 ? bytes : (bytes + Long.BYTES - 1) / Long.BYTES, words);
    stretch = Math.max(bytes / words, width);
  }

  /** The memory must be valid. */
  public long hash() {
    long sum = bytes;
    for (int i = 0; i < count; i++) {
      long word = read(offset(i));
      long product = (word ^ (word >>> 32) ^ (i * ODD)) * ODD;
      sum += product ^ (product >>> 29);
    }
    return sum;
  }

  /** Reads the points between two addresses, and needs no other memory to be valid. */
  void read(long[] words, long from, long to) {
    for (int i = 0; i < count; i++) {
      long offset = offset(i);
      words[i] = isWithin(offset, from, to) ? read(offset) : words[i];
    }
  }

  /** Likewise compares them. */
  boolean differs(long[] words, long from, long to) {
    for (int i = 0; i < count; i++) {
      long offset = offset(i);
      if (isWithin(offset, from, to) && read(offset) != words[i]) {
        return true;
      }
    }
    return false;
  }

  private boolean isWithin(long offset, long from, long to) {
    return address + offset >= from && address + offset + width <= to;
  }

  /** At even distances, the points might all fall into one column of a table. */
  private long offset(int point) {
    if (point == count - 1) {
      return bytes - width;
    }
    long within = Math.multiplyHigh((point * ODD) >>> 1, 2 * stretch);
    return (point * stretch + within) & -width;
  }

  private long read(long offset) {
    return width == 1 ? RawMemory.getByte(address + offset) : RawMemory.getLong(address + offset);
  }
}
