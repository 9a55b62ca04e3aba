package org.pybridge.internal.pipeline;

import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.pipeline.Part.Span;

/** Makes one field that stays text, from some rows of a column of text or of lists of it. */
final class TextShaper {
  // In a row of lists, these end a string and stand for a null. UTF-8 has neither byte.
  private static final byte END = (byte) 0xff;
  private static final byte NULL = (byte) 0xfe;

  private final Field field;
  private final long from;
  private final long count;
  private final Table table;

  /** A byte for each row, which is 1 for a null. */
  private final Buffer nulls;

  TextShaper(Field field, long from, long count, Table table) {
    if (field.dtype() != null || field.shape() != null || field.pad() != null) {
      throw new DataException(
          "text",
          "Text has no dtype, shape or pad: leave those out of the Field, or give it hash or vocab"
              + " to get ids.");
    } else if (field.fill() instanceof Number number && !Double.isNaN(number.doubleValue())) {
      throw new DataException("text", "Give the Field a string as fill, or none.");
    }
    this.field = field;
    this.from = from;
    this.count = count;
    this.table = table;
    nulls = table.allocate(count);
    RawMemory.zero(nulls.address(), count);
  }

  Part strings(Column.Textual column) {
    Form form = new Form(field.name(), Form.Kind.TEXT, DType.UINT8, List.of(), 0);
    long end = from + count;
    if (column instanceof Column.Text text && Column.nextNull(text.nulls(), from, end) == end) {
      Span offsets = new Span(text.utf8().offsets() + from * Long.BYTES, null);
      return new Part(form, count, Span.of(nulls), new Span(text.at(from), null), offsets);
    }
    try (ColumnBuilder out = form.lists(table.space)) {
      out.items().reserve(bytes(column, from, end));
      out.reserve(count);
      for (long row = from; row < end; row++) {
        out.startList();
        if (!append(column, row, out.items())) {
          setNull(row);
        }
      }
      return Part.varying(form, Span.of(nulls), table.take(out));
    }
  }

  /** A row's strings become one run of bytes, which is then stored and moved as any other. */
  Part lists(Column.Lists lists) {
    if (!(lists.items() instanceof Column.Textual items)) {
      throw new DataException(
          "strings in lists within lists, where a batch has one level,",
          "Give the Field hash or vocab, and a shape or a pad, or leave the column out of fields.");
    }
    Form form = new Form(field.name(), Form.Kind.TEXT_LISTS, DType.UINT8, List.of(), 0);
    try (ColumnBuilder out = form.lists(table.space)) {
      ColumnBuilder bytes = out.items();
      long first = lists.start(from);
      long last = lists.start(from + count);
      bytes.reserve(bytes(items, first, last) + last - first);
      out.reserve(count);
      for (long row = from; row < from + count; row++) {
        out.startList();
        if (!lists.isNull(row)) {
          for (long item = lists.start(row), end = lists.start(row + 1); item < end; item++) {
            bytes.addBits(append(items, item, bytes) ? END : NULL);
          }
        } else if (field.fill() == null) {
          setNull(row);
        }
      }
      return Part.varying(form, Span.of(nulls), table.take(out));
    }
  }

  /** The reverse of {@link #lists}. The table owns the result. */
  static Column.Lists column(Part part, Table table) {
    try (ColumnBuilder out = new ColumnBuilder(table.space).holdLists(ColumnType.ANY)) {
      ColumnBuilder items = out.items().holdText();
      items.items().reserve(part.valueBytes());
      out.reserve(part.rows());
      long at = part.values().address();
      for (long row = 0; row < part.rows(); row++) {
        out.startList();
        if (RawMemory.getByte(part.fixed().address() + row) != 0) {
          out.setNull(row);
        }
        for (long start = at, end = part.values().address() + part.start(row + 1); at < end; at++) {
          byte next = RawMemory.getByte(at);
          if (next == END) {
            items.addBytes(start, at - start);
            start = at + 1;
          } else if (next == NULL) {
            items.addNull();
            start = at + 1;
          }
        }
      }
      return (Column.Lists) table.take(out);
    }
  }

  /** Adds the bytes of a value or of the fill. Returns false for a null that stays one. */
  private boolean append(Column.Textual column, long index, ColumnBuilder bytes) {
    if (!column.isNull(index)) {
      long length = column.bytes(index);
      Copies.one(column.at(index), bytes.extend(length), length);
    } else if (field.fill() instanceof String fill) {
      Utf8.append(fill, bytes);
    } else {
      return false;
    }
    return true;
  }

  private void setNull(long row) {
    RawMemory.putByte(nulls.address() + row - from, (byte) 1);
  }

  private static long bytes(Column.Textual column, long from, long end) {
    if (column instanceof Column.Text text) {
      return text.at(end) - text.at(from);
    }
    long total = 0;
    for (long i = from; i < end; i++) {
      total += column.isNull(i) ? 0 : column.bytes(i);
    }
    return total;
  }
}
