package org.pybridge.internal.adapters.values;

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
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;

/** The values that are one number. Dates are days, and times are microseconds, rounded down. */
@SuppressWarnings({
  "ImmutableEnumChecker",
  "JavaInstantGetSecondsGetNano",
  "JavaDurationGetSecondsGetNano"
})
public enum Scalar {
  BOOLEAN(Element.of(DType.BOOL), boolean.class, Boolean.class),
  BYTE(Element.of(DType.INT8), byte.class, Byte.class),
  UNSIGNED_BYTE(Element.of(DType.UINT8)),
  SHORT(Element.of(DType.INT16), short.class, Short.class),
  INT(Element.of(DType.INT32), int.class, Integer.class),
  LONG(Element.of(DType.INT64), long.class, Long.class),
  FLOAT(Element.of(DType.FLOAT32), float.class, Float.class),
  DOUBLE(Element.of(DType.FLOAT64), double.class, Double.class),
  BIG_INTEGER(Element.of(DType.INT64), BigInteger.class),
  /** Any of the integers' classes. JSON writes 2.0 as 2, so it may be one of a column of floats. */
  JSON_INTEGER(Element.of(DType.INT64)),
  /** Declares a {@code Long} that gives way to a {@code BigInteger} from 2^63 on. */
  UNSIGNED_LONG(Element.of(DType.INT64)),
  DECIMAL(Element.of(DType.FLOAT64).noted("from BigDecimal"), BigDecimal.class),
  DATE(Element.DATE, LocalDate.class),
  TIME(Element.TIME, LocalTime.class),
  ZONED_TIME(Element.ZONED_TIME, OffsetTime.class),
  TIMESTAMP(Element.TIMESTAMP, LocalDateTime.class),
  INSTANT(Element.INSTANT, Instant.class, OffsetDateTime.class, ZonedDateTime.class),
  DURATION(Element.DURATION, Duration.class);

  private static final long MICROS_A_SECOND = 1_000_000;
  private static final long NANOS_A_MICRO = 1_000;

  public final Element type;

  private final List<Class<?>> classes;

  Scalar(Element type, Class<?>... classes) {
    this.type = type;
    this.classes = List.of(classes);
  }

  /** Null if the class is no number. */
  public static Scalar of(Class<?> type) {
    for (Scalar scalar : values()) {
      if (scalar.classes.stream().anyMatch(own -> own.isAssignableFrom(type))) {
        return scalar;
      }
    }
    return null;
  }

  /** Whether it has no unit, so that a cast makes it comparable with any other such. */
  public boolean isPlain() {
    return type.unit().isEmpty();
  }

  /** Its type where a schema says what plain numbers count. That unit may be null or "". */
  public Element typeIn(String unit) {
    return unit == null || unit.isEmpty() || !isPlain() ? type : Element.time(unit, Long.SIZE);
  }

  public String title() {
    return switch (this) {
      case UNSIGNED_BYTE -> "unsigned byte";
      case UNSIGNED_LONG -> "uint64";
      case JSON_INTEGER -> "JSON integer";
      default -> classes.get(0).getSimpleName();
    };
  }

  /** Whether a column of these takes the other's values too, as far as it holds them exactly. */
  public boolean takes(Scalar other) {
    return other == this
        || (isPlain() && type.dtype() == DType.INT64 && type.equals(other.type))
        || (other == JSON_INTEGER && (this == DOUBLE || this == DECIMAL));
  }

  /** Throws unless a float64 holds one of {@link #JSON_INTEGER}'s values. */
  public static void checkExact(Number whole) {
    double real = whole.doubleValue();
    if (Math.abs(real) >= 0x1p53
        && !(Double.isFinite(real)
            && new BigDecimal(real).compareTo(new BigDecimal(whole.toString())) == 0)) {
      throw new DataException(
          "the integer %s among floats, and a float64 would round it,".formatted(whole),
          "Give the Field a float dtype to allow that.");
    }
  }

  /** Adds a value of this kind, in the builder's dtype. */
  public void add(Object value, ColumnBuilder numbers) {
    DType as = numbers.dtype();
    try {
      if (this == FLOAT || this == DOUBLE) {
        numbers.add(((Number) value).doubleValue());
      } else if (this == JSON_INTEGER && value instanceof BigInteger) {
        BIG_INTEGER.add(value, numbers);
      } else if ((this == BIG_INTEGER || this == DECIMAL) && Casts.isFloat(as)) {
        double real = ((Number) value).doubleValue();
        if (Double.isInfinite(real)) {
          throw new ArithmeticException();
        }
        numbers.add(real);
      } else {
        numbers.add(whole(value));
      }
    } catch (ArithmeticException e) {
      throw new DataException(
          "the value %s, which does not fit %s,".formatted(value, Casts.name(as)),
          isPlain() && !Casts.isFloat(as)
              ? "Give the Field a float dtype."
              : "Clamp it in the source.");
    }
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

  private static long micros(long seconds, int nanos) {
    return Math.addExact(Math.multiplyExact(seconds, MICROS_A_SECOND), nanos / NANOS_A_MICRO);
  }
}
