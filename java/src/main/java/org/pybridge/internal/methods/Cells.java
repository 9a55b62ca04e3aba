package org.pybridge.internal.methods;

import static org.pybridge.internal.adapters.values.Reflection.argument;

import java.lang.invoke.MethodHandle;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.pybridge.internal.adapters.values.Reflection;
import org.pybridge.internal.adapters.values.Scala;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.methods.ColumnCell.Target;

/** Finds the column for each member of a row's class, and the cell that reads it. */
record Cells(Set<String> columns) {
  /** An entry of a map. */
  private record Pair(Object key, Object value) {}

  private static final MethodHandle PAIR = RowClass.of(Pair.class).maker();

  /** Returns the cell of a whole row, or throws a {@link DataException}. */
  static RecordCell of(Type row, Set<String> columns) {
    Class<?> type = Reflection.raw(row);
    RowClass made = RowClass.of(type);
    if (made == null) {
      throw new DataException(
          "It takes a %s, and a table's row is a record, a case class, a data class or a bean whose members name columns. The columns are: %s. Declare one, such as record Row(long id)."
              .formatted(nameOf(row), Selection.list(columns)));
    }
    return new Cells(columns).record(made, type.getSimpleName(), "", 0);
  }

  /** A type in Java that holds a column's values, for a remedy. */
  static String typeFor(ColumnType type) {
    Element element = type.element();
    String unit = element.unit().replaceFirst("\\[.*", "");
    String name =
        switch (element.kind()) {
          case TEXT -> "String";
          case BINARY -> "byte[]";
          case DECIMAL, WHOLE_DECIMAL -> "BigDecimal";
          default ->
              switch (unit) {
                case "timestamp" -> "Instant";
                case "date" -> "LocalDate";
                case "time" -> "LocalTime";
                case "duration" -> "Duration";
                default ->
                    switch (element.dtype()) {
                      case BOOL -> "boolean";
                      case INT64 -> "long";
                      case FLOAT64 -> "double";
                      case FLOAT32, FLOAT16, BFLOAT16 -> "float";
                      default -> "int";
                    };
              };
        };
    return name + "[]".repeat(type.sizes().size());
  }

  private RecordCell record(RowClass made, String owner, String prefix, int lists) {
    List<Cell> members = new ArrayList<>();
    made.members()
        .forEach(
            (member, type) -> {
              String name = owner + "." + member;
              Target target = new Target(name, nameOf(type), match(name, member, prefix), lists);
              members.add(cell(type, target));
            });
    return new RecordCell(made.maker(), members);
  }

  /** The column or the struct that a member names: exactly, or but for case and underscores. */
  private String match(String title, String member, String prefix) {
    Set<String> names = new LinkedHashSet<>();
    for (String column : columns) {
      if (column.startsWith(prefix)) {
        int dot = column.indexOf('.', prefix.length());
        names.add(column.substring(prefix.length(), dot < 0 ? column.length() : dot));
      }
    }
    String bare = member.replace("_", "");
    List<String> found =
        names.contains(member)
            ? List.of(member)
            : names.stream().filter(name -> name.replace("_", "").equalsIgnoreCase(bare)).toList();
    if (found.isEmpty()) {
      throw missing(title, prefix + member);
    } else if (found.size() > 1) {
      throw new DataException(
          "The member %s could be any of the columns %s. Spell it just as one of them."
              .formatted(title, Selection.list(found)));
    }
    return prefix + found.get(0);
  }

