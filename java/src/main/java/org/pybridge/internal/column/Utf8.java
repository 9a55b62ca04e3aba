package org.pybridge.internal.column;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import org.pybridge.internal.StringLists;
import org.pybridge.internal.Utf8List;
import org.pybridge.internal.memory.RawMemory;

/**
 * Text off the heap. A {@code String} may have a lone surrogate, which must arrive unchanged, so
 * that is encoded as if it were a character. A file's text may not have one.
 */
public final class Utf8 {
  private static final long HIGH_BITS = 0x8080808080808080L;

  /** The most bytes that one array on the heap is asked to hold. */
  private static final int MOST_BYTES = 1 << 30;

  private Utf8() {}

  /** Copies some values to the heap, where they become strings only if they are asked for. */
  public static List<String> strings(Column.Text text, long from, long count) {
    Column.Lists lists = text.utf8();
    long first = lists.start(from);
    long total = lists.start(from + count) - first;
    if (total > MOST_BYTES && count > 1) {
      List<String> both = new ArrayList<>(strings(text, from, count / 2));
      both.addAll(strings(text, from + count / 2, count - count / 2));
      return Collections.unmodifiableList(both);
    } else if (total > Integer.MAX_VALUE - Long.BYTES) {
      throw new DataException("A text has over 2 GiB. Cast its column to binary.");
    }
    byte[] bytes = new byte[(int) total];
    RawMemory.copyOut(text.at(from), bytes, 0, bytes.length);
    int[] offsets = new int[Math.toIntExact(count + 1)];
    for (int i = 0; i <= count; i++) {
      offsets[i] = (int) (lists.start(from + i) - first);
    }
    BitSet nulls = lists.nulls() == null ? new BitSet() : lists.nulls();
    return new Utf8List(bytes, offsets, nulls.get((int) from, (int) (from + count)));
  }

  /** As {@link #strings}, for all of some lists of {@link Column.Text}. A null has no items. */
  public static List<List<String>> lists(Column.Lists lists) {
    long first = lists.start(0);
    int[] offsets = new int[Math.toIntExact(lists.size() + 1)];
    BitSet nulls = lists.nulls() == null ? new BitSet() : (BitSet) lists.nulls().clone();
    Arrays.setAll(offsets, row -> Math.toIntExact(lists.start(row) - first));
    List<String> items = strings((Column.Text) lists.items(), first, offsets[offsets.length - 1]);
    return new StringLists(items, offsets, nulls).values();
  }

  /** One value, or null. */
  public static String string(Column.Textual text, long index) {
    if (text.isNull(index)) {
      return null;
    }
    return text instanceof Column.Coded coded
        ? strings(coded.dictionary().entries(), coded.code(index), 1).get(0)
        : strings((Column.Text) text, index, 1).get(0);
  }

  /** How many {@code char}s the text would have as a {@code String}. */
  public static long chars(long address, long bytes) {
    long chars = bytes;
    for (long at = address, end = at + bytes; (at = skipAscii(at, end)) < end; at++) {
      int part = RawMemory.getByte(at) & 0xff;
      chars += part >= 0xf0 ? 1 : part < 0xc0 ? -1 : 0;
    }
    return chars;
  }

  /** Throws, with the index of the row, unless a column's text at any depth is UTF-8. */
  public static void check(Column column) {
    if (!(column.innermost() instanceof Column.Text text)) {
      return;
    }
    long end = text.at(text.size());
    boolean ascii = skipAscii(text.at(0), end) == end;
    for (long i = 0; !ascii && i < text.size(); i++) {
      if (!text.utf8().isNull(i) && !isValid(text.at(i), text.at(i + 1))) {
        DataException error =
            new DataException(
                "text that is not UTF-8", "Write it as binary, or leave it out of fields.");
        throw error.at(column, error.at(text, i).rowIn(column));
      }
    }
  }

  /** Adds a string's bytes to a builder of {@code UINT8}. */
  public static void append(String text, ColumnBuilder bytes) {
    int length = text.length();
    long at = bytes.extend(length);
    int i = 0;
    for (; i < length && text.charAt(i) < 0x80; i++) {
      RawMemory.putByte(at + i, (byte) text.charAt(i));
    }
    if (i < length) {
      bytes.resize(bytes.size() - (length - i));
      appendAny(text, i, bytes);
    }
  }

  private static void appendAny(String text, int from, ColumnBuilder bytes) {
    long total = 0;
    for (int i = from, point; i < text.length(); i += Character.charCount(point)) {
      point = text.codePointAt(i);
      total += sizeOf(point);
    }
    long at = bytes.extend(total);
    for (int i = from, point; i < text.length(); i += Character.charCount(point)) {
      point = text.codePointAt(i);
      int size = sizeOf(point);
      int shift = 6 * (size - 1);
      RawMemory.putByte(at++, (byte) (size == 1 ? point : (0xff00 >> size) | (point >> shift)));
      while ((shift -= 6) >= 0) {
        RawMemory.putByte(at++, (byte) (0x80 | ((point >> shift) & 0x3f)));
      }
    }
  }

  private static int sizeOf(int point) {
    return point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  }

  private static boolean isValid(long start, long end) {
    for (long at = start; (at = skipAscii(at, end)) < end; ) {
      int lead = RawMemory.getByte(at++);
      int size = Integer.numberOfLeadingZeros(~lead << 24);
      if (size < 2 || size > 4 || end - at < size - 1) {
        return false;
      }
      int point = lead & (0x7f >> size);
      for (int i = 1; i < size; i++) {
        int next = RawMemory.getByte(at++);
        if ((next & 0xc0) != 0x80) {
          return false;
        }
        point = (point << 6) | (next & 0x3f);
      }
      boolean surrogate = point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE;
      if (sizeOf(point) != size || point > Character.MAX_CODE_POINT || surrogate) {
        return false;
      }
    }
    return true;
  }

  /** The first address from {@code start} on that has no ASCII character, or {@code end}. */
  private static long skipAscii(long start, long end) {
    long at = start;
    while (end - at >= Long.BYTES && (RawMemory.getLong(at) & HIGH_BITS) == 0) {
      at += Long.BYTES;
    }
    while (at < end && RawMemory.getByte(at) >= 0) {
      at++;
    }
    return at;
  }
}
