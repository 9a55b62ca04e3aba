package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Arrays;
import java.util.List;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.Tensor;
import org.pybridge.internal.Shapes;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.pipeline.Part.Span;

/** Puts a table's parts into a batch, which takes their memory where it can, and else a copy. */
final class Output {
  private Output() {}

  static void addAll(Table table, Batch batch) {
    for (Part part : table.parts()) {
      Form form = part.form();
      switch (form.kind()) {
        case DENSE, ROWLESS -> add(batch, form, part.fixed(), shape(part), table);
        case RAGGED -> addRagged(batch, part, table);
        case PADDED -> addPadded(batch, part, table);
        case TEXT ->
            batch.putStrings(
                form.name(), Utf8.strings((Column.Text) part.column(), 0, part.rows()));
        case TEXT_LISTS ->
            batch.putStringLists(form.name(), Utf8.lists((Column.Lists) table.column(part)));
      }
    }
  }

  private static void add(Batch batch, Form form, Span span, long[] shape, Table table) {
    long numel = Shapes.numel(form.dtype(), shape);
    Buffer buffer = owned(span, numel * form.width(), table);
    INSIDES.add(batch, form.name(), INSIDES.newTensor(form.dtype(), shape, numel, buffer.share()));
  }

  private static void addRagged(Batch batch, Part part, Table table) {
    Buffer values = owned(part.values(), part.valueBytes(), table);
    long ends = part.rows() + 1;
    Buffer offsets = part.offsets().home();
    if (offsets == null
        || !offsets.canShare(part.offsets().address())
        || RawMemory.getLong(offsets.address()) != 0) {
      offsets = table.allocate(ends * Long.BYTES);
      for (long row = 0; row < ends; row++) {
        RawMemory.putLong(offsets.address() + row * Long.BYTES, part.start(row));
      }
    }
    INSIDES.addRagged(
        batch,
        part.form().name(),
        vector(part.form().dtype(), part.start(part.rows()), values),
        vector(DType.INT64, ends, offsets));
  }

  private static void addPadded(Batch batch, Part part, Table table) {
    Form form = part.form();
    long[] box = new long[form.cell().size()];
    long[] shape = new long[box.length + 1];
    shape[0] = part.rows();
    for (long row = 0; row < part.rows(); row++) {
      boxOf(part, row, box);
      for (int i = 0; i < box.length; i++) {
        shape[i + 1] = Math.max(shape[i + 1], box[i]);
      }
    }
    long numel = Shapes.numel(form.dtype(), shape);
    Buffer out = table.allocate(numel * form.width());
    Copies.repeat(form.pad(), form.width(), out.address(), numel);
    long rowBytes = numel / Math.max(part.rows(), 1) * form.width();
    for (long row = 0; row < part.rows(); row++) {
      long start = part.start(row);
      long bytes = (part.start(row + 1) - start) * form.width();
      if (bytes > 0) {
        boxOf(part, row, box);
        long from = part.values().address() + start * form.width();
        place(from, bytes, box, out.address() + row * rowBytes, rowBytes, shape, 0);
      }
    }
    add(batch, form, Span.of(out), shape, table);
  }

  private static void boxOf(Part part, long row, long[] box) {
    if (box.length == 1) {
      box[0] = part.start(row + 1) - part.start(row);
    } else {
      RawMemory.copyOut(
          part.fixed().address() + row * part.form().fixedBytes(), box, 0, box.length);
    }
  }

  /** Copies a box that is not empty into the corner of a larger one, from one dimension inwards. */
  private static void place(
      long from, long bytes, long[] box, long to, long room, long[] shape, int dimension) {
    if (dimension == box.length - 1) {
      Copies.one(from, to, bytes);
      return;
    }
    long inner = bytes / box[dimension];
    long outer = room / shape[dimension + 1];
    for (long i = 0; i < box[dimension]; i++) {
      place(from + i * inner, inner, box, to + i * outer, outer, shape, dimension + 1);
    }
  }

  /** Returns a buffer that starts with these bytes, and that no batch has yet. */
  private static Buffer owned(Span span, long bytes, Table table) {
    if (span.home() != null && span.home().canShare(span.address())) {
      return span.home();
    }
    Buffer copy = table.allocate(bytes);
    RawMemory.copy(span.address(), copy.address(), bytes);
    return copy;
  }

  private static Tensor vector(DType dtype, long length, Buffer buffer) {
    return INSIDES.newTensor(dtype, new long[] {length}, length, buffer.share());
  }

  private static long[] shape(Part part) {
    List<Long> cell = part.form().cell();
    int first = part.form().kind() == Form.Kind.ROWLESS ? 0 : 1;
    long[] shape = new long[first + cell.size()];
    Arrays.setAll(shape, i -> i < first ? part.rows() : cell.get(i - first));
    return shape;
  }
}
