package org.pybridge.internal.adapters.jdbc;

import java.sql.ResultSetMetaData;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.column.Element;

/**
 * A column as the result describes it.
 *
 * @param type an array's is that of its elements, or null if its name does not tell
 * @param dimensions 0 unless it is an array. PostgreSQL's names tell only that there is one
 */
record Heading(String label, String typeName, SqlType type, int dimensions) {
  private static final Pattern DIMENSION = Pattern.compile("(?: ARRAY(?:\\[\\d+])?|\\[\\d*])$");
  private static final Pattern DECORATION = Pattern.compile("^_|\\([\\d, ]*\\)");
  private static final Pattern SCALE_0 = Pattern.compile("(DECIMAL|NUMERIC)\\(\\d+(, ?0)?\\)");

  static Heading of(ResultSetMetaData metadata, int index, Session session) throws SQLException {
    String label = metadata.getColumnLabel(index);
    String name = metadata.getColumnTypeName(index);
    int code = metadata.getColumnType(index);
    int precision = metadata.getPrecision(index);
    int scale = metadata.getScale(index);
    if (code == Types.ARRAY) {
      return ofArray(label, name, precision > 0 && scale == 0, session.dialect);
    }
    SqlType type = SqlType.of(code, name, precision, scale, session.dialect);
    if (type == null) {
      throw new SQLDataException(
          "The column \"%s\" has the unsupported type %s. CAST it to a number or to text, or leave it out."
              .formatted(label, name));
    }
    return new Heading(label, name, session.exact(type, new Heading(label, name, type, 0)), 0);
  }

  /**
   * Goes by a name such as {@code FLOAT[3][]}, {@code REAL ARRAY} or {@code _float4}. JDBC itself
   * describes an array only through a value, and a column may start with nulls.
   */
  private static Heading ofArray(String label, String typeName, boolean scale0, Dialect dialect) {
    String name = SqlType.plain(typeName);
    int dimensions = 0;
    for (Matcher suffix = DIMENSION.matcher(name); suffix.find(); suffix.reset(name)) {
      name = name.substring(0, suffix.start());
      dimensions++;
    }
    boolean whole = dialect == Dialect.POSTGRESQL ? scale0 : SCALE_0.matcher(name).matches();
    name = DECORATION.matcher(name).replaceAll("");
    int code =
        switch (name) {
          case "BOOLEAN", "BOOL" -> Types.BOOLEAN;
          case "TINYINT" -> Types.TINYINT;
          case "SMALLINT", "INT2", "UTINYINT" -> Types.SMALLINT;
          case "INTEGER", "INT4", "USMALLINT" -> Types.INTEGER;
          case "BIGINT", "INT8", "UINTEGER", "OID" -> Types.BIGINT;
          case "REAL", "FLOAT4" -> Types.REAL;
          case "FLOAT" -> Types.FLOAT;
          case "DOUBLE", "DOUBLE PRECISION", "FLOAT8" -> Types.DOUBLE;
          case "DECIMAL", "NUMERIC", "DECFLOAT" -> Types.DECIMAL;
          case "DATE" -> Types.DATE;
          case "TIME", "TIMETZ" -> Types.TIME;
          case "TIME WITH TIME ZONE" -> Types.TIME_WITH_TIMEZONE;
          case "TIMESTAMP", "TIMESTAMPTZ" -> Types.TIMESTAMP;
          case "TIMESTAMP WITH TIME ZONE" -> Types.TIMESTAMP_WITH_TIMEZONE;
          default -> Types.OTHER;
        };
    if (whole && code == Types.DECIMAL) {
      Provenance.noteRevised();
    }
    SqlType type = SqlType.of(code, name, whole ? 1 : 0, 0, dialect);
    return new Heading(label, typeName, type, Math.max(dimensions, 1));
  }

  /** Elements that only a value will show may be decimals, which a field's dtype applies to. */
  Element element() {
    return (type == null ? SqlType.DECIMAL : type).element();
  }

  /** What two partitions must agree in. */
  List<Object> form() {
    return List.of(label, dimensions, dimensions > 0 ? String.valueOf(typeName) : type);
  }

  @Override
  public String toString() {
    return "\"" + label + "\" (" + typeName + ")";
  }
}
