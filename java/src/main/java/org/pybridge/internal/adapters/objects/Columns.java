package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Type;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.pybridge.internal.adapters.values.Members;
import org.pybridge.internal.adapters.values.Members.Member;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.adapters.values.ValueType.Kind;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.dataset.RowMethod;

/** The columns that objects give and their types, by declarations and else by values. */
public final class Columns {
  /** So many of a list's items are looked at. */
  private static final int MOST_ITEMS = 64;

  private static final Element UNTYPED = Element.of(Element.Kind.NULL);

  private final Map<String, ColumnType> found = new LinkedHashMap<>();

  /** The declared records that lie around the current column. */
  private final Set<String> around = new HashSet<>();

  /** Likewise the objects, since a member that is declared loosely may lead back to one. */
  private final Set<Object> inside = Collections.newSetFromMap(new IdentityHashMap<>());

  /** Whether it may call a class's getters, which are the user's code. */
  private final boolean callsGetters;

  /** Whether a type came from a value, so that other examples may tell more. */
  private boolean open;

  Columns(boolean callsGetters) {
    this.callsGetters = callsGetters;
  }

  /**
   * The columns of a declared type, or of what an option of it holds, in order and with dotted
   * names. One is untyped if only a value can tell, and may then be a record with columns of its
   * own. Returns null if that is so of the type itself, as of a {@code Map}.
   */
  public static Map<String, ColumnType> declaredBy(Type declared) {
    ValueType type = ValueType.declared(declared);
    if (type.kind() == Kind.OPEN) {
      return null;
    }
    Columns columns = new Columns(false);
    columns.walk(type.members() == null ? "data" : "", type, null, 0, 0);
    return columns.found;
  }

  /** Whether values decide the columns of examples of a declared type, after some methods. */
  static boolean dependOnValues(Type example, List<RowMethod.Call> calls) {
    Type last = example;
    for (RowMethod.Call call : calls) {
      last = call.method().filter() ? last : call.method().result();
    }
    Map<String, ColumnType> declared = declaredBy(last);
    return declared == null || declared.values().stream().anyMatch(ColumnType::isUntyped);
  }

  /** Lists a record's columns for an error. It is null if there is only a declaration. */
  static List<String> namesOf(Members members, Object record, String prefix) {
    Columns columns = new Columns(false);
    columns.walkMembers(prefix, members, record, 0, 0);
    return List.copyOf(columns.types().keySet());
  }

  /** Takes in an example, and returns whether another could show more. */
  boolean add(Object example) {
    Object value = ValueType.unwrap(example);
    if (value == null) {
      return true;
    }
    ValueType type = ValueType.of(value);
    open = type.kind() == Kind.MAP;
    walk(type.hasMembers() ? "" : "data", type, value, 0, 0);
    return open;
  }

  /** Without those that were only null at first, and then showed columns of their own. */
  Map<String, ColumnType> types() {
    Set<String> parents = new HashSet<>();
    for (String name : found.keySet()) {
      for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
        parents.add(name.substring(0, dot));
      }
    }
    found.entrySet().removeIf(one -> one.getValue().isUntyped() && parents.contains(one.getKey()));
    return found;
  }

  private void walk(String name, ValueType declared, Object given, int lists, int depth) {
    Object value = ValueType.unwrap(given);
    ValueType own = value == null ? declared : ValueType.of(value);
    ValueType type = declared.kind() == Kind.OPEN ? own : declared;
    String prefix = name.isEmpty() ? "" : name + ".";
    open |= declared.kind() == Kind.OPEN;
    boolean declares = declared.members() != null;
    if (depth == ValueType.DEEPEST
        || inside.contains(value)
        || (declares && !around.add(declared.name()))) {
      put(name, Element.refused("has records within records without end"), 0);
      return;
    }
    Object record = value != null && own.kind() == Kind.MAP ? own.view().apply(value) : value;
    if (type.kind() == Kind.LIST) {
      walkItems(name, type, own.kind() == Kind.LIST ? value : null, lists + 1, depth + 1);
    } else if (declared.kind() == Kind.MAP && declared.entries() != null) {
      walkMembers(prefix, declared.entries().get(), record, lists, depth + 1);
    } else if (type.hasMembers()) {
      Members members = type.members() == null ? type.membersOf(value) : type.members().get();
      if (value != null) {
        inside.add(value);
      }
      walkMembers(prefix, members, record, lists, depth + 1);
      inside.remove(value);
    } else {
      put(name, elementOf(type, declared.unit()), lists);
    }
    if (declared.kind() == Kind.OPEN && declared.entries() != null) {
      walkMembers(prefix, declared.entries().get(), record, lists, depth + 1);
    }
    if (declares) {
      around.remove(declared.name());
    }
  }

  private void walkMembers(String prefix, Members members, Object record, int lists, int depth) {
    boolean reads = record != null && (callsGetters || members.owner() == null);
    for (Member member : members.byName().values()) {
      ValueType type = member.type().get();
      boolean told = type.kind() == Kind.NUMBER || type.kind() == Kind.TEXT;
      Object value = reads && !told ? read(member, record) : null;
      walk(prefix + member.name(), type, value, lists, depth);
    }
  }

  private void walkItems(String name, ValueType type, Object list, int lists, int depth) {
    ValueType items = type.items().get();
    walk(name, items, null, lists, depth);
    if (list != null && items.kind() != Kind.NUMBER && items.kind() != Kind.TEXT) {
      Iterator<?> rest = ValueType.itemsOf(list);
      for (int i = 0; i < MOST_ITEMS && rest.hasNext(); i++) {
        walk(name, items, rest.next(), lists, depth);
      }
    }
  }

  private static Object read(Member member, Object record) {
    try {
      return member.getter().apply(record);
    } catch (DataException bad) {
      return null; // A loader that reads the column reports it.
    }
  }

  private static Element elementOf(ValueType type, String unit) {
    return switch (type.kind()) {
      case NUMBER -> type.scalar().typeIn(unit);
      case TEXT -> Element.TEXT;
      case UNFIT -> Element.refused("is a " + type.name() + ", for which there is no tensor");
      default -> UNTYPED;
    };
  }

  private void put(String name, Element element, int lists) {
    ColumnType type = ColumnType.of(element);
    for (int i = 0; i < lists; i++) {
      type = type.inLists(ColumnType.ANY, "");
    }
    found.merge(name, type, Columns::both);
  }

  private static ColumnType both(ColumnType one, ColumnType other) {
    ColumnType both = one.element().kind() == Element.Kind.REFUSED ? one : one.with(other);
    return both != null
        ? both
        : ColumnType.of(
            Element.refused("is %s in one example, and %s in another".formatted(one, other)));
  }
}
