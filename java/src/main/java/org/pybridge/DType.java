package org.pybridge;

/** The element types, named as in torch. */
public enum DType {
  // Python maps these by ordinal.
  /** One byte, 0 or 1. */
  BOOL(1),
  /** 0 to 255. A Java {@code byte} is stored as its bits, so -1 becomes 255. */
  UINT8(1),
  /** Java's {@code byte}. */
  INT8(1),
  /** Java's {@code short}. */
  INT16(2),
  /** Java's {@code int}. */
  INT32(4),
  /** Java's {@code long}. */
  INT64(8),
  /** IEEE half precision, written and read as {@code float}. */
  FLOAT16(2),
  /** The upper half of a {@code float}, written and read as {@code float}. */
  BFLOAT16(2),
  /** Java's {@code float}. */
  FLOAT32(4),
  /** Java's {@code double}. */
  FLOAT64(8);

  /** Bytes an element. */
  final int width;

  DType(int width) {
    this.width = width;
  }
}
