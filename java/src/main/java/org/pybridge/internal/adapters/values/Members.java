package org.pybridge.internal.adapters.values;

import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * The named values of one kind of record, in an order that is the same in every run.
 *
 * @param owner the class whose instances all have them, or null
 * @param aliases more names, which give a column only where a field asks for one
 */
public record Members(Class<?> owner, Map<String, Member> byName, Map<String, Member> aliases) {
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
      String name, Supplier<ValueType> type, UnaryOperator<Object> getter, MethodHandle primitive) {

    static Member of(String name, Supplier<ValueType> type, MethodHandle getter) {
      MethodHandle primitive = getter.type().returnType().isPrimitive() ? getter : null;
      return new Member(name, type, Reflection.function(getter), primitive);
    }

    Member renamed(String other) {
      return new Member(other, type, getter, primitive);
    }
  }

  public static Members of(Class<?> owner, List<Member> members) {
    Map<String, Member> byName = new LinkedHashMap<>();
    members.forEach(member -> byName.putIfAbsent(member.name(), member));
    return new Members(owner, byName, Map.of());
  }

  /** The keys of this map, with getters for any map. */
  public static Members ofMap(Map<?, ?> map) {
    List<Member> members = new ArrayList<>();
    map.keySet().forEach(key -> members.add(Maps.key(key)));
    if (!Maps.isOrdered(map)) {
      members.sort((one, other) -> one.name().compareTo(other.name()));
    }
    return of(null, members);
  }

  /** The member or alias of that name, or null. */
  public Member find(String name) {
    Member own = byName.get(name);
    return own == null ? aliases.get(name) : own;
  }

  /** The longest start of a dotted name that is a member's, or null. A key may have dots too. */
  public String startOf(String dotted) {
    return startsOf(dotted).stream().filter(start -> find(start) != null).findFirst().orElse(null);
  }

  /** A dotted name and what comes before each of its dots, the longest first. */
  public static List<String> startsOf(String dotted) {
    List<String> starts = new ArrayList<>();
    for (int end = dotted.length(); end >= 0; end = dotted.lastIndexOf('.', end - 1)) {
      starts.add(dotted.substring(0, end));
    }
    return starts;
  }

  /** These and the others, which win where a name is in both. */
  public Members and(Members others) {
    Map<String, Member> both = new LinkedHashMap<>(byName);
    both.putAll(others.byName);
    return new Members(owner, both, aliases);
  }
}
