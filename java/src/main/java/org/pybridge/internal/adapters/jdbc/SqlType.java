package org.pybridge.internal.adapters.jdbc;

import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;

/**
 * What a SQL type arrives as, and how to take its values from a driver exactly.
 *
 * @param via for a date or time, the class to ask the driver for: {@code Object} for whichever it
 *     likes, and {@code long} for {@code getLong}. Else null
 */
record SqlType(Element element, Class<?> via) {
  static final SqlType TEXT = new SqlType(Element.TEXT, null);

  /** Decimals that may have a fraction. How many digits it has does not matter. */
  static final SqlType DECIMAL = new SqlType(Element.decimal(1), null);

  /** Whole numbers that may exceed 64 bits, which {@code getLong} would wrap around. */
  static final SqlType HUGE = new SqlType(Element.decimal(0), null);

  static final SqlType DATE = new SqlType(Element.DATE, LocalDate.class);
  static final SqlType TIME = new SqlType(Element.TIME, LocalTime.class);
  static final SqlType TIMESTAMP = new SqlType(Element.TIMESTAMP, LocalDateTime.class);

  /** MySQL's TIME, which may be negative or longer than a day. */
  static final SqlType SPAN = new SqlType(Element.DURATION, Duration.class);

  static final SqlType SPAN_AS_TEXT = new SqlType(Element.DURATION, String.class);

  private static final SqlType ZONED_TIME = new SqlType(Element.ZONED_TIME, OffsetTime.class);
  private static final SqlType INSTANT = new SqlType(Element.INSTANT, OffsetDateTime.class);

  static SqlType of(DType dtype) {
    return new SqlType(Element.of(dtype), null);
  }

  /** Returns null for a type that no field holds. A precision of 0 means an unknown one. */
  static SqlType of(int code, String typeName, int precision, int scale, Dialect dialect) {
    String name = plain(typeName);
    boolean unsigned = name.contains("UNSIGNED");
    boolean whole =
        List.of(Types.TINYINT, Types.SMALLINT, Types.INTEGER, Types.BIGINT).contains(code);
    boolean mysql = dialect == Dialect.MYSQL;
    if (name.matches("(?s)UUID|JSONB?|ENUM\\b.*")) {
      return TEXT;
    } else if (whole && dialect == Dialect.OTHER) {
      // Some databases let any value into such a column, which getLong would cut in silence.
      return HUGE;
    } else if (mysql && (whole || name.equals("YEAR"))) {
      return unsigned && code == Types.BIGINT ? HUGE : of(DType.INT64);
    } else if (mysql && (code == Types.BOOLEAN || code == Types.BIT)) {
      return precision <= 1 || !name.equals("BIT") ? of(DType.BOOL) : null;
    }
    SqlType type =
        switch (code) {
          case Types.CHAR, Types.VARCHAR, Types.LONGVARCHAR, Types.CLOB -> TEXT;
          case Types.NCHAR, Types.NVARCHAR, Types.LONGNVARCHAR, Types.NCLOB -> TEXT;
          case Types.BOOLEAN -> of(DType.BOOL);
          case Types.BIT -> name.equals("BOOL") || precision == 1 ? of(DType.BOOL) : null;
          case Types.TINYINT -> of(unsigned ? DType.INT16 : DType.INT8);
          case Types.SMALLINT -> of(unsigned ? DType.INT32 : DType.INT16);
          case Types.INTEGER -> of(unsigned ? DType.INT64 : DType.INT32);
          case Types.BIGINT -> unsigned ? HUGE : of(DType.INT64);
          case Types.REAL -> of(DType.FLOAT32);
          case Types.FLOAT -> of(dialect == Dialect.DUCKDB ? DType.FLOAT32 : DType.FLOAT64);
          // PostgreSQL sends money as text in the server's locale.
          case Types.DOUBLE -> name.equals("MONEY") ? null : of(DType.FLOAT64);
          case Types.DECIMAL, Types.NUMERIC ->
              precision > 0 && scale == 0 && !name.equals("DECFLOAT") ? HUGE : DECIMAL;
          case Types.DATE -> DATE;
          case Types.TIME -> mysql ? SPAN : name.equals("TIMETZ") ? ZONED_TIME : TIME;
          case Types.TIME_WITH_TIMEZONE -> ZONED_TIME;
          case Types.TIMESTAMP -> name.equals("TIMESTAMPTZ") ? INSTANT : TIMESTAMP;
          case Types.TIMESTAMP_WITH_TIMEZONE -> INSTANT;
          default -> name.matches("UBIGINT|U?HUGEINT|BIGNUM") ? HUGE : null;
        };
    if (dialect != Dialect.DUCKDB || type == null || type.via == null) {
      return type;
    } else if (code == Types.TIMESTAMP && !name.equals("TIMESTAMP")) {
      return type;
    }
    // DuckDB's typed getters move old dates, confuse the hours around a clock change, and do not
    // exist for the elements of arrays.
    boolean stamp = code == Types.TIMESTAMP || code == Types.TIMESTAMP_WITH_TIMEZONE;
    return new SqlType(type.element, stamp ? long.class : Object.class);
  }

