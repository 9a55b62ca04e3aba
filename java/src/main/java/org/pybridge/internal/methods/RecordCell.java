package org.pybridge.internal.methods;

import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.column.Column;

/** Makes a row, or a struct within one. A struct is null where all its columns are. */
final class RecordCell extends Cell {
  private final MethodHandle maker;
  private final Cell[] members;

  /** {@code maker} is as that of a {@link RowClass}. */
  RecordCell(MethodHandle maker, List<Cell> members) {
    this.maker = maker;
    this.members = members.toArray(Cell[]::new);
  }

  @Override
  List<ColumnCell> leaves() {
    return Arrays.stream(members).flatMap(member -> member.leaves().stream()).toList();
  }

  @Override
  void bind(Function<ColumnCell, Column> columns) {
    for (Cell member : members) {
      member.bind(columns);
    }
  }

  @Override
  boolean isNull(long index) {
    for (Cell member : members) {
      if (!member.isNull(index)) {
        return false;
      }
    }
    return true;
  }

  @Override
  Object get(long index) {
    try {
      return isNull(index) ? null : (Object) maker.invokeExact(members, index);
    } catch (Throwable t) {
      throw Reflection.rethrow(t);
    }
  }

  MethodHandle maker() {
    return maker;
  }

  Cell[] members() {
    return members;
  }
}
