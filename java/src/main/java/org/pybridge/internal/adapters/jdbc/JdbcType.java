package org.pybridge.internal.adapters.jdbc;

import static org.pybridge.internal.Access.INSIDES;

import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Locale;
import java.util.Objects;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;

/**
 * The SQL types that become tensors. Each reads a value as a {@code long}: a whole number that fits
 * the dtype, or for floats the bits of a {@code double}.
 */
enum JdbcType {
  BOOLEAN(DType.BOOL),
  /** MySQL's BOOLEAN is a small integer, and may hold any other. */
  MYSQL_BOOLEAN(DType.BOOL),
  INT8(DType.INT8),
  INT16(DType.INT16),
  INT32(DType.INT32),
  INT64(DType.INT64),
  /** Whole numbers that may exceed 64 bits, which {@code getLong} would wrap around. */
  HUGE(DType.INT64),
  FLOAT32(DType.FLOAT32),
  /** Some databases keep 64 bits in a REAL. */
  CHECKED_FLOAT32(DType.FLOAT32),
  FLOAT64(DType.FLOAT64),
  DECIMAL(DType.FLOAT64),
  /** A decimal for a field of integers. */
  WHOLE_DECIMAL(DType.INT64),
  /** This and all that follow are temporal. */
  DATE(DType.INT32),
  TIME(DType.INT64),
  ZONED_TIME(DType.INT64),
  TIMESTAMP(DType.INT64),
  ZONED_TIMESTAMP(DType.INT64),
  /** DuckDB's typed getter goes through {@code java.sql.Date}, and so moves old dates. */
  DUCKDB_DATE(DType.INT32),
  /** DuckDB has no typed getter for the elements of arrays. */
  DUCKDB_TIME(DType.INT64),
  DUCKDB_ZONED_TIME(DType.INT64),
  /** DuckDB's getters confuse the hours around a clock change, except for {@code getLong}. */
  DUCKDB_TIMESTAMP(DType.INT64),
  /** PostgreSQL's day ends with 24:00, which {@code LocalTime} lacks. */
  POSTGRESQL_TIME(DType.INT64),
  /** A span, which may be negative or longer than a day. */
  MYSQL_TIME(DType.INT64),
  /** The same, for a driver that has no getter for a {@code Duration}. */
  MYSQL_TIME_AS_TEXT(DType.INT64),
  /** These three are for a driver that may go through {@code java.sql.Date} and its kin. */
  CHECKED_DATE(DType.INT32),
  CHECKED_TIMESTAMP(DType.INT64),
  CHECKED_ZONED_TIMESTAMP(DType.INT64);

  /**
   * A value that the field cannot hold. The message continues a sentence that starts with the
   * column's name.
   */
  static final class Unfit extends Exception {
    private static final long serialVersionUID = 1;

    Unfit(String message) {
      super(message);
    }
  }

  private static final int QUOTED = 40;
  private static final long NAN = bits(Double.NaN);

  final DType dtype;

  JdbcType(DType dtype) {
    this.dtype = dtype;
  }

  static boolean isText(int code, String name) {
    return switch (code) {
      case Types.CHAR, Types.VARCHAR, Types.LONGVARCHAR, Types.CLOB -> true;
      case Types.NCHAR, Types.NVARCHAR, Types.LONGNVARCHAR, Types.NCLOB -> true;
      default -> plain(name).matches("(?s)UUID|JSONB?|ENUM\\b.*");
    };
  }

