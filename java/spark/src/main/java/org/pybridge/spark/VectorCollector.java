package org.pybridge.spark;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.pybridge.DType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.spark.SparkLeaf.VectorPart;

/**
 * MLlib's vectors. One column mixes dense and sparse ones, since MLlib picks the smaller for each
 * row, so either kind gives all its elements, or else its indices and values.
 */
final class VectorCollector extends ListCollector<NumberCollector> {
  // A vector is stored as a struct of these members.
  private static final int KIND = 0;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;
  private static final int MEMBERS = 4;

  private static final byte DENSE = 1;

  /** Null for all the elements. */
  private final VectorPart part;

  VectorCollector(VectorPart part, Workspace space) {
    super(
        new NumberCollector(part == VectorPart.INDICES ? DType.INT32 : DType.FLOAT64, space),
        space);
    this.part = part;
  }

  @Override
  void addItems(SpecializedGetters holder, int ordinal) {
    InternalRow vector = holder.getStruct(ordinal, MEMBERS);
    UnsafeArrayData values = (UnsafeArrayData) vector.getArray(VALUES);
    boolean dense = vector.getByte(KIND) == DENSE;
    if (part == VectorPart.INDICES && dense) {
      long at = items.extend(values.numElements());
      for (int i = 0; i < values.numElements(); i++) {
        RawMemory.putInt(at + (long) i * Integer.BYTES, i);
      }
    } else if (part == VectorPart.INDICES) {
      items.addAll((UnsafeArrayData) vector.getArray(INDICES));
    } else if (part == VectorPart.VALUES || dense) {
      items.addAll(values);
    } else {
      scatter(vector.getInt(SIZE), vector.getArray(INDICES), values);
    }
  }

  /** Checks the vector, as Python or a file can make one that MLlib's constructor would refuse. */
  private void scatter(int length, ArrayData indices, UnsafeArrayData values) {
    if (length < 0 || indices.numElements() != values.numElements()) {
      throw malformed(length);
    }
    long at = items.extend(length);
    RawMemory.zero(at, (long) length * Double.BYTES);
    int last = -1;
    for (int i = 0; i < indices.numElements(); i++) {
      int index = indices.getInt(i);
      if (index <= last || index >= length) {
        throw malformed(length);
      }
      RawMemory.putLong(at + (long) index * Double.BYTES, values.getLong(i));
      last = index;
    }
  }

  private static DataException malformed(int length) {
    return new DataException(
        "a malformed sparse vector of size " + length,
        "Give it one value for each index, and indices that rise and are below its size.");
  }
}
