package org.pybridge.internal.rows;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * One way to read a column. A decimal is usually read as the nearest float64, from which no cast
 * could get its digits back. So a field of integers has a <em>whole</em> reading of its own, which
 * gives int64 by {@link Casts#whole}.
 *
 * @param field the title of the field that a whole reading is for, else null
 */
public record Reading(String column, String field) implements Serializable {
  public static Reading usual(String column) {
    return new Reading(column, null);
  }

  /** One for each of a field's columns, in order. */
  public static List<Reading> of(Field field, Predicate<String> hasDecimals) {
    List<Reading> readings = new ArrayList<>();
    for (String column : field.columns()) {
      boolean whole = field.isWhole() && hasDecimals.test(column);
      readings.add(new Reading(column, whole ? field.title(readings.size()) : null));
    }
    return readings;
  }

  /** All that some fields need, each once. */
  public static List<Reading> ofAll(List<Field> fields, Predicate<String> hasDecimals) {
    return fields.stream().flatMap(field -> of(field, hasDecimals).stream()).distinct().toList();
  }

  public boolean isWhole() {
    return field != null;
  }

  /** Starts an error about a value. */
  public String title() {
    return isWhole() ? field : "The column \"" + column + "\"";
  }
}
