package org.pybridge.internal.column;

import java.io.Serializable;
import java.util.List;
import org.pybridge.DType;

/**
 * How one field of a batch is made from columns: Python's {@code Field}, which has checked it.
 *
 * @param stacked whether the columns are scalars to stack as {@code [rows, k]}; else there is one
 * @param dtype null for the columns' own
 * @param fill for a null: a {@code Long}, {@code Double} or {@code String}, or null for none
 * @param shape null unless a list is made dense
 * @param pad for a short row: a {@code Long} or {@code Double}, or null for none
 */
public record Field(
    String name,
    List<String> columns,
    boolean stacked,
    DType dtype,
    Object fill,
    List<Long> shape,
    Number pad,
    boolean truncate)
    implements Serializable {

  public Field {
    columns = List.copyOf(columns);
    shape = shape == null ? null : List.copyOf(shape);
  }

  /** The field that is a column as it comes. */
  public static Field of(String column) {
    return new Field(column, List.of(column), false, null, null, null, null, false);
  }

  /** The same, with another dtype. */
  public Field as(DType other) {
    return new Field(name, columns, stacked, other, fill, shape, pad, truncate);
  }

  /** Whether it asks for integers or booleans. */
  public boolean isWhole() {
    return dtype != null && !Casts.isFloat(dtype);
  }

  /** Names the field in an error, with one of its columns where that says more. */
  public String title(int column) {
    String source = columns.get(column);
    String title = "The field \"" + name + "\"";
    return source.equals(name) ? title : title + " (column \"" + source + "\")";
  }
}
