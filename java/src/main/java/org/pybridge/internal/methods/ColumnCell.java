package org.pybridge.internal.methods;

import java.util.List;
import java.util.function.Function;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;

/** A cell for the innermost values of one column. */
abstract class ColumnCell extends Cell {
  /**
   * A member of a row's class, and the column that it names.
   *
   * @param name as in {@code Row.userId}
   * @param declared the member's type, as it was written
   * @param lists how many lists lie around its values
   */
  record Target(String name, String declared, String column, int lists) {}

  final Target target;

  /** A column of only nulls may be of any class, and there is none within a list of such. */
  Column column;

  private ColumnType expected;

  ColumnCell(Target target) {
    this.target = target;
  }

  /** Returns whether it can hold such values, and prepares for them if so. */
  abstract boolean accept(Element element);

  /** The value at an index that is not null. */
  abstract Object value(long index);

  /** Throws unless the column's type fits the member. */
  final void expect(ColumnType type) {
    if (type.equals(expected) || type.isUntyped()) {
      return;
    }
    boolean binary = type.element().kind() == Element.Kind.BINARY;
    Element element = binary ? Element.of(Element.Kind.UINT8) : type.element();
    if (element.kind() == Element.Kind.REFUSED) {
      throw new DataException(title() + " cannot be read: the column " + element.unit());
    } else if (type.sizes().size() + (binary ? 1 : 0) != target.lists() || !accept(element)) {
      throw new DataException(
          "%s is declared %s, which cannot hold the column's %s. Declare it %s."
              .formatted(title(), target.declared(), type, Cells.typeFor(type)));
    }
    expected = type;
  }

  @Override
  final List<ColumnCell> leaves() {
    return List.of(this);
  }

  @Override
  void bind(Function<ColumnCell, Column> columns) {
    column = columns.apply(this);
  }

  @Override
  final boolean isNull(long index) {
    return column.isNull(index);
  }

  @Override
  Object get(long index) {
    return isNull(index) ? null : value(index);
  }

  /** {@code what} completes "The member has", and {@code remedy} is a sentence. */
  final DataException refusal(String what, String remedy) {
    return new DataException(
        row -> "%s has %s in %s. %s".formatted(title(), what, row, remedy), null);
  }

  final DataException otherType() {
    return refusal("a value of another type than before", "Give the column one type.");
  }

  private String title() {
    return "The member %s (column \"%s\")".formatted(target.name(), target.column());
  }
}
