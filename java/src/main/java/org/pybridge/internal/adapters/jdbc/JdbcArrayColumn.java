package org.pybridge.internal.adapters.jdbc;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.regex.Pattern;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.Ragged;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/**
 * A column of arrays. By itself it becomes a {@link Ragged}. For the stage it may also have nulls
 * and more than one dimension.
 */
final class JdbcArrayColumn extends JdbcColumn {
  /** In an array's result set, the first column holds the positions. */
  private static final int ELEMENT = 2;

  private static final Pattern SCALE_0 = Pattern.compile("(?i)(DECIMAL|NUMERIC)\\(\\d+(, ?0)?\\)");

  private final JdbcSession session;
  private final boolean staged;
  private final JdbcArrayName declared;

  /** For each dimension, outermost first, the offsets of its arrays among their elements. */
  private final List<Level> levels = new ArrayList<>();

  /** Null until the first array: JDBC tells the elements' type only through a value. */
  private JdbcValues values;

  /** For PostgreSQL, whether a value has shown the number of dimensions. */
  private boolean dimensionsKnown;

  JdbcArrayColumn(
      ResultSetMetaData metadata, int index, Reading reading, JdbcSession session, boolean staged)
      throws SQLException {
    super(metadata, index);
    this.reading = reading;
    this.session = session;
    this.staged = staged;
    declared = JdbcArrayName.of(typeName);
    JdbcType element = declared.elementType(session.dialect);
    boolean whole =
        session.dialect == JdbcDialect.POSTGRESQL
            ? element == JdbcType.DECIMAL
                && metadata.getPrecision(index) > 0
                && metadata.getScale(index) == 0
            : SCALE_0.matcher(String.valueOf(typeName)).lookingAt();
    if (whole) {
      decimals = DType.INT64;
      Provenance.noteRevised();
    } else if (element == null || element == JdbcType.DECIMAL) {
      decimals = DType.FLOAT64;
    }
    setDimensions(staged ? declared.dimensions() : 1);
  }

