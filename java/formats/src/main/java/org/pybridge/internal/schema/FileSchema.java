package org.pybridge.internal.schema;

import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.column.DataException;

/**
 * The columns of one schema, by their dotted names. Files with equal schemas share one, which does
 * not change once its columns are added.
 *
 * @param <T> what a format needs in order to read a column
 */
public final class FileSchema<T> {
  /**
   * @param implied whether a source with no {@code fields} gives it
   * @param fault why it cannot be read, or null
   */
  record Entry<T>(ColumnType type, T stored, boolean implied, DataException fault) {}

  private static final ColumnType REFUSED = ColumnType.of(Element.refused("unreadable"));

  final Map<String, Entry<T>> columns = new LinkedHashMap<>();

  /** The dotted names that have members. */
  final Set<String> structs = new HashSet<>();

  /** {@code path} has the names of the structs above the column, and then its own. */
  public void add(List<String> path, ColumnType type, T stored, boolean implied) {
    DataException fault =
        type.element().kind() != Element.Kind.REFUSED
            ? null
            : new DataException(
                row ->
                    "is %s, which is not supported. Write it otherwise, or leave it out of fields."
                        .formatted(type.element().unit()));
    put(path, new Entry<>(type, stored, implied, fault));
  }

  public void addFaulty(List<String> path, DataException fault) {
    put(path, new Entry<>(REFUSED, null, true, fault));
  }

  private void put(List<String> path, Entry<T> entry) {
    columns.merge(
        String.join(".", path),
        entry,
        (first, second) ->
            new Entry<>(
                REFUSED,
                null,
                true,
                new DataException(
                    row ->
                        "shares its name with another, and a batch needs distinct names. Rename"
                            + " one, or leave them out of fields.")));
    for (int end = 1; end < path.size(); end++) {
      structs.add(String.join(".", path.subList(0, end)));
    }
  }

  /** Returns null if the file has no such column, or nothing but nulls for it. */
  public T stored(String name) {
    Entry<T> entry = find(name);
    return entry == null || (entry.type.isUntyped() && entry.type.sizes().isEmpty())
        ? null
        : entry.stored;
  }

  /** Returns null if the file has no such column. */
  public ColumnType typeOf(String name) {
    Entry<T> entry = find(name);
    return entry == null ? null : entry.type;
  }

  /** A struct with no members, since its writer saw no value or it is refused, stands for them. */
  Entry<T> find(String name) {
    Entry<T> entry = columns.get(name);
    for (int dot = name.lastIndexOf('.');
        entry == null && dot > 0;
        dot = name.lastIndexOf('.', dot - 1)) {
      Entry<T> outer = columns.get(name.substring(0, dot));
      entry = outer != null && (outer.type.isUntyped() || outer.fault != null) ? outer : null;
    }
    return entry;
  }
}
