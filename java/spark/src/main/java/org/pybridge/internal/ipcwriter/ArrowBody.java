package org.pybridge.internal.ipcwriter;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/**
 * The buffers of one record batch. They are laid out first, since its header comes before them.
 *
 * <p>Small buffers, and those that must be converted, are copied side by side. A large one is
 * written from where it is.
 */
final class ArrowBody implements AutoCloseable {
  private static final int ALIGNMENT = 64;
  private static final int LARGE = 256 << 10;
  private static final int MOST_AT_ONCE = 1 << 30;

  /** Bytes that follow the first {@code after} of the copied ones. */
  private record Large(long after, long address, long bytes) {}

  /** Each node's length and nulls. */
  final List<Long> nodes = new ArrayList<>();

  /** Each buffer's offset and length. */
  final List<Long> buffers = new ArrayList<>();

  long bytes;

  private final ColumnBuilder copied;
  private final List<Large> large = new ArrayList<>();

  ArrowBody(Workspace space) {
    copied = new ColumnBuilder(space).holdNumbers(DType.UINT8);
  }

  /** The bytes from a position to the next aligned one. */
  static int padding(long position) {
    return (int) (-position & (ALIGNMENT - 1));
  }

  /** A list column's offsets must start at 0, and end with its items. */
  void add(Column column) {
    if (column instanceof Column.Numbers numbers) {
      addNode(numbers.size(), numbers.nulls());
      addValues(numbers);
      return;
    }
    Column.Lists lists = column instanceof Column.Text text ? text.utf8() : (Column.Lists) column;
    addNode(lists.size(), lists.nulls());
    if (lists.length() < 0) {
      addMemory(lists.offsets(), (lists.size() + 1) * Long.BYTES);
    }
    if (column instanceof Column.Text) {
      addValues((Column.Numbers) lists.items());
    } else {
      add(lists.items());
    }
  }

  /** Writes the buffers, and is then empty. */
  void drainTo(WritableByteChannel channel) throws IOException {
    long done = 0;
    for (Large piece : large) {
      send(copied.address(done), piece.after() - done, channel);
      send(piece.address(), piece.bytes(), channel);
      done = piece.after();
    }
    send(copied.address(done), copied.size() - done, channel);
    List.of(nodes, buffers, large).forEach(List::clear);
    copied.clear();
    bytes = 0;
  }

  @Override
  public void close() {
    copied.close();
  }

  private void addNode(long size, BitSet nulls) {
    long count = nulls == null ? 0 : nulls.cardinality();
    Collections.addAll(nodes, size, count);
    byte[] bits = {};
    if (count > 0) {
      BitSet valid = (BitSet) nulls.clone();
      valid.flip(0, (int) size);
      bits = Arrays.copyOf(valid.toByteArray(), (int) ((size + 7) / Byte.SIZE));
    }
    RawMemory.copyIn(bits, 0, bits.length, addBuffer(bits.length, bits.length));
  }

  private void addValues(Column.Numbers column) {
    int width = Casts.width(column.dtype());
    long size = column.size();
    if (column.dtype() == DType.BOOL) {
      long packed = (size + 7) / Byte.SIZE;
      pack(column, addBuffer(packed, packed));
    } else if (column.stride() == width) {
      addMemory(column.address(), size * width);
    } else {
      long out = addBuffer(size * width, size * width);
      Copies.strided(column.address(), column.stride(), out, width, size, width);
    }
  }

  private static void pack(Column.Numbers booleans, long out) {
    long at = booleans.address();
    for (long left = booleans.size(); left > 0; left -= Byte.SIZE, out++) {
      int bits = 0;
      for (int bit = 0; bit < Math.min(left, Byte.SIZE); bit++, at += booleans.stride()) {
        bits |= (RawMemory.getByte(at) == 0 ? 0 : 1) << bit;
      }
      RawMemory.putByte(out, (byte) bits);
    }
  }

  private void addMemory(long address, long length) {
    if (length < LARGE) {
      RawMemory.copy(address, addBuffer(length, length), length);
    } else {
      large.add(new Large(copied.size(), address, length));
      addBuffer(length, 0);
    }
  }

  /** Pads it, and returns where the caller must at once put the bytes that it copies. */
  private long addBuffer(long length, long toCopy) {
    Collections.addAll(buffers, bytes, length);
    bytes += length + padding(length);
    long at = copied.extend(toCopy + padding(length));
    RawMemory.zero(at + toCopy, padding(length));
    return at;
  }

  private static void send(long address, long count, WritableByteChannel channel)
      throws IOException {
    for (long done = 0; done < count; ) {
      int piece = (int) Math.min(count - done, MOST_AT_ONCE);
      done += channel.write(RawMemory.asBuffer(address + done, piece, null));
    }
  }
}
