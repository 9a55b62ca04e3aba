package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Type;
import java.util.LinkedHashMap;
import java.util.Map;
import org.pybridge.internal.adapters.values.ValueType;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Element;

/** The columns that objects give, and their types. */
public final class Columns {
  private final Map<String, ColumnType> found = new LinkedHashMap<>();

  private Columns() {}

  /**
   * The columns of a declared type, or of what an option of it holds, in order and with dotted
   * names. One is untyped if only a value can tell, and may then be a record with columns of its
   * own. Returns null if that is so of the type itself, as of a {@code Map}.
   */
  public static Map<String, ColumnType> declaredBy(Type declared) {
    ValueType type = ValueType.declared(declared);
    if (type.kind() == ValueType.Kind.OPEN) {
      return null;
    }
    Columns columns = new Columns();
    columns.walk(type.members() == null ? "data" : "", type, 0, 0);
    return columns.found;
  }

  private void walk(String name, ValueType type, int lists, int depth) {
    if (depth == Leaf.DEEPEST) {
      add(name, Element.refused("has records within records without end"), 0);
    } else if (type.members() != null) {
      String prefix = name.isEmpty() ? "" : name + ".";
      type.members()
          .get()
          .byName()
          .forEach((key, member) -> walk(prefix + key, member.type().get(), lists, depth + 1));
    } else {
      switch (type.kind()) {
        case LIST -> walk(name, type.items().get(), lists + 1, depth + 1);
        case NUMBER -> add(name, type.scalar().type, lists);
        case TEXT -> add(name, Element.TEXT, lists);
        case UNFIT -> add(name, Element.refused("is a " + type.name()), lists);
        default -> add(name, Element.of(Element.Kind.NULL), lists);
      }
    }
  }

  private void add(String name, Element element, int lists) {
    ColumnType type = ColumnType.of(element);
    for (int i = 0; i < lists; i++) {
      type = type.inLists(ColumnType.ANY, "");
    }
    found.put(name, type);
  }
}
