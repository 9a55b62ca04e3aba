package org.pybridge.internal.methods;

import static java.time.ZoneOffset.UTC;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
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

  private final Class<?> type;
  private final Face face;

  /** How many of the column's unit make a second; 0 for days. */
  private long perSecond;

  TimeCell(Target target, Class<?> type) {
    super(target, Long.class);
    this.type = type;
    face = faceOf(type);
  }

  static boolean makes(Class<?> type) {
    return faceOf(type) != null;
  }

  /** By name, as the module of the last two may be absent. Null for any other class. */
  private static Face faceOf(Class<?> type) {
    return switch (type.getName()) {
      case "java.time.Instant" -> new Face("timestamp", Instant::ofEpochSecond);
      case "java.time.LocalDateTime" ->
          new Face("timestamp", (s, n) -> LocalDateTime.ofEpochSecond(s, (int) n, UTC));
      case "java.time.OffsetDateTime" ->
          new Face("timestamp", (s, n) -> Instant.ofEpochSecond(s, n).atOffset(UTC));
      case "java.time.ZonedDateTime" ->
          new Face("timestamp", (s, n) -> Instant.ofEpochSecond(s, n).atZone(UTC));
      case "java.time.LocalDate" -> new Face("date", TimeCell::date);
      case "java.time.LocalTime" -> new Face("time", TimeCell::time);
      case "java.time.OffsetTime" -> new Face("time", (s, n) -> time(s, n).atOffset(UTC));
      case "java.time.Duration" -> new Face("duration", Duration::ofSeconds);
      case "java.sql.Timestamp" -> new Face("timestamp", Sql::timestamp);
      case "java.sql.Date" -> new Face("date", (s, n) -> Sql.date(date(s, n)));
      default -> null;
    };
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
    static Object timestamp(long seconds, long nanos) {
      // Timestamp.from would overflow in silence.
      java.sql.Timestamp made =
          new java.sql.Timestamp(Instant.ofEpochSecond(seconds, nanos).toEpochMilli());
      made.setNanos((int) nanos);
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