  @Override
  void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
    Array array = rows.getArray(index);
    if (array == null && !staged) {
      throw new JdbcType.Unfit(
          "has a NULL in place of an array. Make it an empty one with COALESCE, or leave the row"
              + " out with WHERE.");
    }
    appendArray(0, array);
  }

  @Override
  void copyTo(Batch batch) {
    Ragged ragged = batch.ragged(label, values.type.dtype);
    Level rows = levels.get(0);
    for (int row = 0; row < rows.size(); row++) {
      values.addRowTo(ragged, rows.start(row), rows.start(row + 1));
    }
    markIfRounded(batch, values.type);
  }

  @Override
  Column toColumn(Chunk chunk, Workspace space) {
    JdbcValues elements = values;
    if (elements == null) {
      JdbcType type = declared.elementType(session.dialect);
      if (type == null) {
        throw new DataException(
            "The column %s is an array of an unsupported or unknown type. CAST it to an array of numbers, or leave it out of fields."
                .formatted(this));
      }
      elements = new JdbcValues(asRead(type), true);
    }
    Column column = elements.toColumn(chunk, space);
    for (int depth = levels.size() - 1; depth >= 0; depth--) {
      column = levels.get(depth).toColumn(column, chunk, space);
    }
    return column;
  }

  @Override
  void clear() {
    levels.forEach(Level::clear);
    if (values != null) {
      values.clear();
    }
  }

  @Override
  String unit() {
    return values == null ? null : values.type.unit(typeName);
  }

  @Override
  String form() {
    return "array " + typeName;
  }

  /** {@code array} is a {@code java.sql.Array}, a Java array or null. */
  private void appendArray(int depth, Object array) throws SQLException, JdbcType.Unfit {
    if (array instanceof Array sql) {
      appendElements(depth, sql);
      sql.free();
    } else if (array != null) {
      appendAll(depth, array);
    }
    int end = depth < levels.size() - 1 ? levels.get(depth + 1).size() : count();
    levels.get(depth).add(end, array == null);
  }

  private void appendElements(int depth, Array array) throws SQLException, JdbcType.Unfit {
    // There, the type of every dimension is that of the innermost, and a value has its own shape.
    boolean postgresql = session.dialect == JdbcDialect.POSTGRESQL;
    boolean typed = postgresql || depth == levels.size() - 1;
    if (typed && values == null) {
      values = new JdbcValues(elementType(array), staged);
    }
    Object all = null;
    if (postgresql && staged && depth == 0) {
      all = array.getArray();
      followDimensions(all);
    }
    if (!typed || !values.type.isTemporal()) {
      appendAll(depth, all == null ? array.getArray() : all);
      return;
    }
    // getArray() would give java.sql's dates, which depend on the JVM's time zone.
    try (ResultSet elements = array.getResultSet()) {
      while (elements.next()) {
        if (depth < levels.size() - 1) {
          appendArray(depth + 1, elements.getArray(ELEMENT));
        } else {
          values.type.read(elements, ELEMENT, values);
        }
      }
    }
  }

  private void appendAll(int depth, Object elements) throws SQLException, JdbcType.Unfit {
    boolean innermost = depth == levels.size() - 1;
    if (innermost && values == null) {
      values = new JdbcValues(elementType(null), staged);
    }
    Object[] boxed = elements instanceof Object[] objects ? objects : null;
    for (int i = 0, length = java.lang.reflect.Array.getLength(elements); i < length; i++) {
      Object element = boxed == null ? java.lang.reflect.Array.get(elements, i) : boxed[i];
      if (!innermost) {
        appendArray(depth + 1, element);
      } else if (element == null) {
        values.addNull();
      } else {
        values.add(values.type.convert(element));
      }
    }
  }

  /** The first array with elements fixes the dimensions, which only empty and null ones lack. */
  private void followDimensions(Object array) throws JdbcType.Unfit {
    int dimensions = 0;
    for (Class<?> type = array.getClass(); type.isArray(); type = type.getComponentType()) {
      dimensions++;
    }
    if (java.lang.reflect.Array.getLength(array) == 0) {
      return;
    } else if (!dimensionsKnown) {
      setDimensions(dimensions);
      dimensionsKnown = true;
    } else if (dimensions != levels.size()) {
      throw new JdbcType.Unfit(
          "has an array of %d dimensions, after one of %d. Give them all the same number, or leave the row out with WHERE and array_ndims()."
              .formatted(dimensions, levels.size()));
    }
  }

  private void setDimensions(int dimensions) {
    while (levels.size() < dimensions) {
      levels.add(new Level());
    }
  }

  private JdbcType asRead(JdbcType type) {
    return type == JdbcType.DECIMAL && reading.isWhole(decimals) ? JdbcType.WHOLE_DECIMAL : type;
  }

  private int count() {
    return values == null ? 0 : values.size();
  }

  /** {@code array} is null if the driver gave a plain Java array. */
  private JdbcType elementType(Array array) throws SQLException, JdbcType.Unfit {
    JdbcType type =
        array == null
            ? null
            : JdbcType.of(array.getBaseType(), array.getBaseTypeName(), 0, 0, session.dialect);
    if (type == null && staged) {
      type = declared.elementType(session.dialect);
    }
    if (type == null) {
      throw new JdbcType.Unfit(
          "is an array of the unsupported type %s. CAST it to a flat array of numbers or to text, or leave it out."
              .formatted(array == null ? declared.element() : array.getBaseTypeName()));
    }
    return session.exact(asRead(type), toString());
  }

  /** The arrays of one dimension. */
  private static final class Level {
    private final JdbcValues offsets = new JdbcValues(JdbcType.INT64, false);
    private final BitSet nulls = new BitSet();

    Level() {
      clear();
    }

    int size() {
      return offsets.size() - 1;
    }

    int start(int array) {
      return (int) offsets.get(array);
    }

    void add(int end, boolean isNull) {
      nulls.set(size(), isNull);
      offsets.add(end);
    }

    void clear() {
      offsets.clear();
      offsets.add(0);
      nulls.clear();
    }

    Column toColumn(Column items, Chunk chunk, Workspace space) {
      return Column.Lists.varying(
          items, size(), offsets.toBuffer(chunk, space), nulls.isEmpty() ? null : nulls);
    }
  }
}
