package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.pipeline.Filler;
import org.pybridge.internal.schema.Choice;
import org.pybridge.internal.schema.Choice.Input;

/** Makes the columns of one chunk from arrays. A value that cannot be converted is an error. */
public final class Conversion {
  private final Room room;

  /** {@code mayView} says that the arrays outlive the chunk and do not change. */
  public Conversion(Chunk chunk, Workspace space, boolean mayView) {
    room = new Room(space, chunk, mayView);
  }

  /** Adds a choice's fields to the chunk. The functions give each input's type, and its rows. */
  public void addAll(Choice choice, Function<Input, ArrayType> types, Function<Input, Runs> rows) {
    IdentityHashMap<Input, Column> made = new IdentityHashMap<>();
    choice.fields.forEach(
        (field, inputs) -> {
          List<Column> columns =
              room.mayView() || !field.stacked() ? null : stack(inputs, types, rows);
          if (columns == null) {
            columns = new ArrayList<>();
            for (Input input : inputs) {
              columns.add(
                  made.computeIfAbsent(
                      input, key -> column(key, types.apply(key), rows.apply(key))));
            }
          }
          room.chunk().add(field, columns);
        });
  }

  private Column column(Input input, ArrayType type, Runs rows) {
    return checked(input, type, rows, () -> type.take(rows, room));
  }

  /** Copies columns straight into their places in a stack. Returns null if they need more. */
  private List<Column> stack(
      List<Input> inputs, Function<Input, ArrayType> types, Function<Input, Runs> rows) {
    DType dtype = inputs.get(0).dtype();
    for (Input input : inputs) {
      if (!(types.apply(input) instanceof NumberType) || input.dtype() != dtype) {
        return null;
      }
    }
    long width = Casts.width(dtype);
    long step = width * inputs.size();
    Buffer home = room.allocate(rows.apply(inputs.get(0)).total, step);
    List<Column> columns = new ArrayList<>();
    for (Input input : inputs) {
      NumberType type = (NumberType) types.apply(input);
      Runs runs = rows.apply(input);
      long from = columns.size() * width;
      columns.add(checked(input, type, runs, () -> type.write(runs, home, from, step)));
    }
    return columns;
  }

  private Column checked(Input input, ArrayType type, Runs rows, Supplier<Column> conversion) {
    try {
      return conversion.get();
    } catch (DataException misfit) {
      DataException first = locate(misfit, type, rows, room.space());
      throw first.in(input.title(), room.chunk().rowName(first.index));
    }
  }

  /** Finds the first row with a misfit by halving, so that conversions need not keep track. */
  static DataException locate(DataException misfit, ArrayType type, Runs rows, Workspace space) {
    long low = 0;
    for (long high = rows.total; high - low > 1; ) {
      long middle = (low + high) >>> 1;
      DataException earlier = misfitIn(type, rows.slice(low, middle), space);
      if (earlier == null) {
        low = middle;
      } else {
        high = middle;
      }
    }
    DataException own = misfitIn(type, rows.slice(low, low + 1), space);
    DataException found = own == null ? misfit : own;
    found.index = low;
    return found;
  }

  private static DataException misfitIn(ArrayType type, Runs rows, Workspace space) {
    Chunk scratch = new Chunk(row -> "");
    try {
      type.take(rows, new Room(space, scratch, true));
      return null;
    } catch (DataException misfit) {
      return misfit;
    } finally {
      try {
        Faults.throwPending();
      } finally {
        Filler.close(scratch);
      }
    }
  }
}
