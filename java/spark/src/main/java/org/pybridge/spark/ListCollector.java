package org.pybridge.spark;

import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** Values that each become a list. */
abstract class ListCollector<T extends ColumnCollector> extends ColumnCollector {
  final T items;
  private final Buffer offsets;

  ListCollector(T items, Workspace space) {
    this.items = items;
    offsets = space.allocate(Long.BYTES);
    RawMemory.putLong(offsets.address(), 0);
  }

  /** Adds one list's items. */
  abstract void addItems(SpecializedGetters holder, int ordinal);

  @Override
  final void add(SpecializedGetters holder, int ordinal) {
    addItems(holder, ordinal);
    endList();
  }

  @Override
  final void addNull() {
    nulls.set(size);
    endList();
  }

  @Override
  final long bytes() {
    return (long) size * Long.BYTES + items.bytes();
  }

  @Override
  final Column column() {
    return new Column.Lists(items.column(), size, -1, offsets.address(), nulls, null);
  }

  @Override
  final void clear() {
    super.clear();
    items.clear();
  }

  @Override
  final void close() {
    offsets.close();
    items.close();
  }

  private void endList() {
    size++;
    long used = (long) size * Long.BYTES;
    offsets.ensure(used + Long.BYTES, used);
    RawMemory.putLong(offsets.address() + used, items.size);
  }

  static final class Arrays extends ListCollector<ColumnCollector> {
    Arrays(ColumnCollector items, Workspace space) {
      super(items, space);
    }

    @Override
    void addItems(SpecializedGetters holder, int ordinal) {
      items.addAll((UnsafeArrayData) holder.getArray(ordinal));
    }
  }

  static final class Bytes extends ListCollector<NumberCollector> {
    Bytes(Workspace space) {
      super(new NumberCollector(DType.UINT8, space), space);
    }

    @Override
    void addItems(SpecializedGetters holder, int ordinal) {
      byte[] bytes = holder.getBinary(ordinal);
      RawMemory.copyIn(bytes, 0, bytes.length, items.extend(bytes.length));
    }
  }
}
