package org.pybridge.internal.adapters.jdbc;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.zone.ZoneOffsetTransition;
import java.util.GregorianCalendar;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Dates as days, and times as microseconds, rounded down. No value here comes through {@code
 * java.sql.Date} or its kin, which depend on the JVM's zone and turn Julian before 1582.
 */
@SuppressWarnings("JavaInstantGetSecondsGetNano") // The seconds are read beside the nanoseconds.
final class JdbcTimes {
  /** Stands for a null. It is below the range of every date and time. */
  static final long NULL = Long.MIN_VALUE;

  private static final long MICROS_A_SECOND = 1_000_000;
  private static final long MICROS_A_DAY = 86_400 * MICROS_A_SECOND;
  private static final long NANOS_A_MICRO = 1_000;

  /** The infinities of DuckDB's TIMESTAMP_NS. */
  private static final Instant LAST_NANO = Instant.EPOCH.plusNanos(Long.MAX_VALUE);

  private static final Instant FIRST_NANO = Instant.EPOCH.minusNanos(Long.MAX_VALUE);

  private static final int JULIAN_GAP_DAYS = 10;
  private static final LocalDateTime GREGORIAN = LocalDateTime.of(1582, 10, 15, 0, 0);

  private static final Pattern SPAN = Pattern.compile("(-?)(\\d{1,4})(:\\d\\d:\\d\\d(?:\\.\\d+)?)");
  private static final Pattern ISO =
      Pattern.compile(
          "(?<date>\\d{4}-\\d\\d-\\d\\d)?"
              + "(?:(?:^|[ T])(?<time>\\d\\d:[\\d:.]+) ?(?<zone>Z|[+-][\\d:]+)?)?");

  private JdbcTimes() {}

  /** A null is {@link #NULL}, except that a primitive's getter leaves it to {@code wasNull}. */
  static long read(JdbcType type, ResultSet rows, int column) throws SQLException, JdbcType.Unfit {
    if (type == JdbcType.DUCKDB_TIMESTAMP) {
      return below(Long.MAX_VALUE, rows.getLong(column));
    }
    Object value =
        switch (type) {
          case DATE, CHECKED_DATE -> rows.getObject(column, LocalDate.class);
          case TIME, POSTGRESQL_TIME -> rows.getObject(column, LocalTime.class);
          case ZONED_TIME -> rows.getObject(column, OffsetTime.class);
          case TIMESTAMP, CHECKED_TIMESTAMP -> rows.getObject(column, LocalDateTime.class);
          case ZONED_TIMESTAMP, CHECKED_ZONED_TIMESTAMP ->
              rows.getObject(column, OffsetDateTime.class);
          case MYSQL_TIME -> rows.getObject(column, Duration.class);
          case MYSQL_TIME_AS_TEXT -> rows.getString(column);
          default -> rows.getObject(column);
        };
    if (value == null) {
      // This is how MySQL's 0000-00-00 arrives, and any value that an old driver has no getter for.
      String text = rows.getString(column);
      if (text != null) {
        throw new JdbcType.Unfit(
            "has the value %s, of which the driver makes no date or time. Replace it with NULLIF and COALESCE, leave the row out with WHERE, or CAST it to text."
                .formatted(text));
      }
      return NULL;
    } else if (type == JdbcType.CHECKED_DATE) {
      checkUnmoved(((LocalDate) value).atStartOfDay(), false, rows, column);
    } else if (type == JdbcType.CHECKED_TIMESTAMP) {
      checkUnmoved((LocalDateTime) value, true, rows, column);
    } else if (type == JdbcType.CHECKED_ZONED_TIMESTAMP) {
      LocalDateTime local = ((OffsetDateTime) value).toLocalDateTime();
      // A value with a zone cannot be cross-checked. The extra day allows for its offset.
      if (local.isBefore(GREGORIAN.plusDays(JULIAN_GAP_DAYS + 1))) {
        throw moved(local);
      }
    }
    return switch (type) {
      case DATE, CHECKED_DATE, DUCKDB_DATE -> days((LocalDate) value);
      case TIME, DUCKDB_TIME -> micros((LocalTime) value);
      case POSTGRESQL_TIME ->
          LocalTime.MAX.equals(value) ? MICROS_A_DAY : micros((LocalTime) value);
      case MYSQL_TIME -> ((Duration) value).toNanos() / NANOS_A_MICRO;
      case MYSQL_TIME_AS_TEXT -> span((String) value);
      case ZONED_TIME, DUCKDB_ZONED_TIME -> micros((OffsetTime) value);
      case ZONED_TIMESTAMP, CHECKED_ZONED_TIMESTAMP -> micros(((OffsetDateTime) value).toInstant());
      default -> micros(((LocalDateTime) value).toInstant(ZoneOffset.UTC));
    };
  }

