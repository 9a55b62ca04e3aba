package org.pybridge.internal.pipeline;

import java.util.BitSet;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.pipeline.Part.Span;

/**
 * Writes the numbers or ids of one column of a field: in its dtype, with its fill for a null, and
 * with its pad.
 */
final class Values {
  final DType dtype;
  final int width;

  private final Field field;

  /** Numbers, or with an encoder also text. */
  private final Column column;

  /** Null unless the values become ids. */
  private final Encoder encoder;

  // As the dtype stores them.
  private final long fill;
  private final long pad;

  /** For a field that is not stacked. */
  Values(Field field, Column column) {
    this(field, 0, column, column instanceof Column.Numbers numbers ? numbers.dtype() : null);
  }

  /** {@code own} is the dtype for a field that has none. */
  Values(Field field, int index, Column column, DType own) {
    this.field = field;
    this.column = column;
    if (field.ids() == null) {
      encoder = null;
      dtype = field.dtype() == null ? own : field.dtype();
    } else {
      encoder = new Encoder(field.ids(), index, column);
      dtype = field.ids().dtype();
    }
    width = Casts.width(dtype);
    Object given = field.fill() == null && Casts.isFloat(dtype) ? Double.NaN : field.fill();
    fill = bitsOf("fill", given);
    pad = bitsOf("pad", field.pad());
  }

  Form form(Form.Kind kind, List<Long> cell) {
    return new Form(field.name(), kind, dtype, cell, kind == Form.Kind.PADDED ? pad : 0);
  }

  /** Returns consecutive values: the column's own memory if they need no change. */
  Span span(long from, long count, Table table) {
    if (areReady(from, count, width)) {
      return Span.of((Column.Numbers) column, from, count);
    }
    Buffer out = table.allocate(count * width);
    write(from, count, out.address(), width);
    return Span.of(out);
  }

  /** Whether the values are already as {@link #write} would leave them. */
  boolean areReady(long from, long count, long step) {
    return encoder == null
        && column instanceof Column.Numbers numbers
        && numbers.dtype() == dtype
        && numbers.stride() == step
        && Column.nextNull(column.nulls(), from, from + count) == from + count;
  }

  void write(long from, long count, long out, long step) {
    BitSet nulls = column.nulls();
    for (long at = from, end = from + count; at < end; at++) {
      long next = Column.nextNull(nulls, at, end);
      if (next > at && encoder != null) {
        encoder.write(at, next - at, out + (at - from) * step, step);
      } else if (next > at) {
        Casts.copy((Column.Numbers) column, at, next - at, dtype, out + (at - from) * step, step);
      }
      at = next;
      if (at < end) {
        if (field.fill() == null && !Casts.isFloat(dtype)) {
          throw new DataException(
                  "a null",
                  encoder == null
                      ? "Give the Field a fill, or a float dtype to get NaN."
                      : "Give the Field a fill, which is then the id of a null.")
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
