package org.pybridge.internal.adapters.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.Objects;
import org.pybridge.DType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Reading;

/**
 * A column of SQLite. It may hold any value, which the driver's typed getters would silently
 * convert. So the declared type, or else the first value, fixes the field, and each value is
 * checked.
 */
final class SqliteColumn extends ResultColumn {
  SqliteColumn(Heading heading, Reading reading, Session session, Workspace space) {
    super(heading, reading, session, space);
  }

  /** The result set must be on its first row. */
  static Heading heading(ResultSet rows, int index, Results results) throws SQLException {
    String name = rows.getMetaData().getColumnTypeName(index);
    return new Heading(
        rows.getMetaData().getColumnLabel(index), name, typeOf(rows, index, results), 0);
  }

  /** Whether it is float64 only for want of a type, as is an expression that starts with a null. */
  static boolean mayBeWhole(Heading heading) {
    return heading.element().dtype() == DType.FLOAT64
        && SqlType.plain(heading.typeName()).strip().equals("NUMERIC");
  }

  private static SqlType typeOf(ResultSet rows, int index, Results results) throws SQLException {
    ResultSetMetaData metadata = rows.getMetaData();
    // For an expression the driver names the type of this row's value, and NUMERIC for a null.
    String name = SqlType.plain(metadata.getColumnTypeName(index)).strip();
    Object first = rows.getObject(index);
    boolean decimal = name.matches("DECIMAL|NUMERIC");
    if (name.matches("BOOL(EAN)?")) {
      return SqlType.of(DType.BOOL);
    } else if (name.matches("DATE|TIME|(DATETIME|TIMESTAMP).*")) {
      return name.equals("DATE")
          ? SqlType.DATE
          : name.equals("TIME") ? SqlType.TIME : SqlType.TIMESTAMP;
    } else if (name.matches(".*(CHAR|CLOB|TEXT).*|JSON|UUID")) {
      return SqlType.TEXT;
    } else if (name.matches(".*(REAL|FLOA|DOUB).*")) {
      return SqlType.of(DType.FLOAT64);
    } else if (name.matches(".*INT(EGER|\\d*)\\b.*") && !name.contains("POINT")) {
      return SqlType.of(DType.INT64);
    } else if (decimal && metadata.getPrecision(index) > 0) {
      return SqlType.of(metadata.getScale(index) == 0 ? DType.INT64 : DType.FLOAT64);
    } else if ((first == null ? results.firstValue(index) : first) instanceof String) {
      return SqlType.TEXT;
    }
    return SqlType.of(isWhole(first) && !decimal ? DType.INT64 : DType.FLOAT64);
  }

  @Override
  void append(ResultSet rows) throws SQLException {
    Object value = rows.getObject(index);
    if (value == null) {
      values.addNull();
    } else if (values.dtype() != null) {
      values.addBits(bits(value, values.dtype()));
    } else if (value instanceof String || isWhole(value)) {
      addText(Objects.requireNonNullElse(rows.getBytes(index), new byte[0]));
    } else {
      throw mixed(value, "text");
    }
  }

  /** The driver replaces what is not UTF-8, and an old one garbles emoji and stops at a NUL. */
  private void addText(byte[] bytes) {
    try {
      UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes));
    } catch (CharacterCodingException e) {
      throw new DataException("text that is not UTF-8", "Select hex() of it, or leave it out.");
    }
    values.addBytes(bytes, 0, bytes.length);
  }

  private long bits(Object value, DType dtype) {
    if (type.via() != null && value instanceof String text) {
      return Times.parse(type, text);
    } else if (type.via() != null && value instanceof Number) {
      throw new DataException(
          "the number " + value + ", which may be seconds, milliseconds or a Julian day,",
          "Scale it in the query, or CAST it to INTEGER or REAL.");
    } else if (isWhole(value)) {
      long whole = ((Number) value).longValue();
      if (dtype != DType.FLOAT64) {
        return dtype == DType.BOOL ? SqlType.zeroOrOne(whole) : whole;
      } else if (whole != Long.MAX_VALUE && (long) (double) whole == whole) {
        return Double.doubleToRawLongBits((double) whole);
      }
    } else if (value instanceof Double real && dtype == DType.FLOAT64) {
      return Double.doubleToRawLongBits(real);
    } else if (value instanceof Double real
        && dtype == DType.INT64
        && real % 1 == 0
        && real >= -0x1p63
        && real < 0x1p63) {
      return real.longValue();
    }
    throw mixed(value, dtype.name());
  }

  private static boolean isWhole(Object value) {
    return value instanceof Integer || value instanceof Long;
  }

  private static DataException mixed(Object value, String field) {
    if (value instanceof byte[]) {
      return new DataException(
          "a value of the unsupported type BLOB", "CAST it to text, or leave it out.");
    }
    String shown = value instanceof String ? "text '%.40s'".formatted(value) : "value " + value;
    return new DataException(
        "the %s, which a field of %s cannot hold,".formatted(shown, field),
        "Give all its values one type with CASE or CAST, or leave the row out with WHERE and"
            + " typeof().");
  }
}