  /**
   * Whether {@link #add} takes the objects in an array of these. {@code getArray} gives java.sql's
   * dates, which depend on the JVM's time zone, and text that is no {@code String} as objects whose
   * {@code toString} only DuckDB makes that text.
   */
  boolean isAddable(Dialect dialect) {
    return via == null && (element.dtype() != null || dialect == Dialect.DUCKDB);
  }

  /** Adds the current row's value. */
  void read(ResultSet rows, int column, Session session, ColumnBuilder out) throws SQLException {
    Element.Kind kind = element.kind();
    long bits;
    // The usual numbers come first, and share one small path that the JIT inlines.
    if (via == null && (kind == Element.Kind.INT64 || kind == Element.Kind.INT32)) {
      bits =
          Casts.bits(kind == Element.Kind.INT64 ? DType.INT64 : DType.INT32, rows.getLong(column));
    } else if (kind == Element.Kind.FLOAT64) {
      bits = Double.doubleToRawLongBits(rows.getDouble(column));
    } else if (kind == Element.Kind.FLOAT32 && session.exact) {
      bits = Float.floatToRawIntBits(rows.getFloat(column));
    } else {
      readOther(rows, column, session, out);
      return;
    }
    out.addBits(bits);
    if (rows.wasNull()) {
      out.setNull(out.size() - 1);
    }
  }

  private void readOther(ResultSet rows, int column, Session session, ColumnBuilder out)
      throws SQLException {
    boolean noTime = false;
    switch (element.kind()) {
      case TEXT -> out.add(rows.getString(column));
      // MySQL's BOOLEAN is a small integer, and may hold any other.
      case BOOL ->
          out.addBits(
              session.dialect == Dialect.MYSQL
                  ? zeroOrOne(rows.getLong(column))
                  : rows.getBoolean(column) ? 1 : 0);
      case WHOLE_DECIMAL ->
          out.addBits(
              Casts.whole(Objects.requireNonNullElse(rows.getBigDecimal(column), BigDecimal.ZERO)));
      // Some databases keep 64 bits in a REAL.
      case FLOAT32 ->
          out.add(
              rows.getObject(column) instanceof Double wide
                  ? narrowed(wide)
                  : rows.getFloat(column));
      case DECIMAL -> out.add(decimal(rows, column));
      default -> {
        long whole = via == null ? rows.getLong(column) : Times.read(via, rows, column, session);
        noTime = via != null && whole == Times.NULL;
        out.add(noTime ? 0 : whole);
      }
    }
    if (noTime || rows.wasNull()) {
      out.setNull(out.size() - 1);
    }
  }

  /** Adds an item of an array or a map, which is no date or time. */
  void add(Object value, Session session, ColumnBuilder out) {
    if (value == null) {
      out.addNull();
    } else if (element.kind() == Element.Kind.TEXT) {
      out.add(value.toString());
    } else if (value instanceof Boolean truth) {
      out.add(truth ? 1 : 0);
    } else if (!(value instanceof Number number)) {
      throw new DataException("an array of more than one dimension", "Flatten it in the query.");
    } else if (element.kind() == Element.Kind.WHOLE_DECIMAL) {
      out.addBits(Casts.whole(new BigDecimal(number.toString())));
    } else if (!Casts.isFloat(element.dtype())) {
      out.add(number.longValue());
    } else if (number instanceof BigDecimal && Double.isInfinite(number.doubleValue())) {
      throw beyondFloats();
    } else if (!session.exact && element.dtype() == DType.FLOAT32) {
      out.add(narrowed(number.doubleValue()));
    } else {
      out.add(number.doubleValue());
    }
  }

  static long zeroOrOne(long value) {
    if (value != 0 && value != 1) {
      throw new DataException(
          "the value " + value + ", which is no boolean,",
          "Add 0 to it in the query to get numbers, or compare it with 0.");
    }
    return value;
  }

  static String plain(String name) {
    return name == null ? "" : name.toUpperCase(Locale.ROOT);
  }

  private static double narrowed(double value) {
    if (Double.compare((float) value, value) != 0) {
      throw new DataException(
          "the value " + value + ", which does not fit float32,", "CAST it to DOUBLE PRECISION.");
    }
    return value;
  }

  /** Not through {@code BigDecimal}, which lacks the NaN and infinities that decimals may hold. */
  private static double decimal(ResultSet rows, int column) throws SQLException {
    double value = rows.getDouble(column);
    if (Double.isInfinite(value) && !plain(rows.getString(column)).contains("INF")) {
      throw beyondFloats();
    }
    return value;
  }

  private static DataException beyondFloats() {
    return new DataException("a value too large for float64", "Scale it down, or CAST it to text.");
  }
}
