package org.pybridge.internal.pipeline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.pybridge.internal.Shapes;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.pipeline.Part.Span;

/** Makes one field from some rows of a list column: ragged, padded or dense. */
final class ListShaper {
  private final Field field;
  private final long from;
  private final long count;
  private final Table table;

  /** The column, its items if they are lists, and so on. */
  private final List<Column.Lists> levels = new ArrayList<>();

  private final Values values;

  ListShaper(Field field, Column.Lists column, long from, long count, Table table) {
    this.field = field;
    this.from = from;
    this.count = count;
    this.table = table;
    Column inner = column;
    for (; inner instanceof Column.Lists lists; inner = lists.items()) {
      levels.add(lists);
    }
    values = new Values(field, inner);
  }

  Part part() {
    List<Long> lengths = levels.stream().map(Column.Lists::length).toList();
    boolean fixed = !lengths.contains(-1L);
    List<Long> shape = field.shape();
    if (shape == null && field.pad() != null) {
      return levels.size() == 1 ? ragged(Form.Kind.PADDED) : boxes();
    } else if (shape == null && fixed) {
      return dense(lengths, lengths);
    } else if (shape == null && levels.size() == 1) {
      return ragged(Form.Kind.RAGGED);
    } else if (shape == null) {
      throw new DataException(
          "lists within lists, where a Ragged has one level,",
          "Give the Field a shape%s, or a pad.".formatted(suggestion()));
    } else if (shape.size() == levels.size()) {
      return dense(shape, shape);
    } else if (levels.size() == 1) {
      return dense(shape, List.of(Form.product(shape)));
    } else if (fixed && Form.product(shape) == Form.product(lengths)) {
      return dense(shape, lengths);
    }
    throw new DataException(
        "%d dimensions, where its shape has %d,".formatted(levels.size(), shape.size()),
        "Give the Field a size for each%s.".formatted(suggestion()));
  }

  private String suggestion() {
    if (count == 0) {
      return "";
    }
    long[] box = new long[levels.size()];
    measure(0, from, box);
    return " (this row's is " + Arrays.toString(box).replace('[', '(').replace(']', ')') + ")";
  }

  /** {@code sizes} has the length that each level's lists are to have. */
  private Part dense(List<Long> cell, List<Long> sizes) {
    Form form = values.form(Form.Kind.DENSE, cell);
    long[] box = sizes.stream().mapToLong(Long::longValue).toArray();
    long numel = Form.product(sizes);
    long first = startIfRegular(box);
    if (first >= 0) {
      return Part.dense(form, count, values.span(first, count * numel, table));
    }
    Buffer out = table.allocate(Math.multiplyExact(count, form.fixedBytes()));
    for (long row = 0; row < count; row++) {
      write(0, from + row, box, numel, out.address() + row * numel * values.width);
    }
    return Part.dense(form, count, Span.of(out));
  }

  /**
   * If no list is null and each has its level's size, returns where their values start, else -1.
   */
  private long startIfRegular(long[] box) {
    long start = from;
    long end = from + count;
    for (int level = 0; level < box.length; level++) {
      Column.Lists lists = levels.get(level);
      if (Column.nextNull(lists.nulls(), start, end) < end) {
        return -1;
      }
      for (long i = start; i < end && lists.length() != box[level]; i++) {
        if (lists.lengthOf(i) != box[level]) {
          return -1;
        }
      }
      start = lists.start(start);
      end = lists.start(end);
    }
    return start;
  }

  /** Writes one list of a level as the {@code numel} values of its part of a box. */
  private void write(int level, long index, long[] box, long numel, long out) {
    Column.Lists lists = levels.get(level);
    long size = box[level];
    long length = lists.lengthOf(index);
    if (lists.isNull(index)) {
      values.allowNull(lists, index);
      if (field.shape() != null || field.pad() == null) {
        values.fill(out, numel);
        return;
      }
      length = 0;
    } else if (length > size && field.cut() == Field.Cut.NONE) {
      throw wrongLength(length, size, "truncate=True").at(lists, index);
    } else if (length < size && field.pad() == null) {
      throw wrongLength(length, size, "a pad").at(lists, index);
    }
    long start =
        lists.start(index) + (field.cut() == Field.Cut.LEFT ? Math.max(length - size, 0) : 0);
    length = Math.min(length, size);
    long inner = size == 0 ? 0 : numel / size;
    if (level == box.length - 1) {
      values.write(start, length, out, values.width);
    } else {
      for (long i = 0; i < length; i++) {
        write(level + 1, start + i, box, inner, out + i * inner * values.width);
      }
    }
    values.pad(out + length * inner * values.width, (size - length) * inner);
  }

  private static DataException wrongLength(long length, long size, String cure) {
    return new DataException(
        "a list of length %d, where its shape needs %d,".formatted(length, size),
        "Mend the data, or give the Field %s or another shape.".formatted(cure));
  }

  private Part ragged(Form.Kind kind) {
    Form form = values.form(kind, List.of(-1L));
    Column.Lists lists = levels.get(0);
    long end = from + count;
    if (lists.length() < 0 && Column.nextNull(lists.nulls(), from, end) == end) {
      long first = lists.start(from);
      Span all = values.span(first, lists.start(end) - first, table);
      Buffer home = count == lists.size() ? lists.home() : null;
      return new Part(
          form, count, Span.NONE, all, new Span(lists.offsets() + from * Long.BYTES, home));
    }
    try (ColumnBuilder out = form.lists(table.space)) {
      out.items().reserve(lists.start(end) - lists.start(from));
      out.reserve(count);
      for (long row = from; row < end; row++) {
        out.startList();
        if (lists.isNull(row)) {
          values.allowNull(lists, row);
        } else {
          long length = lists.lengthOf(row);
          values.write(lists.start(row), length, out.items().extend(length), values.width);
        }
      }
      return Part.varying(form, Span.NONE, table.take(out));
    }
  }

  /** Pads each row to the smallest box that holds it, and keeps that box's sizes. */
  private Part boxes() {
    Form form = values.form(Form.Kind.PADDED, Collections.nCopies(levels.size(), -1L));
    Buffer sizes = table.allocate(count * form.fixedBytes());
    long[] box = new long[levels.size()];
    try (ColumnBuilder out = form.lists(table.space)) {
      out.reserve(count);
      for (long row = 0; row < count; row++) {
        Arrays.fill(box, 0);
        measure(0, from + row, box);
        RawMemory.copyIn(box, 0, box.length, sizes.address() + row * form.fixedBytes());
        out.startList();
        long numel = Shapes.numel(values.dtype, box);
        write(0, from + row, box, numel, out.items().extend(numel));
      }
      return Part.varying(form, Span.of(sizes), table.take(out));
    }
  }

  /** Widens a box until it holds one list of a level. */
  private void measure(int level, long index, long[] box) {
    Column.Lists lists = levels.get(level);
    long length = lists.isNull(index) ? 0 : lists.lengthOf(index);
    box[level] = Math.max(box[level], length);
    for (long i = 0; level < box.length - 1 && i < length; i++) {
      measure(level + 1, lists.start(index) + i, box);
    }
  }
}
