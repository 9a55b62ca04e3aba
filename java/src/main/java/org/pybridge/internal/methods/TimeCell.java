package org.pybridge.internal.methods;

import static java.time.ZoneOffset.UTC;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoField;
import java.util.Map;
import org.pybridge.internal.column.Element;

/** Reads a date, a time or a duration, in whichever unit it is stored. Every zone is UTC. */
final class TimeCell extends NumberCell {
  private static final long NANOS = 1_000_000_000;
  private static final long DAY = 86_400;

  /** How many of each unit make a second. */
  private static final Map<String, Long> UNITS =
      Map.of("[s]", 1L, "[ms]", 1_000L, "[us]", 1_000_000L, "[ns]", NANOS);

  private interface Making {
    Object of(long seconds, long nanos);
  }

  /** {@code kind} is how the unit of a column that fits begins. */
  private record Face(String kind, Making making) {}

  /** By name, as the module of the last two may be absent. */
  private static final Map<String, Face> FACES =
      Map.of(
          Instant.class.getName(),
          new Face("timestamp", Instant::ofEpochSecond),
          LocalDateTime.class.getName(),
          new Face("timestamp", (s, n) -> LocalDateTime.ofEpochSecond(s, (int) n, UTC)),
          OffsetDateTime.class.getName(),
          new Face("timestamp", (s, n) -> Instant.ofEpochSecond(s, n).atOffset(UTC)),
          ZonedDateTime.class.getName(),
          new Face("timestamp", (s, n) -> Instant.ofEpochSecond(s, n).atZone(UTC)),
          LocalDate.class.getName(),
          new Face("date", TimeCell::date),
          LocalTime.class.getName(),
          new Face("time", TimeCell::time),
          OffsetTime.class.getName(),
          new Face("time", (s, n) -> time(s, n).atOffset(UTC)),
          Duration.class.getName(),
          new Face("duration", Duration::ofSeconds),
          "java.sql.Timestamp",
          new Face("timestamp", (s, n) -> Sql.timestamp(Instant.ofEpochSecond(s, n))),
          "java.sql.Date",
          new Face("date", (s, n) -> Sql.date(date(s, n))));

  private final Class<?> type;
  private final Face face;

  /** How many of the column's unit make a second; 0 for days. */
  private long perSecond;

  TimeCell(Target target, Class<?> type) {
    super(target, Long.class);
    this.type = type;
    face = FACES.get(type.getName());
  }

  static boolean makes(Class<?> type) {
    return FACES.containsKey(type.getName());
  }

  @Override
  boolean accept(Element element) {
    String unit = element.unit();
    String rest = unit.startsWith(face.kind) ? unit.substring(face.kind.length()) : "";
    perSecond = UNITS.getOrDefault(rest, 0L);
    return perSecond > 0 || (unit.equals("date") && face.kind.equals(unit));
  }

  @Override
  Object value(long index) {
    long count = longAt(index);
    try {
      // Constant divisors are several times faster.
      if (perSecond == 1_000_000) {
        return split(count, 1_000_000);
      }
      return perSecond == 0
          ? face.making.of(Math.multiplyExact(count, DAY), 0)
          : split(count, perSecond);
    } catch (DateTimeException | ArithmeticException | IllegalArgumentException e) {
      throw refusal(
          "the value %d, which no %s holds,".formatted(count, type.getSimpleName()),
          "Use long in its place, for the number that is stored.");
    }
  }

  private Object split(long count, long second) {
    return face.making.of(
        Math.floorDiv(count, second), Math.floorMod(count, second) * (NANOS / second));
  }

  private static LocalDate date(long seconds, long nanos) {
    if (seconds % DAY != 0 || nanos != 0) {
      throw new DateTimeException("It is not a whole day");
    }
    return LocalDate.ofEpochDay(seconds / DAY);
  }

  private static LocalTime time(long seconds, long nanos) {
    return LocalTime.ofSecondOfDay(seconds).withNano((int) nanos);
  }

  /** The types that case classes for Spark often have. */
  private static final class Sql {
    static Object timestamp(Instant instant) {
      // Timestamp.from would overflow in silence.
      java.sql.Timestamp made = new java.sql.Timestamp(instant.toEpochMilli());
      made.setNanos(instant.get(ChronoField.NANO_OF_SECOND));
      return made;
    }

    static Object date(LocalDate date) {
      java.sql.Date made = java.sql.Date.valueOf(date);
      if (!made.toLocalDate().equals(date)) {
        throw new DateTimeException("Its calendar lacks the day"); // As before the year 1.
      }
      return made;
    }
  }
}
