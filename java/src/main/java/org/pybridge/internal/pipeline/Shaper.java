package org.pybridge.internal.pipeline;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.pipeline.Part.Span;

/**
 * Makes fields from columns: it encodes, stacks, casts, fills and pads as each {@link Field} says.
 */
public final class Shaper {
  /** A stack is written this many rows at a time, so that they stay in the nearest cache. */
  private static final long STACK_BYTES = 16 << 10;

  /** Likewise for ids, where longer runs of one column keep its table in the cache. */
  private static final long IDS_BYTES = 128 << 10;

  private Shaper() {}

  /**
   * Returns some rows of a chunk, which may view its memory and so must be closed before it.
   *
   * @param count -1 for all of a chunk whose fields may differ in their numbers of rows
   */
  public static Table shape(Chunk chunk, long from, long count, Workspace space) {
    return shape(chunk, from, count, space, true);
  }

  /** Unless it {@code stacks}, it leaves columns that need no other change where they are. */
  static Table shape(Chunk chunk, long from, long count, Workspace space, boolean stacks) {
    Table table = new Table(space);
    try {
      for (Chunk.Input input : chunk.inputs) {
        table.add(part(chunk, input, from, count < 0 ? input.rows() : count, table, stacks));
      }
      return table;
    } catch (RuntimeException | Error e) {
      table.close();
      throw e;
    }
  }

  static Part part(
      Chunk chunk, Chunk.Input input, long from, long count, Table table, boolean stacks) {
    Field field = input.field();
    Column column = input.columns().get(0);
    try {
      if (field.stacked()) {
        return stack(input, from, count, table, stacks);
      } else if (field.ids() == null && column.innermost() instanceof Column.Textual) {
        TextShaper text = new TextShaper(field, from, count, table);
        return column instanceof Column.Lists lists
            ? text.lists(lists)
            : text.strings((Column.Textual) column);
      } else if (column instanceof Column.Lists lists) {
        return new ListShaper(field, lists, from, count, table).part();
      }
      return scalars(input, column, from, count, table);
    } catch (DataException bad) {
      for (int i = 0; i < input.columns().size(); i++) {
        long row = bad.rowIn(input.columns().get(i));
        if (row >= 0) {
          throw bad.in(field.title(i), chunk.rowName(row));
        }
      }
      throw bad.in(field.title(0), chunk.rowName(from));
    }
  }

  private static Part scalars(
      Chunk.Input input, Column column, long from, long count, Table table) {
    Field field = input.field();
    List<Long> cell = field.shape() == null ? List.of() : field.shape();
    if (field.pad() != null || Form.product(cell) != 1) {
      String what = column instanceof Column.Numbers ? "number" : "string";
      throw new DataException(
          "one " + what + ", and no list,", "Leave out the Field's shape and pad.");
    }
    Values values = new Values(field, column);
    Form.Kind kind = input.rowless() ? Form.Kind.ROWLESS : Form.Kind.DENSE;
    return Part.dense(values.form(kind, cell), count, values.span(from, count, table));
  }

  private static Part stack(Chunk.Input input, long from, long count, Table table, boolean stacks) {
    Field field = input.field();
    List<Column> columns = input.columns();
    for (Column column : columns) {
      checkStackable(input, column, from);
    }
    DType own = field.dtype() == null && field.ids() == null ? commonType(columns) : null;
    Values[] values = new Values[columns.size()];
    Arrays.setAll(values, i -> new Values(field, i, columns.get(i), own));
    long width = values[0].width;
    long step = width * columns.size();
    Form form = values[0].form(Form.Kind.DENSE, List.of((long) columns.size()));
    if (columns.get(0) instanceof Column.Numbers first) {
      boolean stackedAlready = true;
      for (int i = 0; i < columns.size() && stackedAlready; i++) {
        stackedAlready =
            columns.get(i) instanceof Column.Numbers column
                && column.address() == first.address() + i * width
                && column.home() == first.home()
                && values[i].areReady(from, count, step);
      }
      if (stackedAlready) {
        return Part.dense(form, count, Span.of(first, from, count));
      }
    }
    if (!stacks && Stream.of(values).allMatch(one -> one.areReady(from, count, width))) {
      long[] starts = columns.stream().mapToLong(one -> ((Column.Numbers) one).at(from)).toArray();
      return new Part(form, count, Span.NONE, Span.NONE, Span.NONE, starts);
    }
    Buffer out = table.allocate(count * step);
    long block = Math.max((field.ids() == null ? STACK_BYTES : IDS_BYTES) / step, 16);
    for (long done = 0; done < count; done += block) {
      long rows = Math.min(block, count - done);
      for (int i = 0; i < values.length; i++) {
        values[i].write(from + done, rows, out.address() + done * step + i * width, step);
      }
    }
    return Part.dense(form, count, Span.of(out));
  }

  private static void checkStackable(Chunk.Input input, Column column, long from) {
    boolean text = column instanceof Column.Textual && input.field().ids() == null;
    if (input.rowless() || column instanceof Column.Lists || text) {
      throw new DataException(
              "something other than one number a row",
              "Only those can be stacked" + (text ? ", or text with hash or vocab." : "."))
          .at(column, from);
    } else if (column.size() != input.rows()) {
      throw new DataException(
              "%d rows, beside a column of %d,".formatted(column.size(), input.rows()),
              "Stack columns with the same number of rows.")
          .at(column, 0);
    }
  }

  private static DType commonType(List<Column> columns) {
    List<DType> types =
        columns.stream().map(one -> ((Column.Numbers) one).dtype()).distinct().toList();
    DType common = types.size() == 1 ? types.get(0) : Casts.common(types);
    if (common == null) {
      throw new DataException(
          "a stack of %s, which no one type holds exactly,"
              .formatted(String.join(" and ", types.stream().map(Casts::name).toList())),
          "Give the Field a dtype, such as \"float32\".");
    }
    return common;
  }
}
