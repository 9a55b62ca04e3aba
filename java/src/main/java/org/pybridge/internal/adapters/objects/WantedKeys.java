package org.pybridge.internal.adapters.objects;

import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Maps;
import org.pybridge.internal.adapters.values.Members;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;

/**
 * Cuts a method's result, where that is a map, to the keys that fields name. So its other keys may
 * vary from row to row, and so may one that has a fill and replaces no column. For one thread.
 */
public final class WantedKeys implements UnaryOperator<Object> {
  /** A getter for each name that a wanted column has or starts with. */
  private final Map<String, UnaryOperator<Object>> getters = new LinkedHashMap<>();

  /** The columns that a result may lack, each with the keys that could hold it. */
  private final Map<String, List<String>> optional = new LinkedHashMap<>();

  /** The optional keys whose fields tell no type, until a result has a value for them. */
  private final Set<String> untyped = new LinkedHashSet<>();

  /** Whether it has cut a map. Results may also be records. */
  private boolean used;

  public WantedKeys(List<Field> fields) {
    Set<String> required = new HashSet<>();
    for (Field field : fields) {
      for (String column : field.columns()) {
        List<String> starts = Members.startsOf(column);
        starts.forEach(name -> getters.put(name, Maps.key(name).getter()));
        optional.put(column, starts);
        if (field.fill() == null) {
          required.add(column);
        } else if (field.dtype() == null && !field.impliesText()) {
          untyped.add(column);
        }
      }
    }
    require(required);
  }

  /**
   * Takes columns that no null may stand in for, such as the source's own, which it would hide.
   * Throws if one has been taken for a key already.
   */
  public void require(Collection<String> columns) {
    for (String column : columns) {
      untyped.remove(column);
      if (optional.remove(column) != null && used) {
        throw new DataException(
            "The column \"%s\" is not in the source's first batch, so it was taken for a key of the map's result. Give every batch that column."
                .formatted(column));
      }
    }
  }

  /** Ends the wait for types. A key that has had no value may be misspelt, and needs a dtype. */
  void settle(String lastRow) {
    if (used && !untyped.isEmpty()) {
      throw new DataException(
          "Neither the source nor a result of the map, up to %s, has a value for %s. Check the spelling. If it is only rare, give the Field a dtype."
              .formatted(lastRow, Selection.list(untyped)));
    }
  }

  @Override
  public Object apply(Object given) {
    Object result = ValueType.unwrap(given);
    ValueType type = result == null ? null : ValueType.of(result);
    if (optional.isEmpty() || type == null || type.kind() != ValueType.Kind.MAP) {
      return given;
    }
    used = true;
    Object map = type.view().apply(result);
    Map<String, Object> wanted = new LinkedHashMap<>();
    getters.forEach(
        (name, getter) -> {
          Object value = getter.apply(map);
          if (value != Members.MISSING) {
            wanted.put(name, value);
          }
        });
    optional.forEach(
        (column, starts) -> {
          int start = 0;
          while (start < starts.size() && !wanted.containsKey(starts.get(start))) {
            start++;
          }
          if (start == starts.size()) {
            wanted.put(column, null);
          } else if (!untyped.isEmpty() && wanted.get(starts.get(start)) != null) {
            untyped.remove(column);
          }
        });
    return wanted;
  }
}
