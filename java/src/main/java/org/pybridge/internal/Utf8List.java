package org.pybridge.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.AbstractList;
import java.util.BitSet;
import java.util.RandomAccess;

/**
 * Strings that are kept as UTF-8, and so can pass to Python with no {@code String} for each. It
 * never changes. Its maker vouches for the encoding, in which a lone surrogate counts as a
 * character.
 */
public final class Utf8List extends AbstractList<String> implements RandomAccess {
  private static final char REPLACEMENT = 0xfffd;

  private final byte[] bytes;
  private final int[] offsets;
  private final BitSet nulls;

  /** Takes over its arguments. {@code offsets} has each string's start, and the last one's end. */
  public Utf8List(byte[] bytes, int[] offsets, BitSet nulls) {
    this.bytes = bytes;
    this.offsets = offsets;
    this.nulls = nulls;
  }

  @Override
  public int size() {
    return offsets.length - 1;
  }

  @Override
  public String get(int index) {
    int length = offsets[index + 1] - offsets[index];
    if (nulls.get(index)) {
      return null;
    }
    String text = new String(bytes, offsets[index], length, UTF_8);
    if (text.indexOf(REPLACEMENT) < 0) {
      return text;
    }
    int[] points = new int[length];
    return new String(points, 0, codePoints(index, points));
  }

  /** The code points of one string, or -1 for a null. */
  public int length(int index) {
    int count = 0;
    for (int at = offsets[index], end = offsets[index + 1]; at < end; at++) {
      count += (bytes[at] & 0xc0) == 0x80 ? 0 : 1;
    }
    return nulls.get(index) ? -1 : count;
  }

  /** Decodes a string that is not null to the start of an array, and returns its length. */
  public int codePoints(int index, int[] points) {
    int count = 0;
    for (int at = offsets[index], end = offsets[index + 1]; at < end; at++) {
      int part = bytes[at];
      if (part >= 0) {
        points[count++] = part;
      } else if ((part & 0x40) == 0) {
        points[count - 1] = (points[count - 1] << 6) | (part & 0x3f);
      } else {
        points[count++] = part & (0x7f >> Integer.numberOfLeadingZeros(~part << 24));
      }
    }
    return count;
  }
}