  /** Returns null for a type that no tensor holds. A precision of 0 means an unknown one. */
  static JdbcType of(int code, String typeName, int precision, int scale, JdbcDialect dialect) {
    String name = plain(typeName);
    boolean duckdb = dialect == JdbcDialect.DUCKDB;
    boolean unsigned = name.contains("UNSIGNED");
    boolean whole =
        code == Types.TINYINT
            || code == Types.SMALLINT
            || code == Types.INTEGER
            || code == Types.BIGINT;
    boolean mysql = dialect == JdbcDialect.MYSQL;
    if (whole && dialect == JdbcDialect.OTHER) {
      // Some databases let any value into such a column, which getLong would cut in silence.
      return HUGE;
    } else if (mysql && (whole || name.equals("YEAR"))) {
      return unsigned && code == Types.BIGINT ? HUGE : INT64;
    } else if (mysql && (code == Types.BOOLEAN || code == Types.BIT)) {
      return precision <= 1 || !name.equals("BIT") ? MYSQL_BOOLEAN : null;
    }
    return switch (code) {
      case Types.BOOLEAN -> BOOLEAN;
      case Types.BIT -> name.equals("BOOL") || precision == 1 ? BOOLEAN : null;
      case Types.TINYINT -> unsigned ? INT16 : INT8;
      case Types.SMALLINT -> unsigned ? INT32 : INT16;
      case Types.INTEGER -> unsigned ? INT64 : INT32;
      case Types.BIGINT -> unsigned ? HUGE : INT64;
      case Types.REAL -> FLOAT32;
      case Types.FLOAT -> duckdb ? FLOAT32 : FLOAT64;
      // PostgreSQL sends money as text in the server's locale.
      case Types.DOUBLE -> name.equals("MONEY") ? null : FLOAT64;
      case Types.DECIMAL, Types.NUMERIC ->
          precision > 0 && scale == 0 && !name.equals("DECFLOAT") ? HUGE : DECIMAL;
      case Types.DATE -> duckdb ? DUCKDB_DATE : DATE;
      case Types.TIME ->
          switch (dialect) {
            case DUCKDB -> DUCKDB_TIME;
            case POSTGRESQL -> name.equals("TIMETZ") ? ZONED_TIME : POSTGRESQL_TIME;
            case MYSQL -> MYSQL_TIME;
            default -> TIME;
          };
      case Types.TIME_WITH_TIMEZONE -> duckdb ? DUCKDB_ZONED_TIME : ZONED_TIME;
      case Types.TIMESTAMP -> {
        if (duckdb && name.equals("TIMESTAMP")) {
          yield DUCKDB_TIMESTAMP;
        }
        yield name.equals("TIMESTAMPTZ") ? ZONED_TIMESTAMP : TIMESTAMP;
      }
      case Types.TIMESTAMP_WITH_TIMEZONE -> duckdb ? DUCKDB_TIMESTAMP : ZONED_TIMESTAMP;
      default -> name.matches("UBIGINT|U?HUGEINT|BIGNUM") ? HUGE : null;
    };
  }

  /** The way to read this type from a driver that is not known to be exact. */
  JdbcType checked() {
    return switch (this) {
      case FLOAT32 -> CHECKED_FLOAT32;
      case DATE -> CHECKED_DATE;
      case TIMESTAMP -> CHECKED_TIMESTAMP;
      case ZONED_TIMESTAMP -> CHECKED_ZONED_TIMESTAMP;
      default -> this;
    };
  }

  /** Names what its numbers count. {@code typeName} is the column's. */
  String unit(String typeName) {
    boolean zoned = name().contains("ZONED") || plain(typeName).matches(".*(TZ|WITH TIME ZONE).*");
    String unit =
        name().endsWith("DATE") ? "date" : name().contains("TIMESTAMP") ? "timestamp" : "time";
    return !isTemporal() ? "number" : unit + (zoned ? " with a zone" : "");
  }

  boolean isTemporal() {
    return compareTo(DATE) >= 0;
  }

  /** Adds the current row's value to a list of this type. */
  void read(ResultSet rows, int column, JdbcValues values) throws SQLException, Unfit {
    long value =
        switch (this) {
          case BOOLEAN -> rows.getBoolean(column) ? 1 : 0;
          case MYSQL_BOOLEAN -> zeroOrOne(rows.getLong(column));
          case INT8, INT16, INT32 -> fitted(rows.getLong(column));
          case INT64 -> rows.getLong(column);
          case HUGE -> exactly(rows.getBigDecimal(column));
          case FLOAT32 -> bits(rows.getFloat(column));
          case CHECKED_FLOAT32 -> narrowed(rows, column);
          case FLOAT64 -> bits(rows.getDouble(column));
          case DECIMAL -> decimal(rows, column);
          case WHOLE_DECIMAL ->
              Casts.whole(Objects.requireNonNullElse(rows.getBigDecimal(column), BigDecimal.ZERO));
          default -> JdbcTimes.read(this, rows, column);
        };
    if (rows.wasNull() || (value == JdbcTimes.NULL && isTemporal())) {
      values.addNull();
    } else {
      values.add(value);
    }
  }

