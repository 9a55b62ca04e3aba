package org.pybridge.internal.adapters.jdbc;

import java.sql.Types;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the name of an array type says, as in {@code FLOAT[3][]}, {@code REAL ARRAY} or {@code
 * _float4}. JDBC itself describes an array only through a value, and a column may start with nulls.
 *
 * @param element the name of the innermost type
 * @param dimensions at least 1, which is all that PostgreSQL's names tell
 */
record JdbcArrayName(String element, int dimensions) {
  private static final Pattern SUFFIX = Pattern.compile("(?: ARRAY(?:\\[\\d+])?|\\[\\d*])$");
  private static final Pattern DECORATION = Pattern.compile("^_|\\([\\d, ]*\\)");

  static JdbcArrayName of(String typeName) {
    String name = typeName == null ? "" : typeName.toUpperCase(Locale.ROOT);
    int dimensions = 0;
    for (Matcher suffix = SUFFIX.matcher(name); suffix.find(); suffix.reset(name)) {
      name = name.substring(0, suffix.start());
      dimensions++;
    }
    return new JdbcArrayName(DECORATION.matcher(name).replaceAll(""), Math.max(dimensions, 1));
  }

  /** Returns null for an element type that is unknown, or that no tensor holds. */
  JdbcType elementType(JdbcDialect dialect) {
    int code =
        switch (element) {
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
    return JdbcType.of(code, element, 0, 0, dialect);
  }
}
