package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesUtils;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.RawMemory;

/**
 * Levels or dictionary ids, off the heap: runs that repeat a value, and runs of packed bits.
 * parquet-java's reader of them takes a call for each value, allocates whatever a run claims, and
 * makes up zeros for one that is cut short. Here the runs are measured first, and only sound values
 * are read.
 */
final class HybridRuns {
  /** A writer may fill out its last run to a whole block. */
  private static final int MOST_PADDING = 1024;

  /** One word has two values of up to this many bits, wherever in its first byte they start. */
  private static final int PAIRED_BITS = 28;

  private final ByteBufferInputStream stream;
  private final long address;
  private final int length;
  private final int bitWidth;

  // The rest of the current run: values that are packed from a bit on, or repeats of a value.
  private long packed;
  private long bit;
  private int repeats;
  private int repeated;

  /** The values that the sound runs still have. */
  private long left;

  /** The value of all runs, if they all repeat one; else -1. */
  private int only = -1;

  /** {@code most} is how many values the page may have. */
  HybridRuns(ByteBuffer bytes, int bitWidth, int most) throws IOException {
    if (bitWidth < 0 || bitWidth > Integer.SIZE) {
      throw DataException.corrupt("a page claims values of %d bits", bitWidth);
    }
    this.bitWidth = bitWidth;
    stream = ByteBufferInputStream.wrap(bytes.slice());
    address = RawMemory.addressOf(bytes, 1);
    length = bytes.remaining();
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
      throw DataException.corrupt("a page of %d bytes claims %d of levels", page.limit(), length);
    }
    page.position(page.position() + length);
    return page.slice(page.position() - length, length);
  }

  /** Whether there are that many values, and they are all this one. */
  boolean areAll(int value, int count) {
    return only == value && left >= count;
  }

  void read(int[] to, int count) throws IOException {
    claim(count);
    for (int done = 0, some; done < count; done += some) {
      some = nextRun(count - done);
      if (repeats > 0) {
        Arrays.fill(to, done, done + some, repeated);
        repeats -= some;
      } else {
        unpack(to, done, done + some);
      }
    }
  }

  /** Reads that many values, and tells the index of each that is 0. Other runs take one step. */
  void findZeros(int count, IntConsumer zeros) throws IOException {
    claim(count);
    int[] values = new int[64];
    for (int done = 0, some; done < count; done += some) {
      some = nextRun(count - done);
      if (repeats > 0) {
        for (int i = 0; repeated == 0 && i < some; i++) {
          zeros.accept(done + i);
        }
        repeats -= some;
      } else {
        some = Math.min(some, values.length);
        unpack(values, 0, some);
        for (int i = 0; i < some; i++) {
          if (values[i] == 0) {
            zeros.accept(done + i);
          }
        }
      }
    }
  }

  private void claim(int count) {
    if (count > left) {
      throw DataException.corrupt("a page has fewer levels or dictionary ids than it claims");
    }
    left -= count;
  }

  /** Returns how many of so many values the current run has, or else the next. */
  private int nextRun(int most) throws IOException {
    if (repeats == 0 && packed == 0) {
      int header = BytesUtils.readUnsignedVarInt(stream);
      if ((header & 1) == 0) {
        repeats = header >>> 1;
        repeated = BytesUtils.readIntLittleEndianPaddedOnBitWidth(stream, bitWidth);
      } else {
        packed = 8L * (header >>> 1);
        bit = stream.position() * Byte.SIZE;
        stream.skipFully(Math.min(packed / Byte.SIZE * bitWidth, stream.available()));
      }
    }
    return (int) Math.min(repeats + packed, most);
  }

  /** It reads whole words only where they lie within the bytes. */
  private void unpack(int[] to, int from, int end) {
    int width = bitWidth;
    int mask = (int) ((1L << width) - 1);
    long start = address;
    long at = bit;
    long inWords = ((length - (long) Long.BYTES) * Byte.SIZE - at) / Math.max(width, 1);
    int paired = width > PAIRED_BITS ? from : from + (int) Math.min(end - from, inWords) - 1;
    int i = from;
    for (; i < paired; i += 2, at += 2L * width) {
      long word = RawMemory.getLong(start + (at >>> 3)) >>> (at & 7);
      to[i] = (int) word & mask;
      to[i + 1] = (int) (word >>> width) & mask;
    }
    for (; i < end; i++, at += width) {
      long word = 0;
      for (long next = Math.min((at + width + 7) >>> 3, length); next > at >>> 3; next--) {
        word = word << Byte.SIZE | Byte.toUnsignedLong(RawMemory.getByte(start + next - 1));
      }
      to[i] = (int) (word >>> (at & 7)) & mask;
    }
    bit = at;
    packed -= end - from;
  }
}
