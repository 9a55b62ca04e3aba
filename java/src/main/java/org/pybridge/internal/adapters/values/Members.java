package org.pybridge.internal.adapters.values;

import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * The named values of one kind of record, in an order that is the same in every run.
 *
 * @param owner the class whose instances all have them, or null
 */
public record Members(Class<?> owner, Map<String, Member> byName) {
  /** What a getter returns for a map that lacks its key. */
  public static final Object MISSING = new Object();

  /** Those of an example that is one value. */
  public static final Members BARE =
      of(null, List.of(new Member("data", () -> ValueType.OPEN, UnaryOperator.identity(), null)));

  /**
   * One named value.
   *
   * @param primitive reads it without boxing, or is null
   */
  public record Member(
      String name,
      Supplier<ValueType> type,
      UnaryOperator<Object> getter,
      MethodHandle primitive) {}

  public static Members of(Class<?> owner, List<Member> members) {
    Map<String, Member> byName = new LinkedHashMap<>();
    members.forEach(member -> byName.putIfAbsent(member.name(), member));
    return new Members(owner, byName);
  }

  /** The keys of this map, with getters for any map. */
  public static Members ofMap(Map<?, ?> map) {
    List<Member> members = new ArrayList<>();
    for (Object key : map.keySet()) {
      members.add(new Member(nameOf(key), () -> ValueType.OPEN, new Lookup(key), null));
    }
    if (!(map instanceof LinkedHashMap || map instanceof SortedMap)) {
      members.sort(Comparator.comparing(Member::name));
    }
    return of(null, members);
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
      Object value = map.get(key);
      if (value != null || map.containsKey(key)) {
        return value;
      }
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        if (nameOf(entry.getKey()).equals(name)) {
          key = entry.getKey();
          return entry.getValue();
        }
      }
      return MISSING;
    }
  }
}
