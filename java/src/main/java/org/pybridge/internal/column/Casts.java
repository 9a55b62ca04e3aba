package org.pybridge.internal.column;

import static org.pybridge.DType.BFLOAT16;
import static org.pybridge.DType.BOOL;
import static org.pybridge.DType.FLOAT16;
import static org.pybridge.DType.FLOAT32;
import static org.pybridge.DType.FLOAT64;
import static org.pybridge.DType.INT32;
import static org.pybridge.DType.INT64;
import static org.pybridge.DType.INT8;
import static org.pybridge.DType.UINT8;

import java.math.BigDecimal;
import java.util.Collection;
import java.util.Locale;
import org.pybridge.DType;
import org.pybridge.internal.Access;
import org.pybridge.internal.Elements;
import org.pybridge.internal.memory.Halves;
import org.pybridge.internal.memory.RawMemory;

/**
 * Changes the type of numbers. A float type rounds as torch does, within its range, and any other
 * type takes only the values that it holds exactly.
 */
public final class Casts {
  /** A loop copies so many items faster than a call of the general copy does. */
  private static final int FEW = 32;

  private Casts() {}

  public static int width(DType dtype) {
    return Access.INSIDES.width(dtype);
  }

  public static boolean isFloat(DType dtype) {
    return dtype == FLOAT32 || dtype == FLOAT64 || dtype == FLOAT16 || dtype == BFLOAT16;
  }

  /** A dtype as Python spells it. */
  public static String name(DType dtype) {
    return dtype.name().toLowerCase(Locale.ROOT);
  }

  /** Stores a whole number, or throws {@link DataException}. */
  public static void put(DType dtype, long address, long value) {
    Copies.put(bits(dtype, value), width(dtype), address);
  }

  /** Stores a real number, or throws {@link DataException}. */
  public static void put(DType dtype, long address, double value) {
    Copies.put(bits(dtype, value), width(dtype), address);
  }

  /**
   * Takes a value as one dtype stores it, and gives it as another does, or throws {@link
   * DataException}.
   */
  public static long cast(long bits, DType from, DType to) {
    return switch (from) {
      case FLOAT16 -> bits(to, (double) Halves.fromFloat16((short) bits));
      case BFLOAT16 -> bits(to, (double) Halves.fromBfloat16((short) bits));
      case FLOAT32 -> bits(to, (double) Float.intBitsToFloat((int) bits));
      case FLOAT64 -> bits(to, Double.longBitsToDouble(bits));
      default -> bits(to, bits);
    };
  }

  /** A decimal's exact value, or throws {@link DataException}. */
  public static long whole(BigDecimal value) {
    try {
      return value.longValueExact();
    } catch (ArithmeticException e) {
      throw new DataException(
          "the value %s, which no integer dtype holds,".formatted(value),
          "Give the Field a float dtype, or round the value in the data.");
    }
  }

  /** A whole number as the dtype stores it. */
  public static long bits(DType dtype, long value) {
    if (dtype == FLOAT64) {
      return Double.doubleToRawLongBits((double) value);
    } else if (isFloat(dtype) && !overflows(dtype, (double) value)) {
      // As in torch, a whole number becomes a float32 first.
      return bits(dtype, (double) (float) value);
    } else if (!isFloat(dtype) && fits(dtype, value)) {
      return value;
    }
    throw beyond(dtype, value);
  }

  /** A real number as the dtype stores it. */
  public static long bits(DType dtype, double value) {
    if (dtype == FLOAT64) {
      return Double.doubleToRawLongBits(value);
    } else if (isFloat(dtype) && overflows(dtype, value)) {
      throw beyond(dtype, value);
    } else if (dtype == FLOAT32) {
      return Float.floatToRawIntBits((float) value);
    } else if (dtype == BFLOAT16) {
      return Halves.toBfloat16(roundedToOdd(value));
    } else if (dtype == FLOAT16) {
      return Halves.toFloat16(roundedToOdd(value));
    }
    long whole = (long) value;
    if ((double) whole == value && value < 0x1p63 && fits(dtype, whole)) {
      return whole;
    }
    throw beyond(dtype, value);
  }

  /** Whether a finite value would round to infinity, as from halfway past the largest it does. */
  private static boolean overflows(DType dtype, double value) {
    double limit = dtype == FLOAT32 ? 0x1.ffffffp127 : dtype == FLOAT16 ? 65_520 : 0x1.ffp127;
    return Math.abs(value) >= limit && Double.isFinite(value);
  }

  /** A float from which a 16-bit type rounds just as it would from the double itself. */
  private static float roundedToOdd(double value) {
    float nearest = (float) value;
    if (nearest == value
        || !Float.isFinite(nearest)
        || (Float.floatToRawIntBits(nearest) & 1) == 1) {
      return nearest;
    }
    return Math.nextAfter(nearest, value);
  }

  /** The narrowest type that holds every value of all these types, or null. */
  public static DType common(Collection<DType> types) {
    for (DType candidate : DType.values()) {
      if (types.stream().allMatch(type -> holds(candidate, type))) {
        return candidate;
      }
    }
    return null;
  }

  /** Writes values that are not null, {@code step} bytes apart. */
  public static void copy(
      Column.Numbers in, long from, long count, DType dtype, long out, long step) {
    if (in.dtype() == dtype) {
      Copies.strided(in.at(from), in.stride(), out, step, count, width(dtype));
      return;
    }
    for (long done = 0; done < count; ) {
      int slice = Copies.slice(count - done);
      long to = out + done * step;
      if (!copyUsual(in.dtype(), in.at(from + done), in.stride(), slice, dtype, to, step)) {
        convert(in, from + done, slice, dtype, to, step);
      }
      done += slice;
    }
  }

