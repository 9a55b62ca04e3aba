package org.pybridge.internal.dataset;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Field;

/**
 * One way to read a column. A decimal is usually read as int64 if its scale is 0, and else as the
 * nearest float64. No cast could get from one to the other for every value, so a field that wants
 * the other has a reading of its own.
 *
 * @param element what to read the innermost values as
 * @param title starts an error about a value. It names the field whose own reading this is
 */
public record Reading(String column, Element element, String title) implements Serializable {
  /** One for each of a field's columns, in order. {@code usual} gives a column's own element. */
  public static List<Reading> of(Field field, Function<String, Element> usual) {
    List<Reading> readings = new ArrayList<>();
    for (String column : field.columns()) {
      Element own = usual.apply(column);
      Element wanted = field.dtype() == null ? own : own.readAs(field.dtype());
      String title =
          wanted.equals(own) ? "The column \"" + column + "\"" : field.title(readings.size());
      readings.add(new Reading(column, wanted, title));
    }
    return readings;
  }
}
