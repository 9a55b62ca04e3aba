package org.pybridge.internal.adapters.jdbc;

import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.internal.Access;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/** A column of the result, and its values for one batch. */
abstract class JdbcColumn {
  /** Columns that compare equal are read alike, into the same field. */
  static final Comparator<JdbcColumn> BY_FIELD =
      Comparator.<JdbcColumn, String>comparing(column -> column.label)
          .thenComparing(JdbcColumn::form);

  /** It may differ between partitions, which need agree only in the columns that are read. */
  int index;

  final String label;
  final String typeName;

  /** It is settled before the first row. */
  Reading reading;

  /** The usual dtype of its decimals, or null if it can have none. */
  DType decimals;

  JdbcColumn(ResultSetMetaData metadata, int index) throws SQLException {
    this.index = index;
    label = metadata.getColumnLabel(index);
    typeName = metadata.getColumnTypeName(index);
    reading = Reading.usual(label);
  }

  /** The columns to read. {@code selection} is null unless the stage reads them. */
  static JdbcColumn[] allOf(ResultSetMetaData metadata, JdbcSession session, Selection selection)
      throws SQLException {
    int[] indices = indices(metadata, selection);
    JdbcColumn[] columns = new JdbcColumn[indices.length];
    for (int i = 0; i < columns.length; i++) {
      Reading usual = Reading.usual(metadata.getColumnLabel(indices[i]));
      columns[i] = of(metadata, indices[i], usual, session, selection != null);
    }
    distinct(columns);
    if (selection == null) {
      return columns;
    }
    Map<String, JdbcColumn> byLabel = new LinkedHashMap<>();
    Arrays.stream(columns).forEach(column -> byLabel.put(column.label, column));
    List<Field> fields = selection.among(byLabel.keySet());
    List<JdbcColumn> wanted = new ArrayList<>();
    for (Reading reading : Reading.ofAll(fields, label -> byLabel.get(label).decimals)) {
      JdbcColumn usual = byLabel.get(reading.column());
      wanted.add(reading.isOwn() ? of(metadata, usual.index, reading, session, true) : usual);
    }
    wanted.sort(Comparator.comparingInt(column -> column.index));
    return wanted.toArray(JdbcColumn[]::new);
  }

  /** The numbers of the columns to read, from left to right as some drivers demand. */
  static int[] indices(ResultSetMetaData metadata, Selection selection) throws SQLException {
    List<String> labels = new ArrayList<>();
    for (int index = 1; index <= metadata.getColumnCount(); index++) {
      labels.add(metadata.getColumnLabel(index));
    }
    Set<String> named = new HashSet<>();
    (selection == null ? Selection.ALL : selection)
        .among(labels)
        .forEach(field -> named.addAll(field.columns()));
    return IntStream.rangeClosed(1, labels.size())
        .filter(index -> named.contains(labels.get(index - 1)))
        .toArray();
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

  private static JdbcColumn of(
      ResultSetMetaData metadata, int index, Reading reading, JdbcSession session, boolean staged)
      throws SQLException {
    int code = metadata.getColumnType(index);
    String name = metadata.getColumnTypeName(index);
    if (code == Types.ARRAY) {
      return new JdbcArrayColumn(metadata, index, reading, session, staged);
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
    boolean decimal = code == Types.DECIMAL || code == Types.NUMERIC;
    JdbcType other = type == JdbcType.DECIMAL ? JdbcType.WHOLE_DECIMAL : JdbcType.DECIMAL;
    JdbcType exact = session.exact(reading.isOwn() ? other : type, title(reading.column(), name));
    JdbcColumn column = new Scalars(metadata, index, exact, staged);
    column.reading = reading;
    column.decimals = decimal ? type.dtype : null;
    return column;
  }

  /** Appends the current row's value. */
  abstract void append(ResultSet rows) throws SQLException, JdbcType.Unfit;

  abstract void copyTo(Batch batch);

  final void markIfRounded(Batch batch, JdbcType type) {
    if (type == JdbcType.DECIMAL) {
      Access.INSIDES.markRounded(batch, label);
    }
  }

  /** Returns the values for the stage, valid until {@link #clear}. The chunk owns their memory. */
  abstract Column toColumn(Chunk chunk, Workspace space);

  abstract void clear();

  /** Names what its numbers count, or is null if it has none yet. */
  String unit() {
    return null;
  }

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

    Scalars(ResultSetMetaData metadata, int index, JdbcType type, boolean staged)
        throws SQLException {
      super(metadata, index);
      values = new JdbcValues(type, staged);
    }

    @Override
    void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
      values.type.read(rows, index, values);
    }

    @Override
    void copyTo(Batch batch) {
      values.copyTo(batch.empty(label, values.type.dtype, values.size()));
      markIfRounded(batch, values.type);
    }

    @Override
    Column toColumn(Chunk chunk, Workspace space) {
      return values.toColumn(chunk, space);
    }

    @Override
    void clear() {
      values.clear();
    }

    @Override
    String unit() {
      return values.type.unit(typeName);
    }

    @Override
    String form() {
      return values.type + unit();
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
    Column toColumn(Chunk chunk, Workspace space) {
      return new Column.Texts(values);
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
