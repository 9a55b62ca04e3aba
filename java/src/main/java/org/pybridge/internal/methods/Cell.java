package org.pybridge.internal.methods;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.pybridge.internal.column.Column;

/** Makes the values of one member of a row's class, from a chunk's columns. One thread uses it. */
abstract class Cell {
  /** The cells whose values it is made of. */
  final Cell[] parts;

  Cell(Cell... parts) {
    this.parts = parts;
  }

  /** Those within it that each read a column. There is at least one. */
  List<ColumnCell> leaves() {
    return Arrays.stream(parts).flatMap(part -> part.leaves().stream()).toList();
  }

  /**
   * Turns to the next chunk.
   *
   * @param columns gives each leaf's column at this cell's depth in lists, or null if it has none
   */
  void bind(Function<ColumnCell, Column> columns) {
    for (Cell part : parts) {
      part.bind(columns);
    }
  }

  boolean isNull(long index) {
    for (Cell part : parts) {
      if (!part.isNull(index)) {
        return false;
      }
    }
    return true;
  }

  /** The value at an index, boxed. It throws a {@code DataException} that lacks its row. */
  abstract Object get(long index);
}