  private Cell cell(Type declared, Target target) {
    Class<?> type = Reflection.raw(declared);
    if (type == Optional.class) {
      return wrapped(cell(argument(declared, 0), target), Optional::ofNullable, true);
    } else if (type == OptionalInt.class) {
      return optional(Integer.class, target, OptionalInt.empty(), OptionalInt::of);
    } else if (type == OptionalLong.class) {
      return optional(Long.class, target, OptionalLong.empty(), OptionalLong::of);
    } else if (type == OptionalDouble.class) {
      return optional(Double.class, target, OptionalDouble.empty(), OptionalDouble::of);
    } else if (type.getName().equals("scala.Option")) {
      MethodHandle option = Reflection.method(type, "apply", Object.class);
      return wrapped(cell(argument(declared, 0), target), Reflection.function(option), true);
    }
    Cell container = container(declared, type, target);
    if (container != null) {
      return container;
    }
    ColumnCell leaf = leaf(type, target);
    RowClass nested = leaf == null ? RowClass.of(type) : null;
    if (nested != null) {
      return record(nested, target.name(), target.column() + ".", target.lists());
    } else if (leaf == null) {
      throw new DataException(
          "The member %s is declared %s, which no column gives. Use a primitive or its box, String, an enum, a type of java.time, BigDecimal or a record, or an array, List, Map or Optional of those."
              .formatted(target.name(), target.declared()));
    } else if (!columns.contains(target.column())) {
      throw missing(target.name(), target.column());
    }
    return leaf;
  }

  /** Null unless the type is an array, a list or a map. */
  private Cell container(Type declared, Class<?> type, Target outer) {
    Target target = within(outer, "");
    if (type.isArray()) {
      return new ListCell(cell(Reflection.component(declared), target), type.getComponentType());
    } else if (type == ByteBuffer.class) {
      return wrapped(cell(byte[].class, outer), bytes -> ByteBuffer.wrap((byte[]) bytes), false);
    } else if (Iterable.class.isAssignableFrom(type) && type.isAssignableFrom(ArrayList.class)) {
      return new ListCell(cell(argument(declared, 0), target), null);
    } else if (Map.class.isAssignableFrom(type) && type.isAssignableFrom(LinkedHashMap.class)) {
      return wrapped(entries(declared, outer), Cells::mapOf, false);
    }
    UnaryOperator<Object> seq =
        Reflection.is(type, "scala.collection.Seq") ? Scala.collectionMaker(type) : null;
    return seq == null
        ? null
        : wrapped(new ListCell(cell(argument(declared, 0), target), null), seq, false);
  }

  private Cell entries(Type map, Target target) {
    Cell key = cell(argument(map, 0), within(target, ".key"));
    Cell value = cell(argument(map, 1), within(target, ".value"));
    return new ListCell(new RecordCell(PAIR, List.of(key, value)), Pair.class);
  }

  private static Object mapOf(Object entries) {
    Map<Object, Object> map = new LinkedHashMap<>();
    for (Pair entry : (Pair[]) entries) {
      map.put(entry.key, entry.value);
    }
    return map;
  }

  private static ColumnCell leaf(Class<?> type, Target target) {
    if (NumberCell.makes(type)) {
      return new NumberCell(target, type);
    } else if (TextCell.makes(type)) {
      return new TextCell(target, type);
    } else if (TimeCell.makes(type)) {
      return new TimeCell(target, type);
    } else if (DecimalCell.makes(type)) {
      return new DecimalCell(target, type);
    }
    return type == Object.class ? new OpenCell(target) : null;
  }

  private <T> Cell optional(Class<T> box, Target target, Object empty, Function<T, Object> of) {
    return wrapped(
        cell(box, target), value -> value == null ? empty : of.apply(box.cast(value)), true);
  }

  private DataException missing(String member, String column) {
    return new DataException(
        "The member %s needs the column \"%s\", and there is none. The columns are: %s. Name one of those, or for a dotted name declare a record within the row."
            .formatted(member, column, Selection.list(columns)));
  }

  private static Target within(Target list, String suffix) {
    return new Target(list.name(), list.declared(), list.column() + suffix, list.lists() + 1);
  }

  private static String nameOf(Type type) {
    return type.getTypeName().replaceAll("(\\w+[.$])+", "");
  }

  /** Converts another cell's values, and if {@code withNulls} its nulls too. */
  private static Cell wrapped(Cell inner, UnaryOperator<Object> wrapper, boolean withNulls) {
    return new Cell(inner) {
      @Override
      Object get(long index) {
        Object value = inner.get(index);
        return value == null && !withNulls ? null : wrapper.apply(value);
      }
    };
  }
}
