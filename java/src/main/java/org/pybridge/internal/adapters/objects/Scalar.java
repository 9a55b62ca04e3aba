package org.pybridge.internal.adapters.objects;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.TemporalAccessor;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.DataException;

/** The values that are one number. Dates are days, and times are microseconds, rounded down. */
@SuppressWarnings({
  "ImmutableEnumChecker",
  "JavaInstantGetSecondsGetNano",
  "JavaDurationGetSecondsGetNano"
})
enum Scalar {
  BOOLEAN(DType.BOOL, boolean.class, Boolean.class),
  BYTE(DType.INT8, byte.class, Byte.class),
  UNSIGNED_BYTE(DType.UINT8),
  SHORT(DType.INT16, short.class, Short.class),
  INT(DType.INT32, int.class, Integer.class),
  LONG(DType.INT64, long.class, Long.class),
  FLOAT(DType.FLOAT32, float.class, Float.class),
  DOUBLE(DType.FLOAT64, double.class, Double.class),
  BIG_INTEGER(DType.INT64, BigInteger.class),
  DECIMAL(DType.FLOAT64, BigDecimal.class),
  DATE(DType.INT32, LocalDate.class),
  TIME(DType.INT64, LocalTime.class),
  ZONED_TIME(DType.INT64, OffsetTime.class),
  TIMESTAMP(DType.INT64, LocalDateTime.class),
  INSTANT(DType.INT64, Instant.class, OffsetDateTime.class, ZonedDateTime.class),
  DURATION(DType.INT64, Duration.class);

  private static final long MICROS_A_SECOND = 1_000_000;
  private static final long NANOS_A_MICRO = 1_000;

  final DType dtype;

  private final List<Class<?>> classes;

  Scalar(DType dtype, Class<?>... classes) {
    this.dtype = dtype;
    this.classes = List.of(classes);
  }

  /** Null if the class is no number. */
  static Scalar of(Class<?> type) {
    for (Scalar scalar : values()) {
      if (scalar.classes.stream().anyMatch(own -> own.isAssignableFrom(type))) {
        return scalar;
      }
    }
    return null;
  }

  /** Whether it has no unit, so that a cast makes it comparable with any other such. */
  boolean isPlain() {
    return compareTo(DECIMAL) <= 0;
  }

  String title() {
    return classes.isEmpty() ? "unsigned byte" : classes.get(0).getSimpleName();
  }

  /** Stores a value of this kind as that dtype, or throws {@link DataException}. */
  void put(DType as, long address, Object value) {
    try {
      if (this == FLOAT || this == DOUBLE) {
        Casts.put(as, address, ((Number) value).doubleValue());
      } else if (isBig() && Casts.isFloat(as)) {
        Casts.put(as, address, finite(((Number) value).doubleValue()));
      } else {
        Casts.put(as, address, whole(value));
      }
    } catch (ArithmeticException e) {
      throw new DataException(
          "the value %s, which does not fit %s,".formatted(value, Casts.name(as)),
          isPlain() && !Casts.isFloat(as)
              ? "Give the Field a float dtype."
              : "Clamp it in the source.");
    }
  }

  private boolean isBig() {
    return this == BIG_INTEGER || this == DECIMAL;
  }

  private long whole(Object value) {
    return switch (this) {
      case BOOLEAN -> (Boolean) value ? 1 : 0;
      case BIG_INTEGER -> ((BigInteger) value).longValueExact();
      case DECIMAL -> ((BigDecimal) value).longValueExact();
      case DATE -> ((LocalDate) value).toEpochDay();
      case TIME -> ((LocalTime) value).toNanoOfDay() / NANOS_A_MICRO;
      case ZONED_TIME ->
          TIME.whole(((OffsetTime) value).withOffsetSameInstant(ZoneOffset.UTC).toLocalTime());
      case TIMESTAMP -> INSTANT.whole(((LocalDateTime) value).toInstant(ZoneOffset.UTC));
      case INSTANT -> {
        Instant instant = Instant.from((TemporalAccessor) value);
        yield micros(instant.getEpochSecond(), instant.getNano());
      }
      case DURATION -> micros(((Duration) value).toSeconds(), ((Duration) value).getNano());
      default -> ((Number) value).longValue();
    };
  }

  private static double finite(double value) {
    if (Double.isInfinite(value)) {
      throw new ArithmeticException();
    }
    return value;
  }

  private static long micros(long seconds, int nanos) {
    return Math.addExact(Math.multiplyExact(seconds, MICROS_A_SECOND), nanos / NANOS_A_MICRO);
  }
}
