package org.pybridge.internal.methods;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.pybridge.internal.column.Column;

/** Reads a list as an array or an {@code ArrayList}. Records have a column for each member. */
final class ListCell extends Cell {
  private final Cell items;
  private final List<ColumnCell> leaves;
  private final Column[] columns;

  /** That of the array, or null for a list. */
  private final Class<?> component;

  ListCell(Cell items, Class<?> component) {
    super(items);
    this.items = items;
    this.component = component;
    leaves = items.leaves();
    columns = new Column[leaves.size()];
  }

  @Override
  void bind(Function<ColumnCell, Column> outer) {
    for (int i = 0; i < columns.length; i++) {
      columns[i] = outer.apply(leaves.get(i));
    }
    items.bind(leaf -> outer.apply(leaf) instanceof Column.Lists lists ? lists.items() : null);
  }

  @Override
  boolean isNull(long index) {
    for (Column column : columns) {
      if (!column.isNull(index)) {
        return false;
      }
    }
    return true;
  }

  @Override
  Object get(long index) {
    if (isNull(index)) {
      return null;
    }
    long start = listsOf(0).start(index);
    long end = listsOf(0).start(index + 1);
    for (int i = 1; i < columns.length; i++) {
      if (listsOf(i).start(index) != start || listsOf(i).start(index + 1) != end) {
        throw leaves
            .get(i)
            .refusal(
                "lists that do not match those of \"%s\"".formatted(leaves.get(0).target.column()),
                "Read each of the two as a list of its own.");
      }
    }
    int count = Math.toIntExact(end - start);
    if (component == null) {
      List<Object> list = new ArrayList<>(count);
      for (int i = 0; i < count; i++) {
        list.add(items.get(start + i));
      }
      return list;
    } else if (component.isPrimitive()) {
      return ((NumberCell) items).array(start, count);
    }
    Object[] array = (Object[]) Array.newInstance(component, count);
    for (int i = 0; i < count; i++) {
      array[i] = items.get(start + i);
    }
    return array;
  }

  private Column.Lists listsOf(int leaf) {
    if (columns[leaf] instanceof Column.Lists lists) {
      return lists;
    }
    throw leaves.get(leaf).otherType();
  }
}
