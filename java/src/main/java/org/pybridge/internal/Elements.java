package org.pybridge.internal;

import static org.pybridge.internal.Access.INSIDES;

import org.pybridge.DType;
import org.pybridge.internal.memory.Halves;
import org.pybridge.internal.memory.RawMemory;

/**
 * Moves values between Java's primitives and memory of a dtype. The caller has checked the bounds
 * and that {@code Primitive} allows the pair.
 */
public final class Elements {
  private Elements() {}

  public static void putWhole(DType dtype, long address, long value) {
    if (dtype == DType.INT64) {
      RawMemory.putLong(address, value);
    } else if (dtype == DType.INT32) {
      RawMemory.putInt(address, (int) value);
    } else if (dtype == DType.INT16) {
      RawMemory.putShort(address, (short) value);
    } else if (INSIDES.width(dtype) == 1) {
      RawMemory.putByte(address, (byte) value);
    } else {
      putReal(dtype, address, (double) value);
    }
  }

  public static void putReal(DType dtype, long address, double value) {
    if (dtype == DType.FLOAT32) {
      RawMemory.putFloat(address, (float) value);
    } else if (dtype == DType.FLOAT64) {
      RawMemory.putLong(address, Double.doubleToRawLongBits(value));
    } else if (dtype == DType.BFLOAT16) {
      RawMemory.putShort(address, Halves.toBfloat16((float) value));
    } else {
      RawMemory.putShort(address, Halves.toFloat16((float) value));
    }
  }

  public static long getWhole(DType dtype, long address) {
    if (dtype == DType.INT64) {
      return RawMemory.getLong(address);
    } else if (dtype == DType.INT32) {
      return RawMemory.getInt(address);
    } else if (dtype == DType.INT16) {
      return RawMemory.getShort(address);
    }
    byte value = RawMemory.getByte(address);
    return dtype == DType.INT8 ? value : Byte.toUnsignedLong(value);
  }

  public static double getReal(DType dtype, long address) {
    if (dtype == DType.FLOAT32) {
      return Float.intBitsToFloat(RawMemory.getInt(address));
    } else if (dtype == DType.FLOAT64) {
      return Double.longBitsToDouble(RawMemory.getLong(address));
    } else if (dtype == DType.BFLOAT16) {
      return Halves.fromBfloat16(RawMemory.getShort(address));
    } else if (dtype == DType.FLOAT16) {
      return Halves.fromFloat16(RawMemory.getShort(address));
    }
    return (double) getWhole(dtype, address);
  }

  /** Copies elements from one dtype to another, which may be the same. */
  public static void convert(DType from, long origin, int length, DType to, long address) {
    long fromWidth = INSIDES.width(from);
    long toWidth = INSIDES.width(to);
    if (from == to) {
      RawMemory.copy(origin, address, length * toWidth);
    } else if (to == DType.INT64 || to == DType.INT32 || to == DType.INT16) {
      for (int i = 0; i < length; i++) {
        putWhole(to, address + i * toWidth, getWhole(from, origin + i * fromWidth));
      }
    } else {
      for (int i = 0; i < length; i++) {
        putReal(to, address + i * toWidth, getReal(from, origin + i * fromWidth));
      }
    }
  }

  /** Writes an array whose bytes are not those of the dtype. */
  public static void convertIn(Object array, int from, int length, DType dtype, long address) {
    long width = INSIDES.width(dtype);
    if (array instanceof float[] values && dtype == DType.BFLOAT16) {
      Halves.putBfloat16s(values, from, length, address);
    } else if (array instanceof float[] values) {
      for (int i = 0; i < length; i++) {
        putReal(dtype, address + i * width, values[from + i]);
      }
    } else if (array instanceof int[] values) {
      for (int i = 0; i < length; i++) {
        putWhole(dtype, address + i * width, values[from + i]);
      }
    } else if (array instanceof short[] values) {
      for (int i = 0; i < length; i++) {
        putWhole(dtype, address + i * width, values[from + i]);
      }
    } else if (array instanceof char[] values) {
      for (int i = 0; i < length; i++) {
        putWhole(dtype, address + i * width, values[from + i]);
      }
    } else if (array instanceof byte[] values) {
      for (int i = 0; i < length; i++) {
        putWhole(dtype, address + i * width, values[from + i]);
      }
    } else if (array instanceof boolean[] values) {
      for (int i = 0; i < length; i++) {
        putWhole(dtype, address + i * width, values[from + i] ? 1 : 0);
      }
    }
  }

  /** Fills an array whose bytes are not those of the dtype. */
  public static void convertOut(DType dtype, long address, Object array, int from, int length) {
    long width = INSIDES.width(dtype);
    if (array instanceof float[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = (float) getReal(dtype, address + i * width);
      }
    } else if (array instanceof double[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = getReal(dtype, address + i * width);
      }
    } else if (array instanceof long[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = getWhole(dtype, address + i * width);
      }
    } else if (array instanceof int[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = (int) getWhole(dtype, address + i * width);
      }
    } else if (array instanceof short[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = (short) getWhole(dtype, address + i * width);
      }
    } else if (array instanceof char[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = (char) getWhole(dtype, address + i * width);
      }
    } else if (array instanceof boolean[] values) {
      for (int i = 0; i < length; i++) {
        values[from + i] = getWhole(dtype, address + i * width) != 0;
      }
    }
  }
}
