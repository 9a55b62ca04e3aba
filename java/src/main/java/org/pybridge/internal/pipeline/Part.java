package org.pybridge.internal.pipeline;

import java.util.BitSet;
import org.pybridge.DType;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.memory.RawMemory;

/**
 * One field of some rows, stored as its {@link Form} says. It is a view: its memory belongs to a
 * {@link Chunk} or a {@link Table}.
 *
 * @param offsets {@code rows + 1} longs, which count values and need not start at 0
 */
public record Part(Form form, long rows, Span fixed, Span values, Span offsets) {
  /** Memory, and the buffer that a batch may take in place of a copy of it, or null. */
  public record Span(long address, Buffer home) {
    static final Span NONE = new Span(0, null);

    static Span of(Buffer home) {
      return new Span(home.address(), home);
    }
  }

  /** Where a row starts among the values. */
  public long start(long row) {
    return RawMemory.getLong(offsets.address() + row * Long.BYTES)
        - RawMemory.getLong(offsets.address());
  }

  /**
   * Views it as the column that gives the same field when it is read as it comes. Its offsets need
   * not start at 0. Not for a padded field.
   */
  public Column column() {
    if (!form.varies()) {
      return dense(0, rows);
    }
    long first = RawMemory.getLong(offsets.address());
    long start = values.address() - first * form.width();
    if (form.kind() != Form.Kind.TEXT) {
      Column items = numbers(form.dtype(), first + start(rows), start);
      return new Column.Lists(items, rows, -1, offsets.address(), null, null);
    }
    BitSet nulls = new BitSet();
    for (int row = 0; row < rows; row++) {
      if (RawMemory.getByte(fixed.address() + row) != 0) {
        nulls.set(row);
      }
    }
    Column bytes = numbers(DType.UINT8, first + start(rows), start);
    return new Column.Text(new Column.Lists(bytes, rows, -1, offsets.address(), nulls, null));
  }

  private Column dense(int axis, long size) {
    if (axis == form.cell().size()) {
      return numbers(form.dtype(), size, fixed.address());
    }
    long length = form.cell().get(axis);
    return Column.Lists.fixed(dense(axis + 1, size * length), size, length, null);
  }

  private Column numbers(DType dtype, long size, long address) {
    return new Column.Numbers(dtype, size, address, form.width(), null, null);
  }

  /** Of every byte of a row. */
  long hash(long row) {
    long hash = RowSum.hash(fixed.address() + row * form.fixedBytes(), form.fixedBytes());
    if (!form.varies()) {
      return hash;
    }
    long bytes = (start(row + 1) - start(row)) * form.width();
    return hash + RowSum.hash(values.address() + start(row) * form.width(), bytes);
  }

  long valueBytes() {
    return form.varies() ? start(rows) * form.width() : 0;
  }
}
