package org.pybridge.internal.pipeline;

import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Workspace;

/**
 * What kind of field a {@link Part} is, which decides how its rows are stored. Each row has some
 * fixed bytes, and for most kinds also a run of values whose length varies.
 *
 * @param dtype of its values, which for text are bytes
 * @param cell the shape of one row, in which a size that varies is -1
 * @param pad the bits of the value that fills out a {@link Kind#PADDED} row
 */
public record Form(String name, Kind kind, DType dtype, List<Long> cell, long pad) {
  public enum Kind {
    /** The fixed bytes are the row. */
    DENSE,
    /** A 0-d tensor, stored as one dense row. It is never cut or joined. */
    ROWLESS,
    /** The values are the row. */
    RAGGED,
    /**
     * Padded to the batch's longest row at the very end. The values are the row, itself padded to a
     * box if it has several dimensions, and then the fixed bytes are that box's sizes.
     */
    PADDED,
    /** The values are UTF-8, and the one fixed byte is 1 for a null. */
    TEXT,
    /** Likewise, with the strings of a row joined by {@link TextShaper}. */
    TEXT_LISTS
  }

  boolean varies() {
    return kind != Kind.DENSE && kind != Kind.ROWLESS;
  }

  /** The bytes of one value. */
  int width() {
    return Casts.width(dtype);
  }

  /** Returns a builder for the values that vary. */
  ColumnBuilder lists(Workspace space) {
    ColumnBuilder lists = new ColumnBuilder(space).holdLists(ColumnType.ANY);
    lists.items().holdNumbers(dtype);
    return lists;
  }

  long fixedBytes() {
    return switch (kind) {
      case DENSE, ROWLESS -> Math.multiplyExact(product(cell), width());
      case RAGGED -> 0;
      case PADDED -> cell.size() > 1 ? (long) cell.size() * Long.BYTES : 0;
      case TEXT, TEXT_LISTS -> 1;
    };
  }

  static long product(List<Long> sizes) {
    long product = 1;
    for (long size : sizes) {
      product = Math.multiplyExact(product, size);
    }
    return product;
  }

  @Override
  public String toString() {
    return switch (kind) {
      case DENSE, ROWLESS -> Casts.name(dtype) + (cell.isEmpty() ? "" : cell);
      case RAGGED -> "a list of " + Casts.name(dtype);
      case PADDED -> "a %d-d list of %s".formatted(cell.size(), Casts.name(dtype));
      case TEXT -> "text";
      case TEXT_LISTS -> "a list of text";
    };
  }
}
