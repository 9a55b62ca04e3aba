package org.pybridge.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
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
      strings.add(at == Values.NULL ? null : new String(text.get(at), UTF_8));
    }
    batch.putStrings(column.name(), strings);
  }
}
