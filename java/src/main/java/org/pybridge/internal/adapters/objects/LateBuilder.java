package org.pybridge.internal.adapters.objects;

import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.DataException;

/** Stands in for a builder until a declaration, or the first value that is not null, has a type. */
final class LateBuilder extends Builder {
  private final Store store;
  private final Field field;
  private final int level;
  private Builder actual;
  private long capacity;

  LateBuilder(Store store, Field field, int level) {
    this.store = store;
    this.field = field;
    this.level = level;
    store.unknown++;
  }

  @Override
  long reserve(long wanted) {
    capacity = wanted;
    return actual == null ? wanted : actual.reserve(wanted);
  }

  @Override
  void put(long index, Object value) {
    Object content = ValueType.unwrap(value);
    if (actual == null && value != null) {
      ValueType type = ValueType.of(content == null ? value : content);
      declare(content == null ? type.items().get() : type, index);
    }
    if (actual != null) {
      actual.put(index, content);
    }
  }

  @Override
  void declare(ValueType type, long index) {
    if (actual != null) {
      actual.declare(type, index);
    } else if (type.kind() != ValueType.Kind.OPEN) {
      Builder made = Builder.of(type, store, field, level);
      made.reserve(capacity);
      for (long i = 0; i < index; i++) {
        made.put(i, null);
      }
      actual = made;
      store.unknown--;
    }
  }

  @Override
  void settle(long size) {
    int depth = field.shape() != null ? field.shape().size() : field.pad() != null ? 1 : 0;
    if (actual == null && level == 0 && depth > 0) {
      declare(nested(depth), size);
    } else if (actual == null && field.fill() instanceof String) {
      declare(ValueType.declared(String.class), size);
    } else if (actual == null && (field.dtype() != null || store.assumesFloats)) {
      declare(ValueType.number(Scalar.DOUBLE), size);
    }
    if (actual == null) {
      throw new DataException(
          "no declared type, and no value to show one, before or",
          "Give the Field a dtype, or for text a fill, or name only the other columns in fields.");
    }
    actual.settle(size);
  }

  @Override
  Builder actual() {
    return actual == null ? this : actual;
  }

  @Override
  long bytes(long size) {
    return actual == null ? 0 : actual.bytes(size);
  }

  @Override
  Column finish(long size) {
    return actual.finish(size);
  }

  private static ValueType nested(int depth) {
    return depth == 0 ? ValueType.OPEN : ValueType.list("list", null, () -> nested(depth - 1));
  }
}
