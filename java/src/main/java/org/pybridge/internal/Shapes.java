package org.pybridge.internal;

import java.util.Arrays;
import java.util.Objects;
import org.pybridge.DType;
import org.pybridge.internal.memory.DeviceRanges;

/** Checks on shapes, and on the addresses of their elements. */
public final class Shapes {
  /** NumPy 1's limit; tensors reach torch through NumPy. */
  private static final int MAX_DIMENSIONS = 32;

  /** Beyond any machine, and small enough that sums of byte counts cannot overflow. */
  private static final long MAX_BYTES = 1L << 56;

  private Shapes() {}

  /** Returns the number of elements of a valid shape. */
  public static long numel(DType dtype, long[] shape) {
    Objects.requireNonNull(dtype, "The dtype is null");
    if (shape.length > MAX_DIMENSIONS) {
      throw new IllegalArgumentException(
          "A shape has %d dimensions; the most is %d.".formatted(shape.length, MAX_DIMENSIONS));
    }
    long product = 1;
    boolean empty = false;
    for (long size : shape) {
      if (size < 0) {
        throw new IllegalArgumentException(
            "The shape " + Arrays.toString(shape) + " has a negative size. Use sizes from 0 up.");
      }
      // An empty tensor has strides too, and they must not overflow either.
      long factor = Math.max(size, 1);
      long next = product * factor;
      if (Math.multiplyHigh(product, factor) != 0 || next < 0 || next > MAX_BYTES / Long.BYTES) {
        throw new IllegalArgumentException(
            "The shape %s of %s overflows: it is too large for any memory. Check its sizes."
                .formatted(Arrays.toString(shape), dtype));
      }
      product = next;
      empty |= size == 0;
    }
    return empty ? 0 : product;
  }

  /** Returns a copy in which a single -1 is replaced so that the shape has {@code numel}. */
  public static long[] infer(DType dtype, long[] shape, long numel) {
    long[] result = shape.clone();
    for (int i = 0; i < result.length; i++) {
      if (result[i] == -1 && Arrays.stream(shape).filter(size -> size < 0).count() == 1) {
        result[i] = 1;
        long rest = numel(dtype, result);
        if (rest == 0 || numel % rest != 0) {
          throw new IllegalArgumentException(
              "The shape %s does not divide the memory's %d elements. Check the shape and the limit."
                  .formatted(Arrays.toString(shape), numel));
        }
        result[i] = numel / rest;
      }
    }
    return result;
  }

  /** Throws if the address is null, misaligned or a GPU's, unless there are no elements. */
  public static void checkAddress(long address, DType dtype, long numel) {
    checkAligned(address, dtype, numel);
    if (DeviceRanges.overlaps(address, numel * Access.INSIDES.width(dtype))) {
      throw new IllegalArgumentException(
          "The address 0x%x is a DeviceTensor's, in a GPU's memory, which Java cannot read. Copy it to the host first."
              .formatted(address));
    }
  }

  /** The same, for memory that may be a GPU's. */
  public static void checkAligned(long address, DType dtype, long numel) {
    if (numel > 0 && address <= 0) {
      throw new IllegalArgumentException(
          "The address " + address + " is null or invalid. Pass memory that is still allocated.");
    } else if (numel > 0 && address % Access.INSIDES.width(dtype) != 0) {
      throw new IllegalArgumentException(
          "The address 0x%x is misaligned for %s. Start at a multiple of %d bytes."
              .formatted(address, dtype, Access.INSIDES.width(dtype)));
    }
  }
}
