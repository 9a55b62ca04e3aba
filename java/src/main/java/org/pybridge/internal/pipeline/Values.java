package org.pybridge.internal.pipeline;

import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.pipeline.Part.Span;

/** Writes the numbers of one field: in its dtype, with its fill for a null, and with its pad. */
final class Values {
  final DType dtype;
  final int width;

  private final Field field;

  // As the dtype stores them.
  private final long fill;
  private final long pad;

  /** {@code own} is the dtype for a field that names none. */
  Values(Field field, DType own) {
    this.field = field;
    dtype = field.dtype() == null ? own : field.dtype();
    width = Casts.width(dtype);
    Object given = field.fill() == null && Casts.isFloat(dtype) ? Double.NaN : field.fill();
    fill = bitsOf("fill", given);
    pad = bitsOf("pad", field.pad());
  }

  Form form(Form.Kind kind, List<Long> cell) {
    return new Form(field.name(), kind, dtype, cell, kind == Form.Kind.PADDED ? pad : 0);
  }

  /** Returns consecutive values of a column: its own memory if they need no change. */
  Span span(Column.Numbers column, long from, long count, Table table) {
    if (areReady(column, from, count, width)) {
      return Span.of(column, from, count);
    }
    Buffer out = table.allocate(count * width);
    write(column, from, count, out.address(), width);
    return Span.of(out);
  }

  /** Whether the values are already as {@link #write} would leave them. */
  boolean areReady(Column.Numbers column, long from, long count, long step) {
    return column.dtype() == dtype
        && column.stride() == step
        && Column.nextNull(column.nulls(), from, from + count) == from + count;
  }

  void write(Column.Numbers column, long from, long count, long out, long step) {
    for (long at = from, end = from + count; at < end; at++) {
      long next = Column.nextNull(column.nulls(), at, end);
      if (next > at) {
        Casts.copy(column, at, next - at, dtype, out + (at - from) * step, step);
      }
      at = next;
      if (at < end) {
        if (field.fill() == null && !Casts.isFloat(dtype)) {
          throw new DataException("a null", "Give the Field a fill, or a float dtype to get NaN.")
              .at(column, at);
        }
        Copies.put(fill, width, out + (at - from) * step);
      }
    }
  }

  /** Throws unless the field says what a null list becomes. */
  void allowNull(Column.Lists lists, long index) {
    if (field.fill() == null) {
      throw new DataException("a null in place of a list", "Give the Field a fill.")
          .at(lists, index);
    }
  }

  void fill(long out, long count) {
    Copies.repeat(fill, width, out, count);
  }

  void pad(long out, long count) {
    Copies.repeat(pad, width, out, count);
  }

  private long bitsOf(String argument, Object value) {
    try {
      if (value instanceof Long whole) {
        return Casts.bits(dtype, (long) whole);
      } else if (value instanceof Double real) {
        return Casts.bits(dtype, (double) real);
      } else if (value == null) {
        return 0;
      }
    } catch (DataException bad) {
      // The same error as for a string.
    }
    throw new DataException(
        "%s values, which cannot hold its %s of %s,"
            .formatted(
                Casts.name(dtype), argument, value instanceof String ? "\"" + value + "\"" : value),
        "Give the Field another %s, or another dtype.".formatted(argument));
  }
}