  /** Returns the value of an element, not null, of an array of numbers or booleans. */
  long convert(Object element) throws Unfit {
    if (element instanceof Boolean truth) {
      return truth ? 1 : 0;
    } else if (this == HUGE) {
      return exactly(new BigDecimal(element.toString()));
    } else if (this == WHOLE_DECIMAL && element instanceof Number) {
      return Casts.whole(new BigDecimal(element.toString()));
    } else if (element instanceof BigDecimal decimal && Double.isInfinite(decimal.doubleValue())) {
      throw beyondFloats();
    } else if (this == CHECKED_FLOAT32 && element instanceof Double wide) {
      return narrowed(wide);
    } else if (element instanceof Number number) {
      return isFloat() ? bits(number.doubleValue()) : fitted(number.longValue());
    }
    throw new Unfit("has an array of more than one dimension. Flatten it in the query.");
  }

  private boolean isFloat() {
    return dtype == DType.FLOAT32 || dtype == DType.FLOAT64;
  }

  long forNull() throws Unfit {
    if (isFloat()) {
      return NAN;
    }
    throw new Unfit(
        "has a NULL, which a tensor of %s cannot hold. Replace it with COALESCE, leave the row out with WHERE, or CAST a number to DOUBLE PRECISION to get NaN."
            .formatted(dtype));
  }

  /** Some databases let a column hold more than the type that its driver reports. */
  private long fitted(long value) throws Unfit {
    int spareBits = Long.SIZE - Byte.SIZE * INSIDES.width(dtype);
    if ((value << spareBits) >> spareBits != value) {
      throw new Unfit(
          "has the value %d, which does not fit %s. CAST it to BIGINT.".formatted(value, dtype));
    }
    return value;
  }

  static long zeroOrOne(long value) throws Unfit {
    if (value != 0 && value != 1) {
      throw new Unfit(
          "has the value %d, which is no boolean. Add 0 to it in the query to get numbers, or compare it with 0."
              .formatted(value));
    }
    return value;
  }

  private static long narrowed(ResultSet rows, int column) throws SQLException, Unfit {
    return rows.getObject(column) instanceof Double wide
        ? narrowed(wide)
        : bits(rows.getFloat(column));
  }

  private static long narrowed(double value) throws Unfit {
    if (Double.compare((float) value, value) != 0) {
      throw new Unfit(
          "has the value %s, which does not fit FLOAT32. CAST it to DOUBLE PRECISION."
              .formatted(value));
    }
    return bits(value);
  }

  static long exactly(BigDecimal value) throws Unfit {
    try {
      return value == null ? 0 : value.longValueExact();
    } catch (ArithmeticException e) {
      throw new Unfit(
          "has the value %s, which does not fit INT64. CAST it to DOUBLE PRECISION to round it, or to text to keep it."
              .formatted(value));
    }
  }

  /** Not through {@code BigDecimal}, which lacks the NaN and infinities that decimals may hold. */
  private static long decimal(ResultSet rows, int column) throws SQLException, Unfit {
    double value = rows.getDouble(column);
    if (Double.isInfinite(value) && !plain(rows.getString(column)).contains("INF")) {
      throw beyondFloats();
    }
    return bits(value);
  }

  private static Unfit beyondFloats() {
    return new Unfit("has a value too large for FLOAT64. Scale it down, or CAST it to text.");
  }

  static long bits(double value) {
    return Double.doubleToRawLongBits(value);
  }

  /** As much of a text as an error should quote. */
  static String brief(String text) {
    return text.length() > QUOTED ? text.substring(0, QUOTED) + "..." : text;
  }

  private static String plain(String name) {
    return name == null ? "" : name.toUpperCase(Locale.ROOT);
  }
}
