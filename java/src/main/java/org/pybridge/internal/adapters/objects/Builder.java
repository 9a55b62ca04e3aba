package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Array;
import java.util.List;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.DataException;

/**
 * Copies the values of one column, or the items of its lists, chunk after chunk. They are put in
 * order, where there is room, and one that does not suit throws {@link DataException}.
 */
abstract class Builder {
  /** Returns one for a type that is not open. {@code level} counts the lists around its values. */
  static Builder of(ValueType type, Store store, Field field, int level) {
    return switch (type.kind()) {
      case NUMBER -> new NumberBuilder(store, type.scalar(), field.dtype());
      case TEXT -> new TextBuilder(store);
      case LIST -> new ListBuilder(store, field, level, type.items().get());
      case RECORD, AVRO, MAP ->
          throw level > 0
              ? unfit("a list of records")
              : new DataException(
                  "a record or map, for which there is no tensor,",
                  "Name the columns within it, as in \"user.age\".");
      default -> throw unfit("a " + type.name());
    };
  }

  static DataException unfit(String what) {
    return new DataException(
        what + ", for which there is no tensor,",
        "Convert it in the source, or name only the other columns in fields.");
  }

  static DataException changed(ValueType now, String before) {
    return new DataException(
        "a value of type %s, where its type is %s,".formatted(now.name(), before),
        "Give it one type in the source. A Field with a dtype takes any mix of numbers.");
  }

  /**
   * Makes room for at least that many values, keeps those that are there, and says how many fit.
   */
  abstract long reserve(long capacity);

  /** The value may be null, or an option. */
  abstract void put(long index, Object value);

  /** Puts the first {@code count} items of an array of any type. */
  void putArray(long index, Object array, int count) {
    for (int i = 0; i < count; i++) {
      put(index + i, array instanceof Object[] objects ? objects[i] : Array.get(array, i));
    }
  }

  /** Puts the first {@code count} items of a list with random access. */
  void putList(long index, List<?> list, int count) {
    for (int i = 0; i < count; i++) {
      put(index + i, list.get(i));
    }
  }

  /** Learns the type, if that is still unknown, after {@code index} nulls. */
  void declare(ValueType type, long index) {}

  /** Ends the wait for unknown types, after {@code size} values: the field must now tell them. */
  void settle(long size) {}

  /** The builder that does the work, which is another once an unknown type is known. */
  Builder actual() {
    return this;
  }

  /** Whether it is known to store numbers that carry no unit of their own, as an Instant does. */
  boolean hasPlainNumbers() {
    return false;
  }

  /** The bytes that the first {@code size} values take. */
  abstract long bytes(long size);

  /** Returns the first {@code size} values, and starts afresh with no room. */
  abstract Column finish(long size);
}
