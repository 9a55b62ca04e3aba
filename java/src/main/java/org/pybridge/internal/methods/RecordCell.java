package org.pybridge.internal.methods;

import java.lang.invoke.MethodHandle;
import java.util.List;
import org.pybridge.internal.adapters.values.Reflection;

/** Makes a row, or a struct within one. A struct is null where all its columns are. */
final class RecordCell extends Cell {
  final MethodHandle maker;

  /** {@code maker} is as that of a {@link RowClass}. */
  RecordCell(MethodHandle maker, List<Cell> members) {
    super(members.toArray(Cell[]::new));
    this.maker = maker;
  }

  @Override
  Object get(long index) {
    try {
      return isNull(index) ? null : (Object) maker.invokeExact(parts, index);
    } catch (Throwable t) {
      throw Reflection.rethrow(t);
    }
  }
}
