package org.pybridge.internal.adapters.jdbc;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/**
 * A column of arrays, or the keys or the values of one of maps. Each level of its builder gets a
 * type only once it must have one.
 */
final class ArrayColumn extends ResultColumn {
  /** In an array's result set, the first column holds the positions. */
  private static final int ELEMENT = 2;

  private final Workspace space;

  /** There, the type of every dimension is that of the innermost, and a value has its own shape. */
  private final boolean postgresql;

  private final boolean ofMap;

  /** For PostgreSQL it is 0 until an array has elements. */
  private int dimensions;

  ArrayColumn(Heading heading, Reading reading, Session session, Workspace space) {
    super(heading, reading, session, space);
    this.space = space;
    ofMap = heading.isOfMap();
    postgresql = session.dialect == Dialect.POSTGRESQL;
    dimensions = postgresql ? 0 : heading.dimensions();
  }

  @Override
  void append(ResultSet rows) throws SQLException {
    Object value = ofMap ? rows.getObject(index) : rows.getArray(index);
    if (value instanceof Map<?, ?> map) {
      value = (heading.label().endsWith(Heading.KEY) ? map.keySet() : map.values()).toArray();
    }
    append(values, 1, value);
  }

  @Override
  Column view() {
    ColumnBuilder level = values;
    for (int depth = 0; depth < Math.max(dimensions, 1); depth++) {
      level = lists(level).items();
    }
    innermost(level);
    return super.view();
  }

  /** Starts afresh, since the rows so far may have shown too few dimensions. */
  @Override
  void clear(boolean free) {
    values.close();
    values = new ColumnBuilder(space);
  }

  /** {@code array} is a {@code java.sql.Array}, a Java array or null. */
  private void append(ColumnBuilder level, int depth, Object array) throws SQLException {
    if (array == null) {
      lists(level).addNull();
      return;
    }
    lists(level).startList();
    if (!(array instanceof Array sql)) {
      appendAll(level.items(), depth, array);
      return;
    }
    boolean typed = postgresql || depth == dimensions;
    if (typed && type == null) {
      settle(SqlType.of(sql.getBaseType(), sql.getBaseTypeName(), 0, 0, session.dialect));
    }
    Object all = postgresql && depth == 1 ? followDimensions(sql.getArray()) : null;
    if (!typed || type.isAddable(session.dialect)) {
      appendAll(level.items(), depth, all == null ? sql.getArray() : all);
    } else {
      try (ResultSet elements = sql.getResultSet()) {
        while (elements.next()) {
          if (depth < dimensions) {
            append(level.items(), depth + 1, elements.getArray(ELEMENT));
          } else {
            type.read(elements, ELEMENT, session, innermost(level.items()));
          }
        }
      }
    }
    sql.free();
  }

  private void appendAll(ColumnBuilder items, int depth, Object array) throws SQLException {
    Object[] boxed = array instanceof Object[] objects ? objects : null;
    for (int i = 0, length = java.lang.reflect.Array.getLength(array); i < length; i++) {
      Object element = boxed == null ? java.lang.reflect.Array.get(array, i) : boxed[i];
      if (depth < dimensions) {
        append(items, depth + 1, element);
      } else {
        ColumnBuilder out = innermost(items);
        type.add(element, session, out);
      }
    }
  }

  /** The first array with elements fixes the dimensions, which only empty and null ones lack. */
  private Object followDimensions(Object array) {
    int found = array.getClass().getName().lastIndexOf('[') + 1;
    if (java.lang.reflect.Array.getLength(array) > 0 && found != dimensions) {
      if (dimensions > 0) {
        throw new DataException(
            "an array of %d dimensions, after one of %d,".formatted(found, dimensions),
            "Give them all the same number, or leave the row out with WHERE and array_ndims().");
      }
      dimensions = found;
    }
    return array;
  }

  /** Fixes the elements' type: as an array of them has told, if it has, else by the type's name. */
  private void settle(SqlType told) {
    SqlType found = told == null || SqlType.HUGE.equals(heading.type()) ? heading.type() : told;
    if (found == null) {
      throw new DataException(
          "The column \"%s\" is an array of the unsupported type %s. CAST it to an array of numbers or of text, or leave it out."
              .formatted(heading.label(), heading.typeName()));
    }
    type = asRead(found);
  }

  private static ColumnBuilder lists(ColumnBuilder level) {
    return level.isTyped() ? level : level.holdLists(ColumnType.ANY);
  }

  private ColumnBuilder innermost(ColumnBuilder level) {
    if (type == null) {
      settle(null);
    }
    if (level.isTyped()) {
      return level;
    }
    return type.equals(SqlType.TEXT) ? level.holdText() : level.holdNumbers(type.element().dtype());
  }
}
