package org.pybridge.arrow;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.pybridge.Batch;
import org.pybridge.Tensor;

/**
 * A column of numbers as a tensor, with a further dimension for each fixed-size list around them.
 */
final class TensorField {
  private TensorField() {}

  static void add(Column column, Batch batch, Sharing sharing) {
    List<FixedSizeListVector> lists = new ArrayList<>();
    FieldVector leaf = column.vector();
    while (leaf instanceof FixedSizeListVector list) {
      lists.add(list);
      leaf = list.getDataVector();
    }
    long[] shape = new long[lists.size() + 1];
    shape[0] = column.rows();
    long count = shape[0];
    boolean nullLists = false;
    for (int depth = 0; depth < lists.size(); depth++) {
      column.checkHas(lists.get(depth), count);
      nullLists |= lists.get(depth).getNullCount() > 0;
      shape[depth + 1] = lists.get(depth).getListSize();
      count *= shape[depth + 1];
    }

    Numbers numbers = new Numbers(column, leaf, 0, count);
    if (!nullLists && numbers.isReady() && sharing.mayTake(numbers.vector())) {
      try (Tensor tensor = sharing.take(numbers.vector(), numbers.dtype(), shape)) {
        batch.put(column.name(), tensor);
      }
      return;
    }
    Tensor tensor = batch.empty(column.name(), numbers.dtype(), shape);
    int perRow = (int) (count / Math.max(column.rows(), 1));
    numbers.copyTo(tensor, element -> element / perRow);
    if (nullLists && count > 0) {
      blankNullLists(column, lists, numbers.isFloat(), tensor);
    }
  }

  /** The elements under a null list are arbitrary, and need not be marked as null themselves. */
  private static void blankNullLists(
      Column column, List<FixedSizeListVector> lists, boolean isFloat, Tensor tensor) {
    long count = column.rows();
    for (FixedSizeListVector list : lists) {
      long span = tensor.numel() / count;
      for (int i = 0; i < count; i++) {
        if (list.isNull(i)) {
          if (!isFloat) {
            throw column.nullIn(i / (count / column.rows()));
          }
          for (long element = i * span; element < (i + 1) * span; element++) {
            tensor.putFloat(element, Float.NaN);
          }
        }
      }
      count *= list.getListSize();
    }
  }
}
