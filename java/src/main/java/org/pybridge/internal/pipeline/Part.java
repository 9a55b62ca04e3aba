package org.pybridge.internal.pipeline;

import java.util.BitSet;
import org.pybridge.DType;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.memory.RawMemory;

/**
 * One field of some rows, stored as its {@link Form} says. It is a view: its memory belongs to a
 * {@link Chunk} or a {@link Table}.
 *
 * @param offsets {@code rows + 1} longs, which count values and need not start at 0
 * @param columns null, or in place of {@code fixed} where each column of a stack has these rows
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Part(Form form, long rows, Span fixed, Span values, Span offsets, long[] columns) {
  /** Longer rows are copied faster as they are. */
  private static final int MOST_NARROWED = 256;

  public Part(Form form, long rows, Span fixed, Span values, Span offsets) {
    this(form, rows, fixed, values, offsets, null);
  }

  /** Memory, and the buffer that a batch may take in place of a copy of it, or null. */
  public record Span(long address, Buffer home) {
    static final Span NONE = new Span(0, null);

    static Span of(Buffer home) {
      return new Span(home.address(), home);
    }

    /** Of a whole column of numbers. */
    static Span of(Column numbers) {
      return of((Column.Numbers) numbers, 0, numbers.size());
    }

    /** A batch may take over only a whole column, as a slice would keep all the rest alive. */
    static Span of(Column.Numbers column, long from, long count) {
      return new Span(column.at(from), count == column.size() ? column.home() : null);
    }
  }

  static Part dense(Form form, long rows, Span fixed) {
    return new Part(form, rows, fixed, Span.NONE, Span.NONE);
  }

  /** Of a whole column of lists, which start at the first of their items. */
  static Part varying(Form form, Span fixed, Column column) {
    Column.Lists lists = (Column.Lists) column;
    return new Part(form, lists.size(), fixed, Span.of(lists.items()), Span.of(lists.home()));
  }

  /** Where a row starts among the values. */
  public long start(long row) {
    return RawMemory.getLong(offsets.address() + row * Long.BYTES)
        - RawMemory.getLong(offsets.address());
  }

  /**
   * Views it as the column that gives the same field when it is read as it comes. Its offsets need
   * not start at 0. Not for a padded field, nor for lists of text: see {@link Table#column}.
   */
  public Column column() {
    if (!form.varies()) {
      return nested(0, rows);
    }
    long first = RawMemory.getLong(offsets.address());
    Column items = numbers(first + start(rows), values.address() - first * form.width());
    BitSet nulls = form.kind() == Form.Kind.TEXT ? new BitSet() : null;
    for (int row = 0; nulls != null && row < rows; row++) {
      if (RawMemory.getByte(fixed.address() + row) != 0) {
        nulls.set(row);
      }
    }
    Column.Lists lists = new Column.Lists(items, rows, -1, offsets.address(), nulls, null);
    return nulls == null ? lists : new Column.Text(lists);
  }

  private Column nested(int axis, long size) {
    if (axis == form.cell().size()) {
      return numbers(size, fixed.address());
    }
    long length = form.cell().get(axis);
    return Column.Lists.fixed(nested(axis + 1, size * length), size, length, null);
  }

  private Column numbers(long size, long address) {
    return new Column.Numbers(form.dtype(), size, address, form.width(), null, null);
  }

  /** Whether it is dense longs, of which those in its first rows fit an {@code int}. */
  boolean startsWithInts() {
    long each = form.fixedBytes() / Long.BYTES;
    boolean fit = !form.varies() && form.dtype() == DType.INT64 && each <= MOST_NARROWED;
    for (long i = 0; fit && i < Math.min(rows, Window.BLOCK) * each; i++) {
      long at =
          columns == null
              ? fixed.address() + i * Long.BYTES
              : columns[(int) (i % each)] + i / each * Long.BYTES;
      fit = RawMemory.getLong(at) == RawMemory.getInt(at);
    }
    return fit;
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
