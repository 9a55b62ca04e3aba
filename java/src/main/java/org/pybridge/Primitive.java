package org.pybridge;

import static org.pybridge.DType.BFLOAT16;
import static org.pybridge.DType.BOOL;
import static org.pybridge.DType.FLOAT16;
import static org.pybridge.DType.FLOAT32;
import static org.pybridge.DType.FLOAT64;
import static org.pybridge.DType.INT16;
import static org.pybridge.DType.INT32;
import static org.pybridge.DType.INT64;
import static org.pybridge.DType.INT8;
import static org.pybridge.DType.UINT8;

import java.util.Arrays;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Java's primitive types, with the dtypes that each may be written to and read from. */
enum Primitive {
  BOOLEAN(0, mask(BOOL), mask(BOOL)),
  BYTE(mask(INT8, UINT8), mask(INT16, INT32, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64), 0),
  CHAR(0, mask(INT32, INT64, FLOAT32, FLOAT64), mask(UINT8)),
  SHORT(mask(INT16), mask(INT32, INT64, FLOAT32, FLOAT64), mask(INT8, UINT8)),
  INT(mask(INT32), mask(INT64, FLOAT64), mask(INT8, UINT8, INT16)),
  LONG(mask(INT64), 0, mask(INT8, UINT8, INT16, INT32)),
  FLOAT(
      mask(FLOAT32), mask(FLOAT64, FLOAT16, BFLOAT16), mask(INT8, UINT8, INT16, FLOAT16, BFLOAT16)),
  DOUBLE(mask(FLOAT64), 0, mask(INT8, UINT8, INT16, INT32, FLOAT16, BFLOAT16, FLOAT32));

  private final int copies;
  private final int writes;
  private final int reads;

  Primitive(int copies, int convertsTo, int convertsFrom) {
    this.copies = copies;
    this.writes = copies | convertsTo;
    this.reads = copies | convertsFrom;
  }

  /** Whether an array of this type and a tensor of the dtype have the same bytes. */
  boolean copies(DType dtype) {
    return has(copies, dtype);
  }

  /** Whether every value of one dtype may be written to another, by way of a primitive. */
  static boolean converts(DType from, DType to) {
    // A byte goes into UINT8 as its bits, which is another number if it is negative.
    return from == to
        || (to != UINT8
            && Arrays.stream(values())
                .filter(type -> type != BYTE || from != UINT8)
                .anyMatch(type -> has(type.reads, from) && has(type.writes, to)));
  }

  void checkWrite(DType dtype) {
    if (!has(writes, dtype)) {
      throw mismatch("write " + this + " values into", dtype, "write", p -> has(p.writes, dtype));
    }
  }

  void checkRead(DType dtype) {
    if (!has(reads, dtype)) {
      throw mismatch("read " + this + " values from", dtype, "read", p -> has(p.reads, dtype));
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  private static IllegalArgumentException mismatch(
      String attempt, DType dtype, String verb, Predicate<Primitive> fits) {
    String fitting =
        Arrays.stream(values()).filter(fits).map(String::valueOf).collect(Collectors.joining(", "));
    return new IllegalArgumentException(
        "Cannot %s a tensor of %s. Use another dtype, or %s one of: %s."
            .formatted(attempt, dtype, verb, fitting));
  }

  @SuppressWarnings("EnumOrdinal")
  private static boolean has(int mask, DType dtype) {
    return (mask & (1 << dtype.ordinal())) != 0;
  }

  @SuppressWarnings("EnumOrdinal")
  private static int mask(DType... dtypes) {
    return Arrays.stream(dtypes).mapToInt(dtype -> 1 << dtype.ordinal()).sum();
  }
}
