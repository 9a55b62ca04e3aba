package org.pybridge.internal.adapters.objects;

import java.util.List;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.DataException;

/** One column of one field. It names both, and the example, where a value does not suit. */
final class Leaf implements Sink {
  final Field field;

  private final Store store;
  private final int column;
  private Builder builder;

  Leaf(Store store, Field field, int column) {
    this.store = store;
    this.field = field;
    this.column = column;
    builder = new LateBuilder(store, field, 0);
  }

  String name() {
    return field.columns().get(column);
  }

  Builder builder() {
    builder = builder.actual();
    return builder;
  }

  @Override
  public void put(long row, Object value) {
    try {
      builder.put(row, value);
    } catch (DataException misfit) {
      throw error(misfit, row);
    }
  }

  @Override
  public void declare(ValueType type, long row) {
    try {
      builder.declare(type, row);
    } catch (DataException misfit) {
      throw error(misfit, row);
    }
  }

  @Override
  public void addLeaves(List<Leaf> leaves) {
    leaves.add(this);
  }

  /** See {@link Builder#settle}. */
  void settle() {
    try {
      builder.settle(store.rows);
    } catch (DataException misfit) {
      throw error(misfit, store.rows - 1);
    }
  }

  RuntimeException error(DataException misfit, long row) {
    return misfit.in(field.title(column), store.rowName.apply(row));
  }
}
