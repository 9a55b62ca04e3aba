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
import org.pybridge.internal.rows.Reading;
import org.pybridge.internal.rows.Workspace;

/** Makes the columns of one chunk from arrays. A value that cannot be converted is an error. */
public final class Conversion {
  private final Room room;

  /** {@code mayView} says that the arrays outlive the chunk and do not change. */
  public Conversion(Chunk chunk, Workspace space, boolean mayView) {
    room = new Room(space, chunk, mayView);
  }

  /** Adds fields to the chunk. The functions give each column's type, and its rows. */
  public void addAll(
      List<Field> fields, Function<String, ValueType> types, Function<String, Runs> rows) {
    Map<Reading, Column> made = new HashMap<>();
    Function<Reading, ValueType> typeOf =
        key -> key.isWhole() ? types.apply(key.column()).whole() : types.apply(key.column());
    for (Field field : fields) {
      List<Reading> readings = Reading.of(field, name -> types.apply(name).hasDecimals());
      List<Column> columns =
          room.mayView() || !field.stacked() ? null : stack(readings, typeOf, rows);
      if (columns == null) {
        columns = new ArrayList<>();
        for (Reading reading : readings) {
          columns.add(
              made.computeIfAbsent(
                  reading, key -> column(key, typeOf.apply(key), rows.apply(key.column()))));
        }
      }
      room.chunk().add(field, columns);
    }
  }

  private Column column(Reading reading, ValueType type, Runs rows) {
    return checked(reading, type, rows, () -> type.take(rows, room));
  }

  /** Copies columns straight into their places in a stack. Returns null if they need more. */
  private List<Column> stack(
      List<Reading> readings, Function<Reading, ValueType> types, Function<String, Runs> rows) {
    if (!(types.apply(readings.get(0)) instanceof NumberType first)) {
      return null;
    }
    for (Reading reading : readings) {
      if (!(types.apply(reading) instanceof NumberType type) || type.dtype() != first.dtype()) {
        return null;
      }
    }
    long width = Casts.width(first.dtype());
    long step = width * readings.size();
    Buffer home = room.allocate(rows.apply(readings.get(0).column()).total, step);
    List<Column> columns = new ArrayList<>();
    for (Reading reading : readings) {
      NumberType type = (NumberType) types.apply(reading);
      Runs runs = rows.apply(reading.column());
      long from = columns.size() * width;
      columns.add(checked(reading, type, runs, () -> type.write(runs, home, from, step)));
    }
    return columns;
  }

  private Column checked(Reading reading, ValueType type, Runs rows, Supplier<Column> conversion) {
    try {
      return conversion.get();
    } catch (Flaw flaw) {
      Flaw first = locate(flaw, type, rows, room.space());
      throw new BadData(first.about(reading, room.chunk().rowName(first.row)));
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
