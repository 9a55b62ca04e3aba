package org.pybridge.internal.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.values.bitpacking.BytePacker;
import org.apache.parquet.column.values.bitpacking.Packer;
import org.pybridge.internal.column.DataException;

/**
 * Levels or dictionary ids: runs that repeat a value, and runs of bits that parquet-java unpacks.
 * Its own reader of runs takes a call for each value, allocates whatever a run claims, and makes up
 * zeros for one that is cut short. Here the runs are measured first, and only sound values are
 * read.
 */
final class HybridRuns {
  /** A writer may fill out its last run to a whole block. */
  private static final int MOST_PADDING = 1024;

  /** Bits are packed in groups of eight values, and this many groups are unpacked at a time. */
  private static final int GROUPS = 64;

  private final ByteBufferInputStream stream;
  private final int bitWidth;
  private final BytePacker packer;
  private final byte[] packed;
  private final int[] unpacked = new int[8 * GROUPS];

  /** The range of {@link #unpacked} that is not read yet. */
  private int at;

  private int end;

  // The rest of the current run: groups that are still packed, or repeats of a value.
  private int groups;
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
    packer = Packer.LITTLE_ENDIAN.newBytePacker(bitWidth);
    packed = new byte[GROUPS * bitWidth];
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
    for (int done = 0; done < count; ) {
      if (at < end) {
        int some = Math.min(end - at, count - done);
        System.arraycopy(unpacked, at, to, done, some);
        at += some;
        done += some;
      } else if (repeats > 0) {
        int some = Math.min(repeats, count - done);
        Arrays.fill(to, done, done + some, repeated);
        repeats -= some;
        done += some;
      } else if (groups > 0) {
        unpack();
      } else {
        beginRun();
      }
    }
  }

  /** Reads that many values, and tells the index of each that is 0. Other runs take one step. */
  void findZeros(int count, IntConsumer zeros) throws IOException {
    claim(count);
    for (int done = 0; done < count; ) {
      if (at < end) {
        for (; at < end && done < count; at++, done++) {
          if (unpacked[at] == 0) {
            zeros.accept(done);
          }
        }
      } else if (repeats > 0) {
        int some = Math.min(repeats, count - done);
        for (int i = 0; repeated == 0 && i < some; i++) {
          zeros.accept(done + i);
        }
        repeats -= some;
        done += some;
      } else if (groups > 0) {
        unpack();
      } else {
        beginRun();
      }
    }
  }

  private void claim(int count) {
    if (count > left) {
      throw DataException.corrupt("a page has fewer levels or dictionary ids than it claims");
    }
    left -= count;
  }

  private void beginRun() throws IOException {
    int header = BytesUtils.readUnsignedVarInt(stream);
    if ((header & 1) == 0) {
      repeats = header >>> 1;
      repeated = BytesUtils.readIntLittleEndianPaddedOnBitWidth(stream, bitWidth);
    } else {
      groups = header >>> 1;
    }
  }

  /** Whatever it unpacks from beyond the page's end is not among the sound values. */
  @SuppressWarnings("deprecation") // The overload that replaces it reads a ByteBuffer.
  private void unpack() throws IOException {
    int some = Math.min(groups, GROUPS);
    stream.readNBytes(packed, 0, Math.min(some * bitWidth, stream.available()));
    for (int group = 0; group < some; group += 4) {
      packer.unpack32Values(packed, group * bitWidth, unpacked, group * 8);
    }
    groups -= some;
    at = 0;
    end = some * 8;
  }
}