  /** Writes the first items of an array of primitive numbers or booleans, side by side. */
  static void copy(Object array, int count, DType dtype, long out) {
    int width = width(dtype);
    if (array instanceof int[] wholes && dtype == INT32 && count <= FEW) {
      for (int i = 0; i < count; i++) {
        RawMemory.putInt(out + (long) i * Integer.BYTES, wholes[i]);
      }
    } else if (array.getClass() == arrayOf(dtype)) {
      RawMemory.copyIn(array, 0, count, out);
    } else if (array instanceof double[] reals && dtype == FLOAT32) {
      for (int i = 0; i < count; i++) {
        RawMemory.putFloat(out + (long) i * Float.BYTES, toFloat(reals[i]));
      }
    } else if (array instanceof int[] wholes && dtype == INT64) {
      for (int i = 0; i < count; i++) {
        RawMemory.putLong(out + (long) i * Long.BYTES, wholes[i]);
      }
    } else if (array instanceof float[] || array instanceof double[]) {
      for (int i = 0; i < count; i++, out += width) {
        put(dtype, out, array instanceof float[] reals ? reals[i] : ((double[]) array)[i]);
      }
    } else {
      for (int i = 0; i < count; i++, out += width) {
        put(dtype, out, wholeAt(array, i));
      }
    }
  }

  /** The nearest float, unless the value is beyond them all. */
  public static float toFloat(double value) {
    if (overflows(FLOAT32, value)) {
      throw beyond(FLOAT32, value);
    }
    return (float) value;
  }

  /** The class of the arrays whose items the dtype stores as they are, or null. */
  private static Class<?> arrayOf(DType dtype) {
    return switch (dtype) {
      case INT8 -> byte[].class;
      case INT16 -> short[].class;
      case INT32 -> int[].class;
      case INT64 -> long[].class;
      case FLOAT32 -> float[].class;
      case FLOAT64 -> double[].class;
      default -> null;
    };
  }

  private static long wholeAt(Object array, int i) {
    if (array instanceof long[] longs) {
      return longs[i];
    } else if (array instanceof int[] ints) {
      return ints[i];
    } else if (array instanceof short[] shorts) {
      return shorts[i];
    } else if (array instanceof byte[] bytes) {
      return bytes[i];
    }
    return ((boolean[]) array)[i] ? 1 : 0;
  }

  /** The commonest casts, in tight loops. Returns false for any other, or at a value too large. */
  private static boolean copyUsual(
      DType type, long at, long stride, int count, DType dtype, long out, long step) {
    if (type == FLOAT64 && dtype == FLOAT32) {
      for (int i = 0; i < count; i++, at += stride, out += step) {
        double value = Double.longBitsToDouble(RawMemory.getLong(at));
        if (overflows(FLOAT32, value)) {
          return false;
        }
        RawMemory.putFloat(out, (float) value);
      }
    } else if (type == INT64 && dtype == FLOAT32) {
      for (int i = 0; i < count; i++, at += stride, out += step) {
        RawMemory.putFloat(out, (float) RawMemory.getLong(at));
      }
    } else if (type == INT32 && dtype == INT64) {
      for (int i = 0; i < count; i++, at += stride, out += step) {
        RawMemory.putLong(out, RawMemory.getInt(at));
      }
    } else {
      return false;
    }
    return true;
  }

  private static void convert(
      Column.Numbers in, long from, long count, DType dtype, long out, long step) {
    DType type = in.dtype();
    boolean real = isFloat(type);
    int width = width(dtype);
    long i = 0;
    try {
      for (long at = in.at(from); i < count; i++, at += in.stride(), out += step) {
        long bits =
            real
                ? bits(dtype, Elements.getReal(type, at))
                : bits(dtype, Elements.getWhole(type, at));
        Copies.put(bits, width, out);
      }
    } catch (DataException bad) {
      throw bad.at(in, from + i);
    }
  }

  private static boolean fits(DType dtype, long value) {
    if (dtype == INT64) {
      return true;
    }
    long most = (1L << digits(dtype)) - 1;
    return value <= most && value >= (dtype == BOOL || dtype == UINT8 ? 0 : -most - 1);
  }

  private static boolean holds(DType wide, DType narrow) {
    if (wide == narrow || narrow == BOOL) {
      return true;
    } else if (isFloat(narrow)) {
      return isFloat(wide) && width(wide) > width(narrow);
    }
    return wide != BOOL && wide != UINT8 && digits(wide) >= digits(narrow);
  }

  /** How many binary digits of a whole number the type holds exactly, its sign aside. */
  private static int digits(DType dtype) {
    return switch (dtype) {
      case BOOL -> 1;
      case UINT8, BFLOAT16 -> 8;
      case INT8 -> 7;
      case FLOAT16 -> 11;
      case INT16 -> 15;
      case FLOAT32 -> 24;
      case INT32 -> 31;
      case FLOAT64 -> 53;
      case INT64 -> 63;
    };
  }

  private static DataException beyond(DType dtype, Number value) {
    boolean signedByte = dtype == UINT8 && value instanceof Long whole && fits(INT8, whole);
    return new DataException(
        "the value %s, which does not fit %s,".formatted(value, name(dtype)),
        "Give the Field a dtype that holds it."
            + (signedByte ? " For Java's bytes as 0 to 255, keep int8 and view it as uint8." : ""));
  }
}
