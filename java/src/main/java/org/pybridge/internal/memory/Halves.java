package org.pybridge.internal.memory;

import java.nio.ByteOrder;

/** The two 16-bit float formats. Rounding is to nearest, ties to even, as in torch. */
public final class Halves {
  private static final int INFINITY_BITS = 0x7f800000;

  private static final boolean LITTLE_ENDIAN =
      ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);
  private static final ThreadLocal<long[]> PAIRS = ThreadLocal.withInitial(() -> new long[1024]);

  private Halves() {}

  public static short toBfloat16(float value) {
    int bits = Float.floatToRawIntBits(value);
    return Float.isNaN(value) ? 0x7fc0 : (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
  }

  public static float fromBfloat16(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  public static short toFloat16(float value) {
    int bits = Float.floatToRawIntBits(value);
    int sign = (bits >>> 16) & 0x8000;
    int magnitude = bits & 0x7fffffff;
    if (magnitude >= (127 + 16) << 23) {
      return (short) (sign | (magnitude > INFINITY_BITS ? 0x7e00 : 0x7c00));
    } else if (magnitude < (127 - 14) << 23) {
      // Floats just above 0.5 are 2^-24 apart, like float16's subnormals, so the sum rounds for us.
      int sum = Float.floatToRawIntBits(Math.abs(value) + 0.5f);
      return (short) (sign | (sum - Float.floatToRawIntBits(0.5f)));
    }
    int rebased = magnitude - ((127 - 15) << 23);
    return (short) (sign | ((rebased + 0xfff + ((rebased >>> 13) & 1)) >>> 13));
  }

  public static float fromFloat16(short bits) {
    int magnitude = bits & 0x7fff;
    float value;
    if (magnitude >= 0x7c00) {
      value = magnitude == 0x7c00 ? Float.POSITIVE_INFINITY : Float.NaN;
    } else if (magnitude < 0x400) {
      value = magnitude * 0x1p-24f;
    } else {
      value = Float.intBitsToFloat((magnitude << 13) + ((127 - 15) << 23));
    }
    return bits < 0 ? -value : value;
  }

  /** Writes floats to an address as bfloat16. */
  public static void putBfloat16s(float[] values, int from, int length, long address) {
    int done = 0;
    if (LITTLE_ENDIAN && length >= 32) {
      long[] pairs = PAIRS.get();
      while (length - done >= 4) {
        int count = Math.min((length - done) / 4 * 2, pairs.length);
        RawMemory.copyBits(values, from + done, pairs, count);
        roundPairs(pairs, count);
        long at = address + 2L * done;
        for (int i = 0; i < count - 1; i += 2) {
          RawMemory.putLong(at + 4L * i, (pairs[i] & 0xffffffffL) | (pairs[i + 1] << 32));
        }
        done += 2 * count;
      }
    }
    for (; done < length; done++) {
      RawMemory.putShort(address + 2L * done, toBfloat16(values[from + done]));
    }
  }

  /**
   * Rounds the two floats in each long, and leaves the results in its low half. JDK 17 vectorises
   * this, but no loop that reads a float's bits, branches or narrows.
   */
  private static void roundPairs(long[] pairs, int count) {
    for (int i = 0; i < count; i++) {
      long bits = pairs[i];
      long magnitudes = bits & 0x7fffffff_7fffffffL;
      long nans = (magnitudes + 0x007fffff_007fffffL) & 0x80000000_80000000L;
      long rounded = magnitudes + 0x00007fff_00007fffL + ((bits >>> 16) & 0x00000001_00000001L);
      long quiet = nans - (nans >>> 9);
      long upper = (rounded | (bits & 0x80000000_80000000L) | quiet) & 0xffff0000_ffff0000L;
      pairs[i] = (upper >>> 16) | (upper >>> 32);
    }
  }
}
