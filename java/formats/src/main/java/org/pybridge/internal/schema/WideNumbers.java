package org.pybridge.internal.schema;

import org.pybridge.internal.column.Element;
import org.pybridge.internal.column.Casts;
import org.pybridge.DType;
import java.math.BigDecimal;
import java.math.BigInteger;
import org.pybridge.internal.column.DataException;

/** The numbers of files that may go beyond int64. */
public final class WideNumbers {
  private WideNumbers() {}

  /** Returns the bits, or throws an error that lacks its place. */
  public static long uint64(long bits) {
    if (bits < 0) {
      throw new DataException(
          "the uint64 " + Long.toUnsignedString(bits) + ", which is beyond int64,",
          "Write it as int64 to keep the bits, or as float64.");
    }
    return bits;
  }

  /** A number's exact digits. {@code bits} are as the kind's dtype stores it. */
  public static String digits(long bits, Element.Kind kind) {
    if (kind == Element.Kind.UINT64) {
      return Long.toUnsignedString(bits);
    } else if (!Casts.isFloat(kind.dtype)) {
      return Long.toString(bits);
    }
    double value = Double.longBitsToDouble(Casts.cast(bits, kind.dtype, DType.FLOAT64));
    return Double.isFinite(value) ? new BigDecimal(value).toString() : Double.toString(value);
  }

  /** Takes two's complement, the most significant byte first. */
  public static BigDecimal decimal(byte[] bytes, int scale) {
    BigInteger unscaled = new BigInteger(bytes);
    // Only a decimal that is made from a long has a fast way to its double.
    return unscaled.bitLength() < Long.SIZE
        ? BigDecimal.valueOf(unscaled.longValue(), scale)
        : new BigDecimal(unscaled, scale);
  }
}
