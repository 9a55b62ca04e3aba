package org.pybridge.internal.adapters.values;

import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Members.Member;

/** The two ways to read a map: a value by its key, and all its entries as two lists. */
public final class Maps {
  public static final String KEY = "key";
  public static final String VALUE = "value";

  /** Those of a map whose types only its contents show. */
  public static final Members ENTRIES = entries(() -> ValueType.OPEN, () -> ValueType.OPEN);

  /** A view whose keys are all strings, in an order of their own. */
  abstract static class Document extends AbstractMap<String, Object> {}

  private static final Comparator<Map.Entry<?, ?>> BY_KEY =
      Comparator.<Map.Entry<?, ?>>comparingLong(
              entry -> entry.getKey() instanceof Number number ? number.longValue() : 0)
          .thenComparing(entry -> nameOf(entry.getKey()));

  private Maps() {}

  /** Reads a key of any map, or gives {@link Members#MISSING}. It is for one thread. */
  public static Member key(Object key) {
    return new Member(nameOf(key), () -> ValueType.OPEN, new Lookup(key), null);
  }

  /** The list of a map's keys, and that of its values. */
  static Members entries(Supplier<ValueType> keys, Supplier<ValueType> values) {
    return Members.of(
        null,
        List.of(listed(KEY, keys, Map.Entry::getKey), listed(VALUE, values, Map.Entry::getValue)));
  }

  /** A hash map's order may differ from one JVM to the next. */
  static boolean isOrdered(Map<?, ?> map) {
    return map instanceof LinkedHashMap || map instanceof SortedMap || map instanceof Document;
  }

  private static Member listed(
      String name, Supplier<ValueType> items, Function<Map.Entry<?, ?>, Object> part) {
    UnaryOperator<Object> getter =
        value -> {
          Map<?, ?> map = (Map<?, ?>) value;
          List<Map.Entry<?, ?>> entries = new ArrayList<>(map.size());
          // Some maps' iterators reuse one entry.
          map.forEach((key, item) -> entries.add(new AbstractMap.SimpleEntry<>(key, item)));
          if (!isOrdered(map)) {
            entries.sort(BY_KEY);
          }
          List<Object> parts = new ArrayList<>(entries.size());
          entries.forEach(entry -> parts.add(part.apply(entry)));
          return parts;
        };
    return new Member(name, () -> ValueType.list("list", null, items), getter, null);
  }

  private static String nameOf(Object key) {
    return key instanceof Enum<?> constant ? constant.name() : String.valueOf(key);
  }

  /** A key counts by its name, as Avro has both {@code String} and {@code Utf8} for one. */
  private static final class Lookup implements UnaryOperator<Object> {
    private final String name;
    private Object key;

    Lookup(Object key) {
      this.key = key;
      name = nameOf(key);
    }

    @Override
    public Object apply(Object record) {
      Map<?, ?> map = (Map<?, ?>) record;
      if (map instanceof Document) {
        Object node = map.get(name);
        return node == null ? Members.MISSING : node;
      }
      try {
        Object value = map.get(key);
        if (value != null || map.containsKey(key)) {
          return value;
        }
      } catch (ClassCastException otherKeys) {
        // A sorted map cannot compare a key of another class with its own.
      }
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        if (nameOf(entry.getKey()).equals(name)) {
          key = entry.getKey();
          return entry.getValue();
        }
      }
      return Members.MISSING;
    }
  }
}
