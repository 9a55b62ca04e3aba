package org.pybridge.arrow;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.pybridge.Batch;
import org.pybridge.Tensor;

/**
 * A column of numbers as a tensor, with a further dimension for each fixed-size list around them,
 * or with the dimensions that its extension type gives.
 */
final class TensorField {
  private final Column column;
  private final Axes axes = new Axes();
  private final List<FixedSizeListVector> lists = new ArrayList<>();
  private boolean nullLists;

  /** The vector reached so far on the way in, and the range of it that is the column's. */
  private FieldVector leaf;

  private long from;
  private long count;

  private TensorField(Column column) {
    this.column = column;
    leaf = column.vector();
    count = column.rows();
  }

  static void add(Column column, Batch batch, Sharing sharing) {
    TensorField field = new TensorField(column);
    if (Extension.isArrayNd(column.vector().getField())) {
      field.enterEqualLists();
    } else {
      field.enterFixedLists();
    }
    field.addTo(batch, sharing);
  }

  private void enterFixedLists() {
    while (leaf instanceof FixedSizeListVector list) {
      column.checkHas(list, count);
      if (Extension.isTensor(list.getField())) {
        Extension.addTensorAxes(column, list.getField(), list.getListSize(), axes);
      } else {
        axes.add(list.getListSize());
      }
      lists.add(list);
      nullLists |= list.getNullCount() > 0;
      count *= list.getListSize();
      leaf = list.getDataVector();
    }
    if (Extension.isTensor(leaf.getField()) && leaf.getField().getDictionary() == null) {
      throw Extension.misfit(column, leaf.getField());
    }
  }

  private void enterEqualLists() {
    for (int size : Extension.arrayNdShape(column, leaf.getField())) {
      if (!(leaf instanceof ListVector || leaf instanceof LargeListVector)) {
        throw Extension.misfit(column, column.vector().getField());
      }
      long[] offsets = RaggedField.offsets(column, leaf, from, (int) count);
      for (int i = 0; i < count; i++) {
        if (offsets[i + 1] - offsets[i] != size) {
          throw column.malformed(
              "row %d has a list of %d where its shape says %d"
                  .formatted(i / (count / column.rows()), offsets[i + 1] - offsets[i], size));
        }
      }
      axes.add(size);
      from = offsets[0];
      count *= size;
      leaf = leaf.getChildrenFromFields().get(0);
      column.checkHas(leaf, from + count);
    }
  }

  private void addTo(Batch batch, Sharing sharing) {
    long[] shape = axes.shape(column.rows());
    int perRow = (int) (count / Math.max(column.rows(), 1));
    Numbers numbers = new Numbers(column, leaf, from, count, element -> element / perRow);
    boolean asStored = from == 0 && !nullLists && !axes.isPermuted();
    if (asStored && numbers.isReady() && sharing.mayTake(numbers.vector())) {
      try (Tensor tensor = sharing.take(numbers.vector(), numbers.dtype(), shape)) {
        batch.put(column.name(), tensor);
      }
      return;
    }
    Tensor tensor = batch.empty(column.name(), numbers.dtype(), shape);
    numbers.copyTo(tensor);
    if (nullLists && count > 0) {
      blankNullLists(numbers.isFloat(), tensor);
    }
    if (axes.isPermuted() && count > 0) {
      axes.permute(tensor, column.rows());
    }
  }

  /** The elements under a null list are arbitrary, and need not be marked as null themselves. */
  private void blankNullLists(boolean isFloat, Tensor tensor) {
    long atDepth = column.rows();
    for (FixedSizeListVector list : lists) {
      long span = tensor.numel() / atDepth;
      for (int i = 0; i < atDepth; i++) {
        if (list.isNull(i)) {
          if (!isFloat) {
            throw column.nullIn(i / (atDepth / column.rows()));
          }
          for (long element = i * span; element < (i + 1) * span; element++) {
            tensor.putFloat(element, Float.NaN);
          }
        }
      }
      atDepth *= list.getListSize();
    }
  }
}
