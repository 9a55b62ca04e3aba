package org.pybridge.internal.dataset;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Field;

/**
 * One way to read a column. A decimal is usually read as int64 if its scale is 0, and else as the
 * nearest float64. No cast could get from one to the other for every value, so a field that wants
 * the other has a reading of its own.
 *
 * @param field the title of the field whose own reading this is, else null
 */
public record Reading(String column, String field) implements Serializable {
  public static Reading usual(String column) {
    return new Reading(column, null);
  }

  /**
   * One for each of a field's columns, in order.
   *
   * @param decimals gives the usual dtype of a column of decimals, and null for any other
   */
  public static List<Reading> of(Field field, Function<String, DType> decimals) {
    List<Reading> readings = new ArrayList<>();
    for (String column : field.columns()) {
      DType usual = field.dtype() == null ? null : decimals.apply(column);
      boolean own = usual != null && Casts.isFloat(usual) != Casts.isFloat(field.dtype());
      readings.add(new Reading(column, own ? field.title(readings.size()) : null));
    }
    return readings;
  }

  /** All that some fields need, each once. */
  public static List<Reading> ofAll(List<Field> fields, Function<String, DType> decimals) {
    return fields.stream().flatMap(field -> of(field, decimals).stream()).distinct().toList();
  }

  public boolean isOwn() {
    return field != null;
  }

  /** Whether it gives exact int64, from decimals that have this usual dtype. */
  public boolean isWhole(DType usual) {
    return (usual == DType.INT64) != isOwn();
  }

  /** Starts an error about a value. */
  public String title() {
    return isOwn() ? field : "The column \"" + column + "\"";
  }
}
