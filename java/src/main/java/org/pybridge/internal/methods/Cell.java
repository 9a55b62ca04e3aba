package org.pybridge.internal.methods;

import java.util.List;
import java.util.function.Function;
import org.pybridge.internal.column.Column;

/** Makes the values of one member of a row's class, from a chunk's columns. One thread uses it. */
abstract class Cell {
  /** Those within it that each read a column. There is at least one. */
  abstract List<ColumnCell> leaves();

  /**
   * Turns to the next chunk.
   *
   * @param columns gives each leaf's column at this cell's depth in lists, or null if it has none
   */
  abstract void bind(Function<ColumnCell, Column> columns);

  abstract boolean isNull(long index);

  /** The value at an index, boxed. It throws a {@code DataException} that lacks its row. */
  abstract Object get(long index);
}
