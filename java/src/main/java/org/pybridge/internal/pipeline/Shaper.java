package org.pybridge.internal.pipeline;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.pipeline.Part.Span;

/** Makes fields from columns: it stacks, casts, fills and pads as each {@link Field} says. */
public final class Shaper {
  /** A stack is written this many rows at a time, so that they stay in the nearest cache. */
  private static final long STACK_BYTES = 16 << 10;

  private Shaper() {}

  /**
   * Returns some rows of a chunk, which may view its memory and so must be closed before it.
   *
   * @param count -1 for all of a chunk whose fields may differ in their numbers of rows
   */
  public static Table shape(Chunk chunk, long from, long count, Workspace space) {
    Table table = new Table(space);
    try {
      for (Chunk.Input input : chunk.inputs) {
        table.add(part(chunk, input, from, count < 0 ? input.rows() : count, table));
      }
      return table;
    } catch (RuntimeException | Error e) {
      table.close();
      throw e;
    }
  }

  private static Part part(Chunk chunk, Chunk.Input input, long from, long count, Table table) {
    Field field = input.field();
    Column column = input.columns().get(0);
    try {
      if (field.stacked()) {
        return stack(input, from, count, table);
      } else if (column instanceof Column.Text text) {
        return text(field, text, from, count, table);
      } else if (column instanceof Column.Lists lists) {
        return new ListShaper(field, lists, from, count, table).part();
      }
      return scalars(input, (Column.Numbers) column, from, count, table);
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
      Chunk.Input input, Column.Numbers column, long from, long count, Table table) {
    Field field = input.field();
    List<Long> cell = field.shape() == null ? List.of() : field.shape();
    if (field.pad() != null || Form.product(cell) != 1) {
      throw new DataException("one number, and no list,", "Leave out the Field's shape and pad.");
    }
    Values values = new Values(field, column.dtype());
    Form.Kind kind = input.rowless() ? Form.Kind.ROWLESS : Form.Kind.DENSE;
    return Part.dense(values.form(kind, cell), count, values.span(column, from, count, table));
  }

  private static Part stack(Chunk.Input input, long from, long count, Table table) {
    Field field = input.field();
    List<Column.Numbers> columns = new ArrayList<>();
    for (Column column : input.columns()) {
      if (input.rowless() || !(column instanceof Column.Numbers numbers)) {
        throw new DataException(
                "something other than one number a row", "Only those can be stacked.")
            .at(column, from);
      } else if (column.size() != input.rows()) {
        throw new DataException(
                "%d rows, beside a column of %d,".formatted(column.size(), input.rows()),
                "Stack columns with the same number of rows.")
            .at(column, 0);
      }
      columns.add(numbers);
    }
    Values values = new Values(field, field.dtype() == null ? commonType(columns) : field.dtype());
    long width = values.width;
    long step = width * columns.size();
    Form form = values.form(Form.Kind.DENSE, List.of((long) columns.size()));
    Column.Numbers first = columns.get(0);
    boolean stackedAlready = true;
    for (int i = 0; i < columns.size() && stackedAlready; i++) {
      Column.Numbers column = columns.get(i);
      stackedAlready =
          column.address() == first.address() + i * width
              && column.home() == first.home()
              && values.areReady(column, from, count, step);
    }
    if (stackedAlready) {
      return Part.dense(form, count, Span.of(first, from, count));
    }
    Buffer out = table.allocate(count * step);
    long block = Math.max(STACK_BYTES / step, 16);
    for (long done = 0; done < count; done += block) {
      long rows = Math.min(block, count - done);
      for (int i = 0; i < columns.size(); i++) {
        long at = out.address() + done * step + i * width;
        values.write(columns.get(i), from + done, rows, at, step);
      }
    }
    return Part.dense(form, count, Span.of(out));
  }

  private static DType commonType(List<Column.Numbers> columns) {
    DType first = columns.get(0).dtype();
    if (columns.stream().allMatch(column -> column.dtype() == first)) {
      return first;
    }
    List<DType> types = columns.stream().map(Column.Numbers::dtype).distinct().toList();
    DType common = Casts.common(types);
    if (common == null) {
      throw new DataException(
          "a stack of %s, which no one type holds exactly,"
              .formatted(String.join(" and ", types.stream().map(Casts::name).toList())),
          "Give the Field a dtype, such as \"float32\".");
    }
    return common;
  }

  private static Part text(Field field, Column.Text column, long from, long count, Table table) {
    if (field.dtype() != null || field.shape() != null || field.pad() != null) {
      throw new DataException(
          "text", "Text has no dtype, shape or pad: leave those out of the Field.");
    } else if (field.fill() instanceof Number number && !Double.isNaN(number.doubleValue())) {
      throw new DataException("text", "Give the Field a string as fill, or none.");
    }
    Buffer nulls = table.allocate(count);
    RawMemory.zero(nulls.address(), count);
    Column.Lists lists = column.utf8();
    Form form = new Form(field.name(), Form.Kind.TEXT, DType.UINT8, List.of(), 0);
    if (Column.nextNull(lists.nulls(), from, from + count) == from + count) {
      Span offsets = new Span(lists.offsets() + from * Long.BYTES, null);
      return new Part(form, count, Span.of(nulls), new Span(column.at(from), null), offsets);
    }
    try (ColumnBuilder filled = form.lists(table.space)) {
      filled.items().reserve(column.at(from + count) - column.at(from));
      filled.reserve(count);
      for (long row = from; row < from + count; row++) {
        if (!lists.isNull(row)) {
          filled.addBytes(column.at(row), lists.lengthOf(row));
        } else if (field.fill() instanceof String fill) {
          filled.add(fill);
        } else {
          filled.startList();
          RawMemory.putByte(nulls.address() + row - from, (byte) 1);
        }
      }
      return Part.varying(form, Span.of(nulls), table.take(filled));
    }
  }
}
