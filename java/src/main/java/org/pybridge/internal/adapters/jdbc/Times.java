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
import org.pybridge.internal.column.DataException;

/**
 * Dates as days, and times as microseconds, rounded down. No value here comes through {@code
 * java.sql.Date} or its kin, which depend on the JVM's zone and turn Julian before 1582.
 */
@SuppressWarnings("JavaInstantGetSecondsGetNano") // The seconds are read beside the nanoseconds.
final class Times {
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

  private Times() {}

  /** A null is {@link #NULL}, unless the getter leaves it to {@code wasNull}. */
  static long read(Class<?> via, ResultSet rows, int column, Session session) throws SQLException {
    if (via == long.class) {
      return below(Long.MAX_VALUE, rows.getLong(column));
    }
    Object value =
        via == Object.class
            ? rows.getObject(column)
            : via == String.class ? rows.getString(column) : rows.getObject(column, via);
    if (value == null) {
      // This is how MySQL's 0000-00-00 arrives, and any value that an old driver has no getter for.
      String text = rows.getString(column);
      if (text != null) {
        throw new DataException(
            "the value " + text + ", of which the driver makes no date or time,",
            "Replace it with NULLIF and COALESCE, leave the row out with WHERE, or CAST it to"
                + " text.");
      }
      return NULL;
    } else if (value instanceof LocalDate date) {
      if (!session.exact) {
        checkUnmoved(date.atStartOfDay(), false, rows, column);
      }
      return days(date);
    } else if (value instanceof LocalDateTime stamp) {
      if (!session.exact) {
        checkUnmoved(stamp, true, rows, column);
      }
      return micros(stamp.toInstant(ZoneOffset.UTC));
    } else if (value instanceof OffsetDateTime stamp) {
      // A value with a zone cannot be cross-checked. The extra day allows for its offset.
      LocalDateTime local = stamp.toLocalDateTime();
      if (!session.exact && local.isBefore(GREGORIAN.plusDays(JULIAN_GAP_DAYS + 1))) {
        throw moved(local);
      }
      return micros(stamp.toInstant());
    } else if (value instanceof LocalTime time) {
      // PostgreSQL's day ends with 24:00, which LocalTime lacks.
      boolean end = session.dialect == Dialect.POSTGRESQL && time.equals(LocalTime.MAX);
      return end ? MICROS_A_DAY : micros(time);
    } else if (value instanceof Duration span) {
      return span.toNanos() / NANOS_A_MICRO;
    }
    return via == String.class ? span((String) value) : micros((OffsetTime) value);
  }

  /** Reads ISO 8601 as SQLite does, where no zone means UTC. */
  static long parse(SqlType type, String text) {
    Matcher parts = ISO.matcher(text);
    try {
      if (parts.matches()) {
        String date = parts.group("date");
        String clock = parts.group("time");
        String zone = parts.group("zone");
        LocalTime time = clock == null ? LocalTime.MIDNIGHT : LocalTime.parse(clock);
        ZoneOffset offset = zone == null ? ZoneOffset.UTC : ZoneOffset.of(zone);
        if (type.equals(SqlType.TIME) && date == null && clock != null) {
          return micros(time.atOffset(offset));
        } else if (type.equals(SqlType.TIMESTAMP) && date != null) {
          return micros(LocalDate.parse(date).atTime(time).toInstant(offset));
        } else if (type.equals(SqlType.DATE) && date != null && time.equals(LocalTime.MIDNIGHT)) {
          return days(LocalDate.parse(date));
        }
      }
    } catch (DateTimeException e) {
      // The text looks like a date or time, but one of its fields is out of range.
    }
    String name = SqlType.plain(type.element().unit().replace("[us]", ""));
    throw new DataException(
        "the text '%.40s', which is no %s in ISO 8601,".formatted(text, name),
        "Convert it in the query, or CAST it to text.");
  }

  private static long span(String text) {
    Matcher parts = SPAN.matcher(text);
    if (!parts.matches()) {
      throw new DataException("the value " + text + ", which is no time,", "CAST it to text.");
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
      throws SQLException {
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

  private static DataException moved(LocalDateTime value) {
    return new DataException(
        "a value near %s, which the driver may have moved to suit the JVM's time zone or calendar,"
            .formatted(value),
        "Use a newer driver, or CAST it to text.");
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

  private static long days(LocalDate date) {
    return below(Integer.MAX_VALUE, date.toEpochDay());
  }

  private static long micros(LocalTime time) {
    return time.toNanoOfDay() / NANOS_A_MICRO;
  }

  private static long micros(OffsetTime time) {
    if (OffsetTime.MAX.equals(time)) {
      throw new DataException("24:00, whose zone the driver loses,", "CAST it to TIME.");
    }
    return micros(time.withOffsetSameInstant(ZoneOffset.UTC).toLocalTime());
  }

  private static long micros(Instant instant) {
    if (instant.equals(LAST_NANO) || instant.equals(FIRST_NANO)) {
      throw outOfRange();
    }
    long seconds = below(Long.MAX_VALUE / MICROS_A_SECOND, instant.getEpochSecond());
    return seconds * MICROS_A_SECOND + instant.getNano() / NANOS_A_MICRO;
  }

  /** The limit itself is refused, since DuckDB means infinity by it. */
  private static long below(long limit, long value) {
    if (value >= limit || value <= -limit) {
      throw outOfRange();
    }
    return value;
  }

  private static DataException outOfRange() {
    return new DataException(
        "a value that is infinite or too far from 1970",
        "Clamp it with LEAST and GREATEST, or leave the row out with WHERE.");
  }
}
