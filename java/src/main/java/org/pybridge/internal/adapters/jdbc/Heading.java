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
  /** What a map's two columns have after its label. */
  static final String KEY = ".key";

  private static final String VALUE = ".value";

  /** DuckDB's maps of single values. */
  private static final Pattern MAP =
      Pattern.compile("MAP\\((%1$s), (%1$s)\\)".formatted("\\w+(?:\\([\\d, ]*\\))?"));

  private static final Pattern DIMENSION = Pattern.compile("(?: ARRAY(?:\\[\\d+])?|\\[\\d*])$");
  private static final Pattern DECORATION = Pattern.compile("^_|\\([\\d, ]*\\)");
  private static final Pattern SCALE_0 = Pattern.compile("(DECIMAL|NUMERIC)\\(\\d+(, ?0)?\\)");

  /** The names of the columns that one of the result's gives: its label, or two for a map. */
  static List<String> labels(ResultSetMetaData metadata, int index, Session session)
      throws SQLException {
    String label = metadata.getColumnLabel(index);
    return mapIn(metadata, index, session) == null
        ? List.of(label)
        : List.of(label + KEY, label + VALUE);
  }

  /** {@code label} is one of the {@link #labels}. */
  static Heading of(String label, ResultSetMetaData metadata, int index, Session session)
      throws SQLException {
    String name = metadata.getColumnTypeName(index);
    int code = metadata.getColumnType(index);
    int precision = metadata.getPrecision(index);
    int scale = metadata.getScale(index);
    Matcher map = mapIn(metadata, index, session);
    if (code == Types.ARRAY) {
      return ofArray(label, name, precision > 0 && scale == 0, session.dialect);
    } else if (map != null) {
      String part = map.group(label.endsWith(KEY) ? 1 : 2);
      SqlType items = ofArray(label, part, false, session.dialect).type;
      if (items == null || !items.isAddable(session.dialect)) {
        throw new SQLDataException(
            "The column \"%s\" is part of the unsupported type %s. Select map_keys() and map_values() of it, or leave it out."
                .formatted(label, name));
      }
      return new Heading(label, name, items, 1);
    }
    SqlType type = SqlType.of(code, name, precision, scale, session.dialect);
    if (type == null) {
      throw new SQLDataException(
          "The column \"%s\" has the unsupported type %s. CAST it to a number or to text, or leave it out."
              .formatted(label, name));
    }
    return new Heading(label, name, session.exact(type, new Heading(label, name, type, 0)), 0);
  }

  private static Matcher mapIn(ResultSetMetaData metadata, int index, Session session)
      throws SQLException {
    if (session.dialect != Dialect.DUCKDB) {
      return null;
    }
    Matcher map = MAP.matcher(SqlType.plain(metadata.getColumnTypeName(index)));
    return map.matches() ? map : null;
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
          case "VARCHAR", "TEXT", "BPCHAR", "NAME", "CHARACTER", "CHARACTER VARYING" ->
              Types.VARCHAR;
          case "CHARACTER LARGE OBJECT", "VARCHAR_IGNORECASE" -> Types.VARCHAR;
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

  /** Whether it is the keys or the values of a map. */
  boolean isOfMap() {
    return dimensions > 0 && MAP.matcher(SqlType.plain(typeName)).matches();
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
