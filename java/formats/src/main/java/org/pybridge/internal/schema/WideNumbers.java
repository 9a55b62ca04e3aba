package org.pybridge.internal.schema;

import java.math.BigDecimal;
import java.math.BigInteger;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;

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

  /** The digits of an integer, which a file may have where others have decimals. */
  public static String digits(long bits, Element.Kind kind) {
    return kind == Element.Kind.UINT64 ? Long.toUnsignedString(bits) : Long.toString(bits);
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
