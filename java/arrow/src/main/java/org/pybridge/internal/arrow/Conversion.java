package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.pybridge.internal.rows.BadData;
import org.pybridge.internal.rows.Buffer;
import org.pybridge.internal.rows.Casts;
import org.pybridge.internal.rows.Chunk;
import org.pybridge.internal.rows.Column;
import org.pybridge.internal.rows.Field;
import org.pybridge.internal.rows.Filler;
import org.pybridge.internal.rows.Workspace;

/** Makes the columns of one chunk from arrays. A value that cannot be converted is an error. */
public final class Conversion {
  private final Room room;

  /** {@code mayView} says that the arrays outlive the chunk and do not change. */
  public Conversion(Chunk chunk, Workspace space, boolean mayView) {
    room = new Room(space, chunk, mayView);
  }

  /** Returns one column, or throws {@link BadData}. */
  public Column column(String name, ValueType type, Runs rows) {
    return checked(name, type, rows, () -> type.take(rows, room));
  }

  /** Adds fields to the chunk. The functions give each column's type, and its rows. */
  public void addAll(
      List<Field> fields, Function<String, ValueType> types, Function<String, Runs> rows) {
    Map<String, Column> made = new HashMap<>();
    for (Field field : fields) {
      List<Column> columns = room.mayView() ? null : stack(field, types, rows);
      if (columns == null) {
        columns = new ArrayList<>();
        for (String name : field.columns()) {
          columns.add(
              made.computeIfAbsent(name, key -> column(key, types.apply(key), rows.apply(key))));
        }
      }
      room.chunk().add(field, columns);
    }
  }

  /** Copies columns straight into their places in a stack. Returns null if they need more. */
  private List<Column> stack(
      Field field, Function<String, ValueType> types, Function<String, Runs> rows) {
    List<String> names = field.columns();
    if (!field.stacked() || !(types.apply(names.get(0)) instanceof NumberType first)) {
      return null;
    }
    for (String name : names) {
      if (!(types.apply(name) instanceof NumberType type) || type.dtype() != first.dtype()) {
        return null;
      }
    }
    long width = Casts.width(first.dtype());
    long step = width * names.size();
    Buffer home = room.allocate(rows.apply(names.get(0)).total, step);
    List<Column> columns = new ArrayList<>();
    for (String name : names) {
      NumberType type = (NumberType) types.apply(name);
      Runs runs = rows.apply(name);
      long from = columns.size() * width;
      columns.add(checked(name, type, runs, () -> type.write(runs, home, from, step)));
    }
    return columns;
  }

  private Column checked(String name, ValueType type, Runs rows, Supplier<Column> conversion) {
    try {
      return conversion.get();
    } catch (Flaw flaw) {
      Flaw first = locate(flaw, type, rows, room.space());
      throw new BadData(first.about(name, room.chunk().rowName(first.row)));
    }
  }

  /** Finds the first row with a flaw by halving, so that conversions need not keep track. */
  static Flaw locate(Flaw flaw, ValueType type, Runs rows, Workspace space) {
    long low = 0;
    for (long high = rows.total; high - low > 1; ) {
      long middle = (low + high) >>> 1;
      Flaw earlier = flawIn(type, rows.slice(low, middle), space);
      if (earlier == null) {
        low = middle;
      } else {
        high = middle;
      }
    }
    Flaw own = flawIn(type, rows.slice(low, low + 1), space);
    Flaw found = own == null ? flaw : own;
    found.row = low;
    return found;
  }

  private static Flaw flawIn(ValueType type, Runs rows, Workspace space) {
    Chunk scratch = new Chunk(row -> "");
    try {
      type.take(rows, new Room(space, scratch, true));
      return null;
    } catch (Flaw flaw) {
      return flaw;
    } finally {
      try {
        Faults.throwPending();
      } finally {
        Filler.close(scratch);
      }
    }
  }
}
