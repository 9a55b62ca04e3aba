package org.pybridge.internal.adapters.objects;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Maps;
import org.pybridge.internal.adapters.values.Members;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.column.Field;

/**
 * Cuts a method's result, where that is a map, to the keys that fields name. So its other keys may
 * vary from row to row, and so may one that has a fill and replaces no column. For one thread.
 */
public final class WantedKeys implements UnaryOperator<Object> {
  /** A getter for each name that a wanted column has or starts with. */
  private final Map<String, UnaryOperator<Object>> getters = new LinkedHashMap<>();

  private final Set<String> optional = new LinkedHashSet<>();

  /** {@code stored} has the columns that pass by if the results lack them. */
  public WantedKeys(List<Field> fields, Collection<String> stored) {
    for (Field field : fields) {
      for (String column : field.columns()) {
        for (int end = column.length(); end > 0; end = column.lastIndexOf('.', end - 1)) {
          getters.computeIfAbsent(column.substring(0, end), name -> Maps.key(name).getter());
        }
        if (field.fill() != null && !stored.contains(column)) {
          optional.add(column);
        }
      }
    }
    fields.stream()
        .filter(f -> f.fill() == null)
        .forEach(f -> f.columns().forEach(optional::remove));
  }

  @Override
  public Object apply(Object given) {
    Object result = ValueType.unwrap(given);
    ValueType type = result == null ? null : ValueType.of(result);
    if (optional.isEmpty() || type == null || type.kind() != ValueType.Kind.MAP) {
      return given;
    }
    Object map = type.view().apply(result);
    Map<String, Object> wanted = new LinkedHashMap<>();
    getters.forEach(
        (name, getter) -> {
          Object value = getter.apply(map);
          if (value != Members.MISSING) {
            wanted.put(name, value);
          }
        });
    for (String column : optional) {
      int end = column.length();
      while (end > 0 && !wanted.containsKey(column.substring(0, end))) {
        end = column.lastIndexOf('.', end - 1);
      }
      if (end <= 0) {
        wanted.put(column, null);
      }
    }
    return wanted;
  }
}
