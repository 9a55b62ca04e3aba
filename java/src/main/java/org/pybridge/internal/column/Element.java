package org.pybridge.internal.column;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import org.pybridge.DType;

/**
 * The innermost values of a column.
 *
 * @param unit what the numbers count, such as "timestamp[us]", or "". For a refused kind, why
 * @param note what only some writers record of their meaning, such as a zone, or ""
 * @param scale a decimal's
 * @param precision a decimal's digits, or the most that an int holds if they are not known
 */
public record Element(Kind kind, String unit, String note, int scale, int precision)
    implements Serializable {
  /** How a stored value becomes one of a column. */
  public enum Kind {
    BOOL(DType.BOOL),
    /** Any byte but 0 is true. */
    BOOL8(DType.BOOL),
    INT8(DType.INT8),
    INT16(DType.INT16),
    INT32(DType.INT32),
    INT64(DType.INT64),
    UINT8(DType.UINT8),
    UINT16(DType.INT32),
    UINT32(DType.INT64),
    /** The same bits, if they are below 2^63. */
    UINT64(DType.INT64),
    FLOAT16(DType.FLOAT16),
    BFLOAT16(DType.BFLOAT16),
    FLOAT32(DType.FLOAT32),
    FLOAT64(DType.FLOAT64),
    DECIMAL(DType.FLOAT64),
    WHOLE_DECIMAL(DType.INT64),
    INT96(DType.INT64),
    /** Numbers of several files, which no one dtype holds. */
    MIXED(DType.FLOAT64),
    /** What a writer infers when it sees no value. It agrees with any type. */
    NULL(DType.FLOAT32),
    TEXT(null),
    BINARY(null),
    REFUSED(null);

    /** Null unless they are numbers. */
    public final DType dtype;

    Kind(DType dtype) {
      this.dtype = dtype;
    }
  }

  public static final String NO_ZONE = "with no zone";

  public static final Element TEXT = of(Kind.TEXT);
  public static final Element BINARY = of(Kind.BINARY);
  public static final Element DATE = time("date", Integer.SIZE);
  public static final Element TIME = time("time[us]", Long.SIZE).zoned(false);
  public static final Element ZONED_TIME = TIME.zoned(true);
  public static final Element TIMESTAMP = time("timestamp[us]", Long.SIZE).zoned(false);
  public static final Element INSTANT = TIMESTAMP.zoned(true);
  public static final Element DURATION = time("duration[us]", Long.SIZE);

  /** A float64 holds every whole number with this many digits. */
  private static final int EXACT_DIGITS = 15;

  public Element(Kind kind, String unit, String note, int scale) {
    this(kind, unit, note, scale, Integer.MAX_VALUE);
  }

  public static Element of(DType dtype) {
    return of(Kind.valueOf(dtype.name()));
  }

  public static Element of(Kind kind) {
    return new Element(kind, "", "", 0);
  }

  public static Element integer(int bits, boolean signed) {
    return of(Kind.valueOf((signed ? "INT" : "UINT") + bits));
  }

  public static Element decimal(int scale) {
    return decimal(Integer.MAX_VALUE, scale);
  }

  public static Element decimal(int precision, int scale) {
    return new Element(scale == 0 ? Kind.WHOLE_DECIMAL : Kind.DECIMAL, "", "", scale, precision);
  }

  public static Element time(String unit, int bits) {
    return new Element(bits == Integer.SIZE ? Kind.INT32 : Kind.INT64, unit, "", 0);
  }

  /** {@code why} follows the column's title in the error. */
  public static Element refused(String why) {
    return new Element(Kind.REFUSED, why, "", 0);
  }

  public Element noted(String meaning) {
    return new Element(kind, unit, meaning, scale, precision);
  }

  /** Instants are the same numbers in every zone, and a clock's times are others. */
  public Element zoned(boolean zone) {
    return noted(zone ? "with a zone" : NO_ZONE);
  }

  /** What it arrives as; null unless it is a number. */
  public DType dtype() {
    return kind.dtype;
  }

  /** Whether equal numbers of the two mean the same: in their unit, their zone and their labels. */
  public boolean meansSameAs(Element other) {
    return unit.equals(other.unit)
        && (note.isEmpty() || other.note.isEmpty() || note.equals(other.note));
  }

  public boolean isDecimal() {
    return kind == Kind.DECIMAL || kind == Kind.WHOLE_DECIMAL;
  }

  /**
   * The same, for a column that is wanted as a dtype: a decimal is exact unless that is a float.
   */
  public Element readAs(DType dtype) {
    Kind decimal = dtype != null && Casts.isFloat(dtype) ? Kind.DECIMAL : Kind.WHOLE_DECIMAL;
    return isDecimal() ? new Element(decimal, unit, note, scale, precision) : this;
  }

  /** Returns the elements of a column that has both, or null if they disagree. */
  public Element with(Element other) {
    if (kind == Kind.NULL || other.kind == Kind.NULL) {
      return kind == Kind.NULL ? other : this;
    } else if (!meansSameAs(other)) {
      return null;
    }
    Kind both = kind == other.kind ? kind : wider(other);
    String meaning = note.isEmpty() ? other.note : note;
    int digits = Math.max(precision, other.precision);
    return both == null
        ? null
        : new Element(both, unit, meaning, Math.max(scale, other.scale), digits);
  }

  private Kind wider(Element other) {
    DType one = kind.dtype;
    DType two = other.kind.dtype;
    if (one == null || two == null || (one == DType.BOOL) != (two == DType.BOOL)) {
      return null;
    } else if (isDecimal() && other.isDecimal()) {
      Element whole = kind == Kind.WHOLE_DECIMAL ? this : other;
      return whole.precision <= EXACT_DIGITS ? Kind.DECIMAL : Kind.MIXED;
    }
    List<Kind> kinds = List.of(kind, other.kind);
    // A uint32 arrives as int64, but needs no more of a float than an int32 does.
    boolean fitsDouble = kinds.contains(Kind.UINT32) && (Casts.isFloat(one) || Casts.isFloat(two));
    DType common = fitsDouble ? DType.FLOAT64 : Casts.common(List.of(one, two));
    if (common == null || kinds.contains(Kind.MIXED) || kinds.contains(Kind.DECIMAL)) {
      return Kind.MIXED;
    }
    return kinds.contains(Kind.WHOLE_DECIMAL) ? Kind.WHOLE_DECIMAL : Kind.valueOf(common.name());
  }

  @Override
  public String toString() {
    String name = isDecimal() ? "decimal of scale " + scale : kind.name().toLowerCase(Locale.ROOT);
    return (unit.isEmpty() ? name : unit) + (note.isEmpty() ? "" : " " + note);
  }
}
