package org.pybridge.arrow;

import java.util.Arrays;
import org.apache.arrow.memory.util.MemoryUtil;
import org.pybridge.Tensor;

/** The dimensions of one row, as they are stored and as they are delivered. */
final class Axes {
  private int[] stored = {};

  /** For each delivered axis, the stored one. */
  private int[] order = {};

  private boolean permuted;

  void add(int size) {
    add(new int[] {size}, new int[] {0});
  }

  /** Adds inner dimensions, which are reordered among themselves. */
  void add(int[] sizes, int[] permutation) {
    int outer = stored.length;
    stored = Arrays.copyOf(stored, outer + sizes.length);
    order = Arrays.copyOf(order, stored.length);
    for (int i = 0; i < sizes.length; i++) {
      stored[outer + i] = sizes[i];
      order[outer + i] = outer + permutation[i];
      permuted |= permutation[i] != i;
    }
  }

  boolean isPermuted() {
    return permuted;
  }

  long[] shape(int rows) {
    long[] shape = new long[order.length + 1];
    shape[0] = rows;
    for (int axis = 0; axis < order.length; axis++) {
      shape[axis + 1] = stored[order[axis]];
    }
    return shape;
  }

  /** Reorders, in place, a tensor of {@link #shape} that holds its elements in the stored order. */
  void permute(Tensor tensor, int rows) {
    int perRow = (int) (tensor.numel() / rows);
    int[] sources = sources(perRow);
    int width =
        switch (tensor.dtype()) {
          case BOOL, UINT8, INT8 -> 1;
          case INT16, FLOAT16, BFLOAT16 -> 2;
          case INT32, FLOAT32 -> 4;
          case INT64, FLOAT64 -> 8;
        };
    long[] row = new long[perRow];
    for (long r = 0; r < rows; r++) {
      long start = tensor.address() + r * perRow * width;
      for (int i = 0; i < perRow; i++) {
        long from = start + (long) sources[i] * width;
        row[i] =
            switch (width) {
              case 1 -> MemoryUtil.getByte(from);
              case 2 -> MemoryUtil.getShort(from);
              case 4 -> MemoryUtil.getInt(from);
              default -> MemoryUtil.getLong(from);
            };
      }
      for (int i = 0; i < perRow; i++) {
        long to = start + (long) i * width;
        switch (width) {
          case 1 -> MemoryUtil.putByte(to, (byte) row[i]);
          case 2 -> MemoryUtil.putShort(to, (short) row[i]);
          case 4 -> MemoryUtil.putInt(to, (int) row[i]);
          default -> MemoryUtil.putLong(to, row[i]);
        }
      }
    }
  }

  /** For each element of a delivered row, its place in the stored row. */
  private int[] sources(int perRow) {
    int[] strides = new int[stored.length];
    for (int axis = stored.length - 1, stride = 1; axis >= 0; stride *= stored[axis--]) {
      strides[axis] = stride;
    }
    int[] sources = new int[perRow];
    for (int i = 0; i < perRow; i++) {
      for (int axis = order.length - 1, rest = i; axis >= 0; rest /= stored[order[axis--]]) {
        sources[i] += rest % stored[order[axis]] * strides[order[axis]];
      }
    }
    return sources;
  }
}
