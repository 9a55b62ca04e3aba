package org.pybridge.internal.ipcwriter;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.ipcwriter.ArrowMetadata.Pair;
import org.pybridge.internal.memory.RawMemory;

/** The buffers of one record batch. They are laid out first, since its header comes before them. */
final class ArrowBody {
  private static final int ALIGNMENT = 64;

  final List<Pair> nodes = new ArrayList<>();
  final List<Pair> buffers = new ArrayList<>();
  long bytes;

  private final ByteSink sink;

  /** For each buffer, what writes it. */
  private final List<Runnable> writers = new ArrayList<>();

  /** Each list column's offsets must start at 0, and end with its items. */
  ArrowBody(ByteSink sink, List<Column> columns) {
    this.sink = sink;
    columns.forEach(this::add);
  }

  /** The bytes from a position to the next aligned one. */
  static int padding(long position) {
    return (int) (-position & (ALIGNMENT - 1));
  }

  void write() {
    for (Runnable writer : writers) {
      writer.run();
      sink.zeros(padding(sink.position()));
    }
  }

  private void add(Column column) {
    if (column instanceof Column.Numbers numbers) {
      addNode(numbers.size(), numbers.nulls());
      addValues(numbers);
    } else if (column instanceof Column.Lists lists) {
      addNode(lists.size(), lists.nulls());
      if (lists.length() < 0) {
        addMemory(lists.offsets(), (lists.size() + 1) * Long.BYTES);
      }
      add(lists.items());
    } else {
      addText(((Column.Texts) column).values());
    }
  }

  private void addNode(long size, BitSet nulls) {
    int count = nulls == null ? 0 : nulls.cardinality();
    nodes.add(new Pair(size, count));
    if (count == 0) {
      addBuffer(0, () -> {});
      return;
    }
    BitSet valid = (BitSet) nulls.clone();
    valid.flip(0, (int) size);
    byte[] bits = Arrays.copyOf(valid.toByteArray(), (int) ((size + 7) / Byte.SIZE));
    addBuffer(bits.length, () -> sink.write(bits));
  }

  private void addValues(Column.Numbers column) {
    int width = Casts.width(column.dtype());
    long size = column.size();
    if (column.dtype() == DType.BOOL) {
      long packed = (size + 7) / Byte.SIZE;
      addBuffer(packed, () -> pack(column, sink.reserve(packed)));
    } else if (column.stride() == width) {
      addMemory(column.address(), size * width);
    } else {
      addBuffer(
          size * width,
          () -> {
            long out = sink.reserve(size * width);
            Copies.strided(column.address(), column.stride(), out, width, size, width);
          });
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

  private void addText(List<String> strings) {
    BitSet nulls = new BitSet();
    List<byte[]> encoded = new ArrayList<>(strings.size());
    long[] offsets = new long[strings.size() + 1];
    for (int i = 0; i < strings.size(); i++) {
      String string = strings.get(i);
      nulls.set(i, string == null);
      encoded.add(string == null ? new byte[0] : string.getBytes(UTF_8));
      offsets[i + 1] = offsets[i] + encoded.get(i).length;
    }
    addNode(strings.size(), nulls);
    long offsetBytes = (long) offsets.length * Long.BYTES;
    addBuffer(
        offsetBytes, () -> RawMemory.copyIn(offsets, 0, offsets.length, sink.reserve(offsetBytes)));
    addBuffer(offsets[strings.size()], () -> encoded.forEach(sink::write));
  }

  private void addMemory(long address, long length) {
    addBuffer(length, () -> sink.write(address, length));
  }

  private void addBuffer(long length, Runnable writer) {
    buffers.add(new Pair(bytes, length));
    writers.add(writer);
    bytes += length + padding(length);
  }
}
