package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridDecoder;

/**
 * Levels or dictionary ids, through parquet-java's decoder. That allocates whatever a run claims,
 * and makes up zeros for a run that is cut short. So the runs are measured first, and it is never
 * asked for a value beyond the sound ones.
 */
final class Runs {
  /** A writer may fill out its last run to a whole block. */
  private static final int MOST_PADDING = 1024;

  private final RunLengthBitPackingHybridDecoder decoder;

  /** The values that the sound runs still have. */
  private long left;

  /** The value of all runs, if they all repeat one; else -1. */
  private int only = -1;

  /** {@code most} is how many values the page may have. */
  Runs(ByteBuffer bytes, int bitWidth, int most) throws IOException {
    decoder =
        new RunLengthBitPackingHybridDecoder(bitWidth, ByteBufferInputStream.wrap(bytes.slice()));
    ByteBufferInputStream in = ByteBufferInputStream.wrap(bytes.slice());
    while (left < most && in.available() > 0) {
      int header = BytesUtils.readUnsignedVarInt(in);
      long count = Integer.toUnsignedLong(header) >> 1;
      if (count == 0 || ((header & 1) == 1 && count * 8 > most - left + MOST_PADDING)) {
        break;
      } else if ((header & 1) == 0) {
        int value = BytesUtils.readIntLittleEndianPaddedOnBitWidth(in, bitWidth);
        only = left == 0 || value == only ? value : -1;
        left += count;
      } else {
        long there = Math.min(count * bitWidth, in.available());
        in.skipFully(there);
        only = -1;
        left += bitWidth == 0 ? count * 8 : there * 8 / bitWidth;
      }
    }
  }

  /** Takes runs that have their length before them from a buffer, which moves past them. */
  static ByteBuffer prefixed(ByteBuffer page) {
    return take(page, Integer.reverseBytes(page.getInt()));
  }

  static ByteBuffer take(ByteBuffer page, int length) {
    if (length < 0 || length > page.remaining()) {
      throw new Damage("a page of %d bytes claims %d of levels", page.limit(), length);
    }
    page.position(page.position() + length);
    return page.slice(page.position() - length, length);
  }

  /** Whether there are that many values, and they are all this one. */
  boolean areAll(int value, int count) {
    return only == value && left >= count;
  }

  void read(int[] to, int count) throws IOException {
    if (count > left) {
      throw new Damage("a page has fewer levels or dictionary ids than it claims");
    }
    left -= count;
    for (int i = 0; i < count; i++) {
      to[i] = decoder.readInt();
    }
  }
}
