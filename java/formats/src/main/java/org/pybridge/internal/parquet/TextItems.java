package org.pybridge.internal.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.parquet.column.values.ValuesReader;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.footer.ParquetLeaf;

/** Strings, on the heap. */
final class TextItems extends Items {
  /** Stands for bytes that are not UTF-8, until their row is known. No UTF-8 decodes to it. */
  private static final String MALFORMED = "\uD800";

  private static final char REPLACEMENT = 0xFFFD;

  private final List<String> strings = new ArrayList<>();

  @Override
  void reserve(long more) {}

  @Override
  void read(ValuesReader reader, ParquetLeaf leaf, int count) {
    for (int i = 0; i < count; i++) {
      byte[] bytes = reader.readBytes().getBytesUnsafe();
      String string = new String(bytes, UTF_8);
      boolean sound =
          string.indexOf(REPLACEMENT) < 0 || Arrays.equals(string.getBytes(UTF_8), bytes);
      strings.add(sound ? string : MALFORMED);
    }
    size += count;
  }

  @Override
  void gatherChecked(Items dictionary, int[] ids, int count) {
    List<String> known = ((TextItems) dictionary).strings;
    for (int i = 0; i < count; i++) {
      strings.add(known.get(ids[i]));
    }
    size += count;
  }

  @Override
  void repeat(String value, int count) {
    strings.addAll(Collections.nCopies(count, value));
    size += count;
  }

  @Override
  void extend(int count) {
    repeat(null, count);
  }

  @Override
  void move(long from, long to) {
    strings.set((int) to, strings.get((int) from));
  }

  @Override
  void blank(long index, long before) {
    strings.set((int) index, null);
  }

  @Override
  Column finish() {
    misfitAt = strings.indexOf(MALFORMED);
    if (misfitAt >= 0) {
      throw new DataException("text that is not UTF-8", "Write it as binary, or leave it out of fields.");
    }
    return new Column.Texts(strings);
  }

  @Override
  public void close() {}
}
