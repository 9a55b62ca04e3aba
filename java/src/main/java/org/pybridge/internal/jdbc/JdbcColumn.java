package org.pybridge.internal.jdbc;

import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.pybridge.Batch;

/** A column of the result, and its values for one batch. */
abstract class JdbcColumn {
  /** Columns that compare equal are read alike, into the same field. */
  static final Comparator<JdbcColumn> BY_FIELD =
      Comparator.<JdbcColumn, String>comparing(column -> column.label)
          .thenComparing(JdbcColumn::form);

  final int index;
  final String label;
  final String typeName;

  JdbcColumn(ResultSetMetaData metadata, int index) throws SQLException {
    this.index = index;
    label = metadata.getColumnLabel(index);
    typeName = metadata.getColumnTypeName(index);
  }

  static JdbcColumn[] allOf(ResultSetMetaData metadata, JdbcSession session) throws SQLException {
    JdbcColumn[] columns = new JdbcColumn[metadata.getColumnCount()];
    for (int i = 0; i < columns.length; i++) {
      columns[i] = of(metadata, i + 1, session);
    }
    return distinct(columns);
  }

  /** Returns the columns, unless two have one label. */
  static JdbcColumn[] distinct(JdbcColumn[] columns) throws SQLException {
    Set<String> labels = new HashSet<>();
    for (JdbcColumn column : columns) {
      if (!labels.add(column.label)) {
        throw new SQLDataException(
            "Duplicate column label \"%s\": each field needs a name of its own. Rename one with AS."
                .formatted(column.label));
      }
    }
    return columns;
  }

  private static JdbcColumn of(ResultSetMetaData metadata, int index, JdbcSession session)
      throws SQLException {
    int code = metadata.getColumnType(index);
    String name = metadata.getColumnTypeName(index);
    if (code == Types.ARRAY) {
      return new JdbcArrayColumn(metadata, index, session);
    } else if (JdbcType.isText(code, name)) {
      return new Strings(metadata, index);
    }
    JdbcType type =
        JdbcType.of(
            code, name, metadata.getPrecision(index), metadata.getScale(index), session.dialect);
    if (type == null) {
      throw new SQLDataException(
          "The column \"%s\" has the unsupported type %s. CAST it to a number or to text, or leave it out."
              .formatted(metadata.getColumnLabel(index), name));
    }
    return new Scalars(
        metadata, index, session.exact(type, title(metadata.getColumnLabel(index), name)));
  }

  /** Appends the current row's value. */
  abstract void append(ResultSet rows) throws SQLException, JdbcType.Unfit;

  abstract void copyTo(Batch batch);

  abstract void clear();

  /** Names the way that values are read. */
  abstract String form();

  @Override
  public final String toString() {
    return title(label, typeName);
  }

  private static String title(String label, String typeName) {
    return "\"" + label + "\" (" + typeName + ")";
  }

  static class Scalars extends JdbcColumn {
    final JdbcValues values;

    Scalars(ResultSetMetaData metadata, int index, JdbcType type) throws SQLException {
      super(metadata, index);
      values = new JdbcValues(type);
    }

    @Override
    void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
      values.add(values.type.read(rows, index));
    }

    @Override
    void copyTo(Batch batch) {
      values.copyTo(batch.empty(label, values.type.dtype, values.size()));
    }

    @Override
    void clear() {
      values.clear();
    }

    @Override
    String form() {
      return values.type.name();
    }
  }

  static class Strings extends JdbcColumn {
    final List<String> values = new ArrayList<>();

    Strings(ResultSetMetaData metadata, int index) throws SQLException {
      super(metadata, index);
    }

    @Override
    void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
      values.add(rows.getString(index));
    }

    @Override
    void copyTo(Batch batch) {
      batch.putStrings(label, values);
    }

    @Override
    void clear() {
      values.clear();
    }

    @Override
    String form() {
      return "text";
    }
  }
}
