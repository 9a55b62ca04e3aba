package org.pybridge.arrow;

import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.pybridge.Batch;
import org.pybridge.Ragged;
import org.pybridge.Tensor;

/** A list or large list of numbers as ragged rows. */
final class RaggedField {
  private RaggedField() {}

  static void add(Column column, Batch batch) {
    long[] offsets = offsets(column, column.vector(), 0, column.rows());
    long first = offsets[0];
    long count = offsets[column.rows()] - first;
    FieldVector leaf = column.vector().getChildrenFromFields().get(0);
    Numbers numbers =
        new Numbers(column, leaf, first, count, element -> rowOf(first + element, offsets));
    try (Tensor flat =
        numbers.isReady()
            ? Tensor.wrap(numbers.address(), numbers.dtype(), new long[] {count}, null)
            : Tensor.empty(numbers.dtype(), count)) {
      if (!numbers.isReady()) {
        numbers.copyTo(flat);
      }
      Ragged ragged = batch.ragged(column.name(), numbers.dtype());
      for (int row = 0; row < column.rows(); row++) {
        append(ragged, flat, offsets[row] - first, (int) (offsets[row + 1] - offsets[row]));
      }
    }
  }

  /**
   * Returns the offsets of a range of lists, in which each row has equally many. Those of a slice
   * need not start at 0.
   */
  static long[] offsets(Column column, FieldVector lists, long from, int count) {
    long[] offsets = new long[count + 1];
    if (count == 0) {
      return offsets; // An empty vector may have no offset at all.
    }
    column.checkHas(lists, from + count);
    ArrowBuf buffer = lists.getOffsetBuffer();
    boolean large = lists instanceof LargeListVector;
    for (int i = 0; i < offsets.length; i++) {
      offsets[i] = large ? buffer.getLong((from + i) * 8) : buffer.getInt((from + i) * 4);
      if (i < count && lists.isNull((int) from + i)) {
        throw column.refusal(
            "has a null in place of a list, in row %d of a record batch. Drop such rows, or fill them with empty lists."
                .formatted(i / (count / column.rows())));
      } else if (offsets[i] < (i == 0 ? 0 : offsets[i - 1])) {
        throw column.malformed("its offsets fall to " + offsets[i]);
      }
    }
    return offsets;
  }

  private static int rowOf(long element, long[] offsets) {
    int row = 0;
    while (offsets[row + 1] <= element) {
      row++;
    }
    return row;
  }

  private static void append(Ragged ragged, Tensor flat, long from, int length) {
    switch (flat.dtype()) {
      case BOOL -> {
        boolean[] row = new boolean[length];
        flat.get(from, row);
        ragged.add(row);
      }
      case UINT8, INT8 -> {
        byte[] row = new byte[length];
        flat.get(from, row);
        ragged.add(row);
      }
      case INT16 -> {
        short[] row = new short[length];
        flat.get(from, row);
        ragged.add(row);
      }
      case INT32 -> {
        int[] row = new int[length];
        flat.get(from, row);
        ragged.add(row);
      }
      case INT64 -> {
        long[] row = new long[length];
        flat.get(from, row);
        ragged.add(row);
      }
      case FLOAT16, BFLOAT16, FLOAT32 -> {
        float[] row = new float[length];
        flat.get(from, row);
        ragged.add(row);
      }
      case FLOAT64 -> {
        double[] row = new double[length];
        flat.get(from, row);
        ragged.add(row);
      }
    }
  }
}
