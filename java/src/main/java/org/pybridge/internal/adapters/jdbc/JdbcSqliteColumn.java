package org.pybridge.internal.adapters.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.Locale;
import org.pybridge.internal.column.Selection;

/**
 * SQLite's columns. Any of them may hold any value, which the driver's typed getters would silently
 * convert. So the declared type, or else the first value, fixes the field, and each value is
 * checked.
 */
final class JdbcSqliteColumn {
  /** Finds a column's first value that is not null, if it has one. */
  interface Lookahead {
    Object firstValue(int column) throws SQLException;
  }

  private JdbcSqliteColumn() {}

  /** The result set must be on its first row. */
  static JdbcColumn[] allOf(ResultSet rows, Lookahead ahead, Selection selection)
      throws SQLException {
    ResultSetMetaData metadata = rows.getMetaData();
    int[] indices = JdbcColumn.indices(metadata, selection);
    JdbcColumn[] columns = new JdbcColumn[indices.length];
    for (int i = 0; i < columns.length; i++) {
      int index = indices[i];
      JdbcType type = typeOf(rows, index, ahead);
      columns[i] =
          type == null
              ? new Texts(metadata, index)
              : new Numbers(metadata, index, type, selection != null);
    }
    return columns;
  }

  /** Returns null for text. */
  private static JdbcType typeOf(ResultSet rows, int index, Lookahead ahead) throws SQLException {
    ResultSetMetaData metadata = rows.getMetaData();
    // For an expression the driver names the type of this row's value, and NUMERIC for a null.
    String name = metadata.getColumnTypeName(index).toUpperCase(Locale.ROOT).strip();
    Object first = rows.getObject(index);
    if (name.matches("BOOL(EAN)?")) {
      return JdbcType.BOOLEAN;
    } else if (name.equals("DATE")) {
      return JdbcType.DATE;
    } else if (name.matches("(DATETIME|TIMESTAMP).*")) {
      return JdbcType.TIMESTAMP;
    } else if (name.equals("TIME")) {
      return JdbcType.TIME;
    } else if (name.matches(".*(CHAR|CLOB|TEXT).*|JSON|UUID")) {
      return null;
    } else if (name.matches(".*(REAL|FLOA|DOUB).*")) {
      return JdbcType.FLOAT64;
    } else if (name.matches(".*INT(EGER|\\d*)\\b.*") && !name.contains("POINT")) {
      return JdbcType.INT64;
    }
    boolean decimal = name.matches("DECIMAL|NUMERIC");
    if (decimal && metadata.getPrecision(index) > 0) {
      return metadata.getScale(index) == 0 ? JdbcType.INT64 : JdbcType.FLOAT64;
    } else if ((first == null ? ahead.firstValue(index) : first) instanceof String) {
      return null;
    }
    return isWhole(first) && !decimal ? JdbcType.INT64 : JdbcType.FLOAT64;
  }

  private static boolean isWhole(Object value) {
    return value instanceof Integer || value instanceof Long;
  }

  private static JdbcType.Unfit mixed(Object value, String field) {
    if (value instanceof byte[]) {
      return new JdbcType.Unfit(
          "has a value of the unsupported type BLOB. CAST it to text, or leave it out.");
    }
    return new JdbcType.Unfit(
        "has the %s, which a field of %s cannot hold. Give all its values one type with CASE or CAST, or leave the row out with WHERE and typeof()."
            .formatted(
                value instanceof String text
                    ? "text '" + JdbcType.brief(text) + "'"
                    : "value " + value,
                field));
  }

  private static final class Numbers extends JdbcColumn.Scalars {
    Numbers(ResultSetMetaData metadata, int index, JdbcType type, boolean staged)
        throws SQLException {
      super(metadata, index, type, staged);
    }

    @Override
    void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
      Object value = rows.getObject(index);
      if (value == null) {
        values.addNull();
      } else {
        values.add(convert(value, values.type));
      }
    }

    private static long convert(Object value, JdbcType type) throws JdbcType.Unfit {
      if (type.isTemporal() && value instanceof String text) {
        return JdbcTimes.parse(type, text);
      } else if (type.isTemporal() && value instanceof Number) {
        throw new JdbcType.Unfit(
            "has the number %s, which may be seconds, milliseconds or a Julian day. Scale it in the query, or CAST it to INTEGER or REAL."
                .formatted(value));
      } else if (isWhole(value)) {
        long whole = ((Number) value).longValue();
        if (type != JdbcType.FLOAT64) {
          return type == JdbcType.BOOLEAN ? JdbcType.zeroOrOne(whole) : whole;
        } else if (whole != Long.MAX_VALUE && (long) (double) whole == whole) {
          return JdbcType.bits((double) whole);
        }
      } else if (value instanceof Double real) {
        if (type == JdbcType.FLOAT64) {
          return JdbcType.bits(real);
        } else if (type == JdbcType.INT64 && real % 1 == 0) {
          return JdbcType.exactly(new BigDecimal(real));
        }
      }
      throw mixed(value, type.dtype.name());
    }
  }

  private static final class Texts extends JdbcColumn.Strings {
    Texts(ResultSetMetaData metadata, int index) throws SQLException {
      super(metadata, index);
    }

    @Override
    void append(ResultSet rows) throws SQLException, JdbcType.Unfit {
      Object value = rows.getObject(index);
      if (value != null && !(value instanceof String) && !isWhole(value)) {
        throw mixed(value, "text");
      }
      values.add(value == null ? null : decode(rows.getBytes(index)));
    }

    /** The driver replaces what is not UTF-8, and an old one garbles emoji and stops at a NUL. */
    private static String decode(byte[] bytes) throws JdbcType.Unfit {
      try {
        return bytes == null ? "" : UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
      } catch (CharacterCodingException e) {
        throw new JdbcType.Unfit(
            "has text that is not UTF-8. Select hex() of it, or leave it out.");
      }
    }
  }
}
