package org.pybridge.internal.jdbc;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import org.pybridge.Batch;
import org.pybridge.Ragged;

/** A column of one-dimensional arrays, which becomes a {@link Ragged}. */
final class JdbcArrayColumn extends JdbcColumn {
  /** In an array's result set, the first column holds the positions. */
  private static final int ELEMENT = 2;

  private final JdbcSession session;
  private final JdbcValues ends = new JdbcValues(JdbcType.INT64);

  /** Null until the first row: JDBC tells the elements' type only through a value. */
  private JdbcValues values;

  JdbcArrayColumn(ResultSetMetaData metadata, int index, JdbcSession session) throws SQLException {
    super(metadata, index);
    this.session = session;
  }

  @Override
  void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
    Array array = rows.getArray(index);
    if (array == null) {
      throw new JdbcType.Unfit(
          "has a NULL in place of an array. Make it an empty one with COALESCE, or leave the row"
              + " out with WHERE.");
    }
    if (values == null) {
      values = new JdbcValues(elementType(array));
    }
    if (values.type.isTemporal()) {
      // getArray() would give java.sql's dates, which depend on the JVM's time zone.
      try (ResultSet elements = array.getResultSet()) {
        while (elements.next()) {
          values.add(values.type.read(elements, ELEMENT));
        }
      }
    } else {
      appendAll(array.getArray());
    }
    ends.add(values.size());
    array.free();
  }

  @Override
  void copyTo(Batch batch) {
    Ragged ragged = batch.ragged(label, values.type.dtype);
    int start = 0;
    for (int row = 0; row < ends.size(); row++) {
      int end = (int) ends.get(row);
      values.addRowTo(ragged, start, end);
      start = end;
    }
  }

  @Override
  void clear() {
    ends.clear();
    if (values != null) {
      values.clear();
    }
  }

  @Override
  String form() {
    return "array " + typeName;
  }

  private void appendAll(Object elements) throws JdbcType.Unfit {
    if (elements instanceof Object[] boxed) {
      for (Object element : boxed) {
        values.add(values.type.convert(element));
      }
    } else {
      for (int i = 0; i < java.lang.reflect.Array.getLength(elements); i++) {
        values.add(values.type.convert(java.lang.reflect.Array.get(elements, i)));
      }
    }
  }

  private JdbcType elementType(Array array) throws SQLException, JdbcType.Unfit {
    JdbcType type =
        JdbcType.of(array.getBaseType(), array.getBaseTypeName(), 0, 0, session.dialect);
    if (type == null) {
      throw new JdbcType.Unfit(
          "is an array of the unsupported type %s. CAST it to a flat array of numbers or to text, or leave it out."
              .formatted(array.getBaseTypeName()));
    }
    return session.exact(type, toString());
  }
}
