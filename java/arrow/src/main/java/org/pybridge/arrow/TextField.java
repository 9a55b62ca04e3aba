package org.pybridge.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.pybridge.Batch;

/** A column of text, in any of Arrow's layouts, as strings. */
final class TextField {
  private TextField() {}

  static boolean accepts(Values values) {
    return switch (values.vector().getMinorType()) {
      case VARCHAR, LARGEVARCHAR, VIEWVARCHAR -> true;
      default -> false;
    };
  }

  static void add(Column column, Values values, Batch batch) {
    VariableWidthFieldVector text = (VariableWidthFieldVector) values.vector();
    List<String> strings = new ArrayList<>(column.rows());
    for (int row = 0; row < column.rows(); row++) {
      int at = values.locate(row);
      strings.add(at == Values.NULL ? null : decode(text.get(at), column, row));
    }
    batch.putStrings(column.name(), strings);
  }

  private static String decode(byte[] bytes, Column column, int row) {
    String text = new String(bytes, UTF_8);
    // That constructor puts U+FFFD in place of what it cannot decode, but text may hold one too.
    if (text.indexOf(0xFFFD) >= 0 && !Arrays.equals(text.getBytes(UTF_8), bytes)) {
      throw column.malformed("its text in row %d is not UTF-8".formatted(row));
    }
    return text;
  }
}
