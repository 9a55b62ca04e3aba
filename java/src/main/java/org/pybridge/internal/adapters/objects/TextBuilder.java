package org.pybridge.internal.adapters.objects;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.column.Column;

/** Keeps text as strings, which no reader can change. */
final class TextBuilder extends Builder {
  private final Store store;
  private List<String> values = new ArrayList<>();
  private long bytes;

  TextBuilder(Store store) {
    this.store = store;
  }

  @Override
  long reserve(long capacity) {
    return capacity;
  }

  @Override
  void put(long index, Object given) {
    Object value = given instanceof String ? given : ValueType.unwrap(given);
    if (value != null && !(value instanceof String)) {
      ValueType type = ValueType.of(value);
      if (type.kind() != ValueType.Kind.TEXT) {
        throw changed(type, "text");
      }
      value = type.view().apply(value);
    }
    String text = (String) value;
    long size = Long.BYTES + (text == null ? 0 : (long) text.length() * Character.BYTES);
    bytes += size;
    store.bytes += size;
    values.add(text);
  }

  @Override
  long bytes(long size) {
    return bytes;
  }

  @Override
  Column finish(long size) {
    Column column = new Column.Texts(values.subList(0, (int) size));
    values = new ArrayList<>(values.size());
    bytes = 0;
    return column;
  }
}
