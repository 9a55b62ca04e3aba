package org.pybridge.internal.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/**
 * Text, or binary, which becomes lists of uint8.
 *
 * @param size the bytes of each value, or {@link ListType#ANY}
 */
public record BytesType(boolean text, int size) implements ArrayType {
  @Override
  public Column take(Runs values, Room room) {
    return text ? strings(values.resolved()) : lists(values.resolved(), room);
  }

  @Override
  public ColumnType type() {
    Element element = Element.of(text ? Element.Kind.TEXT : Element.Kind.BINARY);
    return ColumnType.of(
        size == ColumnType.ANY
            ? element
            : new Element(element.kind(), "binary of " + size + " bytes", "", 0));
  }

  @Override
  public ArrayType reading(List<Integer> sizes, DType dtype) {
    return this;
  }

  private static Column strings(Runs runs) {
    String[] strings = new String[Math.toIntExact(runs.total)];
    long[] span = new long[2];
    byte[] bytes = new byte[64];
    for (int run = 0, at = 0; run < runs.count; at += (int) runs.length(run++)) {
      ArrowArray array = runs.array(run);
      for (int i = 0; array != null && i < runs.length(run); i++) {
        array.locate(runs.start(run) + i, span);
        if (span[1] > Integer.MAX_VALUE - Long.BYTES) {
          throw new DataException(row -> "has text of over 2 GiB in " + row + ". Cast it to binary.");
        }
        int length = (int) span[1];
        bytes = length > bytes.length ? new byte[length] : bytes;
        RawMemory.copyOut(span[0], bytes, 0, length);
        strings[at + i] = decode(bytes, length);
      }
    }
    return new Column.Texts(Arrays.asList(strings));
  }

  private static String decode(byte[] bytes, int length) {
    String text = new String(bytes, 0, length, UTF_8);
    // That constructor puts U+FFFD in place of what it cannot decode, but text may hold one too.
    if (text.indexOf(0xFFFD) >= 0
        && !Arrays.equals(text.getBytes(UTF_8), Arrays.copyOf(bytes, length))) {
      throw DataException.malformed(row -> "its text in " + row + " is not UTF-8");
    }
    return text;
  }

  private Column lists(Runs runs, Room room) {
    Buffer offsets = room.allocate(runs.total + 1, Long.BYTES);
    long[] addresses = new long[Math.toIntExact(runs.total)];
    long[] span = new long[2];
    long total = 0;
    RawMemory.putLong(offsets.address(), 0);
    for (int run = 0, at = 0; run < runs.count; run++) {
      ArrowArray array = runs.array(run);
      for (long i = runs.start(run), end = i + runs.length(run); i < end; i++) {
        if (array == null) {
          total += Math.max(size, 0);
        } else {
          array.locate(i, span);
          addresses[at] = span[0];
          total += span[1];
        }
        at++;
        RawMemory.putLong(offsets.address() + (long) at * Long.BYTES, total);
      }
    }
    Buffer bytes = room.allocate(total, 1);
    long start = 0;
    for (int i = 0; i < addresses.length; i++) {
      long end = RawMemory.getLong(offsets.address() + (i + 1L) * Long.BYTES);
      if (addresses[i] != 0) {
        Copies.one(addresses[i], bytes.address() + start, end - start);
      }
      start = end;
    }
    Column items = Column.Numbers.in(bytes, DType.UINT8, total, null);
    return size == ColumnType.ANY
        ? Column.Lists.varying(items, runs.total, offsets, runs.nulls())
        : Column.Lists.fixed(items, runs.total, size, runs.nulls());
  }
}