  /** Reads ISO 8601 as SQLite does, where no zone means UTC. */
  static long parse(JdbcType type, String text) throws JdbcType.Unfit {
    Matcher parts = ISO.matcher(text);
    try {
      if (parts.matches()) {
        String date = parts.group("date");
        String clock = parts.group("time");
        String zone = parts.group("zone");
        LocalTime time = clock == null ? LocalTime.MIDNIGHT : LocalTime.parse(clock);
        ZoneOffset offset = zone == null ? ZoneOffset.UTC : ZoneOffset.of(zone);
        if (type == JdbcType.TIME && date == null && clock != null) {
          return micros(time.atOffset(offset));
        } else if (type == JdbcType.TIMESTAMP && date != null) {
          return micros(LocalDate.parse(date).atTime(time).toInstant(offset));
        } else if (type == JdbcType.DATE && date != null && time.equals(LocalTime.MIDNIGHT)) {
          return days(LocalDate.parse(date));
        }
      }
    } catch (DateTimeException e) {
      // The text looks like a date or time, but one of its fields is out of range.
    }
    throw new JdbcType.Unfit(
        "has the text '%s', which is no %s in ISO 8601. Convert it in the query, or CAST it to text."
            .formatted(JdbcType.brief(text), type));
  }

  private static long span(String text) throws JdbcType.Unfit {
    Matcher parts = SPAN.matcher(text);
    if (!parts.matches()) {
      throw new JdbcType.Unfit("has the value " + text + ", which is no time. CAST it to text.");
    }
    long micros =
        Long.parseLong(parts.group(2)) * (MICROS_A_DAY / 24)
            + micros(LocalTime.parse("00" + parts.group(3)));
    return parts.group(1).isEmpty() ? micros : -micros;
  }

  /**
   * A driver that goes through {@code java.sql} moves a time that does not exist in the JVM's zone
   * or the Julian calendar to just after that gap, and may shift older dates. Such values must be
   * cross-checked.
   */
  private static void checkUnmoved(LocalDateTime value, boolean hasTime, ResultSet rows, int column)
      throws SQLException, JdbcType.Unfit {
    boolean agreed = true;
    boolean julian = value.isBefore(GREGORIAN.plusDays(JULIAN_GAP_DAYS));
    if (julian) {
      String text = rows.getString(column);
      agreed = text != null && text.startsWith(value.toLocalDate().toString());
    }
    if (julian ? !value.isBefore(GREGORIAN) : hasTime && followsGap(value)) {
      GregorianCalendar proleptic = GregorianCalendar.from(Instant.EPOCH.atZone(ZoneOffset.UTC));
      Timestamp again = rows.getTimestamp(column, proleptic);
      agreed &= again != null && again.toInstant().equals(value.toInstant(ZoneOffset.UTC));
    }
    if (!agreed) {
      throw moved(value);
    }
  }

  private static JdbcType.Unfit moved(LocalDateTime value) {
    return new JdbcType.Unfit(
        "has a value near %s, which the driver may have moved to suit the JVM's time zone or calendar. Use a newer driver, or CAST it to text."
            .formatted(value));
  }

  private static boolean followsGap(LocalDateTime value) {
    ZonedDateTime zoned = value.atZone(ZoneId.systemDefault());
    ZoneOffsetTransition last =
        zoned.getZone().getRules().previousTransition(zoned.toInstant().plusNanos(1));
    return last != null
        && last.isGap()
        && !value.isBefore(last.getDateTimeAfter())
        && value.isBefore(last.getDateTimeAfter().plus(last.getDuration()));
  }

  private static long days(LocalDate date) throws JdbcType.Unfit {
    return below(Integer.MAX_VALUE, date.toEpochDay());
  }

  private static long micros(LocalTime time) {
    return time.toNanoOfDay() / NANOS_A_MICRO;
  }

  private static long micros(OffsetTime time) throws JdbcType.Unfit {
    if (OffsetTime.MAX.equals(time)) {
      throw new JdbcType.Unfit("has 24:00, whose zone the driver loses. CAST it to TIME.");
    }
    return micros(time.withOffsetSameInstant(ZoneOffset.UTC).toLocalTime());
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
