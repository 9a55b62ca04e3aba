package org.pybridge;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneOffset;

/**
 * Dates as days, and times as microseconds, rounded down. Nothing here goes through {@code
 * java.sql.Date} or its kin, which depend on the JVM's zone and turn Julian before 1582.
 */
@SuppressWarnings("JavaInstantGetSecondsGetNano") // The seconds are read beside the nanoseconds.
final class JdbcTimes {
  private static final long MICROS_A_SECOND = 1_000_000;
  private static final long MICROS_A_DAY = 86_400 * MICROS_A_SECOND;
  private static final long NANOS_A_MICRO = 1_000;

  /** The infinities of DuckDB's TIMESTAMP_NS. */
  private static final Instant LAST_NANO = Instant.EPOCH.plusNanos(Long.MAX_VALUE);

  private static final Instant FIRST_NANO = Instant.EPOCH.minusNanos(Long.MAX_VALUE);

  private JdbcTimes() {}

  /** Returns 0 for a null, as the getters of primitives do. */
  static long read(JdbcType type, ResultSet rows, int column) throws SQLException, JdbcType.Unfit {
    return switch (type) {
      case DATE -> days(rows.getObject(column, LocalDate.class));
      case DUCKDB_DATE -> days((LocalDate) rows.getObject(column));
      case TIME -> micros(rows.getObject(column, LocalTime.class));
      case POSTGRESQL_TIME -> {
        LocalTime time = rows.getObject(column, LocalTime.class);
        yield LocalTime.MAX.equals(time) ? MICROS_A_DAY : micros(time);
      }
      case DUCKDB_TIME -> micros((LocalTime) rows.getObject(column));
      case ZONED_TIME -> micros(rows.getObject(column, OffsetTime.class));
      case DUCKDB_ZONED_TIME -> micros((OffsetTime) rows.getObject(column));
      case TIMESTAMP -> {
        LocalDateTime stamp = rows.getObject(column, LocalDateTime.class);
        yield stamp == null ? 0 : micros(stamp.toInstant(ZoneOffset.UTC));
      }
      case ZONED_TIMESTAMP -> {
        OffsetDateTime stamp = rows.getObject(column, OffsetDateTime.class);
        yield stamp == null ? 0 : micros(stamp.toInstant());
      }
      case DUCKDB_TIMESTAMP -> below(Long.MAX_VALUE, rows.getLong(column));
      default -> throw new IllegalArgumentException(type + " is not a date or time");
    };
  }

  private static long days(LocalDate date) throws JdbcType.Unfit {
    return date == null ? 0 : below(Integer.MAX_VALUE, date.toEpochDay());
  }

  private static long micros(LocalTime time) {
    return time == null ? 0 : time.toNanoOfDay() / NANOS_A_MICRO;
  }

  private static long micros(OffsetTime time) throws JdbcType.Unfit {
    if (OffsetTime.MAX.equals(time)) {
      throw new JdbcType.Unfit("has 24:00, whose zone the driver loses. CAST it to TIME.");
    }
    return time == null ? 0 : micros(time.withOffsetSameInstant(ZoneOffset.UTC).toLocalTime());
  }

  private static long micros(Instant instant) throws JdbcType.Unfit {
    if (instant.equals(LAST_NANO) || instant.equals(FIRST_NANO)) {
      throw outOfRange();
    }
    long seconds = below(Long.MAX_VALUE / MICROS_A_SECOND, instant.getEpochSecond());
    return seconds * MICROS_A_SECOND + instant.getNano() / NANOS_A_MICRO;
  }

  /** The limit itself is refused, since DuckDB means infinity by it. */
  private static long below(long limit, long value) throws JdbcType.Unfit {
    if (value >= limit || value <= -limit) {
      throw outOfRange();
    }
    return value;
  }

  private static JdbcType.Unfit outOfRange() {
    return new JdbcType.Unfit(
        "has a value that is infinite or too far from 1970. Clamp it with LEAST and GREATEST, or"
            + " leave the row out with WHERE.");
  }
}
