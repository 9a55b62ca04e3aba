package org.pybridge.spark;

import java.util.List;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.ipcwriter.ArrowType;
import org.pybridge.internal.pipeline.Form;
import org.pybridge.internal.pipeline.Part;

/** Views a shaped field as the column that gives the same field when it is read as it comes. */
final class Parts {
  private Parts() {}

  static ArrowType typeOf(Form form) {
    return switch (form.kind()) {
      case TEXT -> ArrowType.TEXT;
      case RAGGED -> ArrowType.list(ArrowType.number(form.dtype()));
      case DENSE, ROWLESS -> denseType(form);
      case PADDED ->
          throw Errors.data(
              "The field \"%s\" has a pad and no shape, and files have no batches whose longest row could set it. Give the Field a shape, or pad in the Loader's fields."
                  .formatted(form.name()));
    };
  }

  /** Only for a part that has a type. */
  static Column columnOf(Part part) {
    Form form = part.form();
    if (form.kind() == Form.Kind.TEXT) {
      return texts(part);
    } else if (form.kind() == Form.Kind.RAGGED) {
      Column items = numbers(form, part.start(part.rows()), part.values());
      return new Column.Lists(items, part.rows(), -1, part.offsets().address(), null, null);
    }
    return dense(part, 0, part.rows());
  }

  private static ArrowType denseType(Form form) {
    ArrowType type = ArrowType.number(form.dtype());
    for (int axis = form.cell().size() - 1; axis >= 0; axis--) {
      long size = form.cell().get(axis);
      if (size > Integer.MAX_VALUE) {
        throw Errors.data(
            "The field \"%s\" has the shape %s, and Arrow's sizes end at %d. Check its sizes."
                .formatted(form.name(), form.cell(), Integer.MAX_VALUE));
      }
      type = ArrowType.fixedList(type, (int) size);
    }
    return type;
  }

  private static Column dense(Part part, int axis, long size) {
    List<Long> cell = part.form().cell();
    if (axis == cell.size()) {
      return numbers(part.form(), size, part.fixed());
    }
    long length = cell.get(axis);
    return Column.Lists.fixed(dense(part, axis + 1, size * length), size, length, null);
  }

  private static Column numbers(Form form, long size, Part.Span span) {
    int width = Casts.width(form.dtype());
    return new Column.Numbers(form.dtype(), size, span.address(), width, null, null);
  }

  private static Column texts(Part part) {
    return new Column.Texts(Utf8.strings((Column.Text) part.column(), 0, part.rows()));
  }
}
