package org.pybridge.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;

/** Strings. Spark's may hold any bytes, and Arrow's must be UTF-8. */
final class TextCollector extends ColumnCollector {
  /** About what the heap takes for a string besides its characters. */
  private static final int OVERHEAD = 48;

  private final List<String> strings = new ArrayList<>();
  private long bytes;

  @Override
  void add(SpecializedGetters holder, int ordinal) {
    byte[] encoded = holder.getUTF8String(ordinal).getBytes();
    String text = new String(encoded, UTF_8);
    // That constructor puts U+FFFD in place of what it cannot decode, but text may hold one too.
    if (text.indexOf(0xFFFD) >= 0 && !Arrays.equals(text.getBytes(UTF_8), encoded)) {
      throw new DataException("text that is not UTF-8", "Decode it, or cast the column to binary.");
    }
    strings.add(text);
    bytes += OVERHEAD + encoded.length;
  }

  @Override
  void addNull() {
    strings.add(null);
    bytes += OVERHEAD;
  }

  @Override
  long bytes() {
    return bytes;
  }

  @Override
  Column column() {
    return new Column.Texts(strings);
  }

  @Override
  void clear() {
    strings.clear();
    bytes = 0;
  }

  @Override
  void close() {}
}
