package org.pybridge.spark;

import java.util.BitSet;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;

/** Copies values of one type out of Spark's unsafe rows and arrays, which Spark will reuse. */
abstract class ColumnCollector {
  final BitSet nulls = new BitSet();
  int size;

  /** For the type of a leaf that {@link SparkLeaf#stored} accepts, or of its elements. */
  static ColumnCollector of(DataType type, SparkLeaf leaf, Workspace space) {
    if (type instanceof StringType) {
      return new TextCollector();
    } else if (type instanceof ArrayType array) {
      return new ListCollector.Arrays(of(array.elementType(), leaf, space), space);
    } else if (type instanceof BinaryType) {
      return new ListCollector.Bytes(space);
    } else if (SparkLeaf.isVector(type)) {
      return new VectorCollector(leaf.part(), space);
    } else if (type instanceof DecimalType decimal) {
      return new NumberCollector.Decimals(decimal, leaf.reading().isWhole(leaf.decimals()), space);
    }
    return new NumberCollector(SparkLeaf.plainType(type), space);
  }

  /** Adds a value that is not null. */
  abstract void add(SpecializedGetters holder, int ordinal);

  abstract void addNull();

  void addAll(UnsafeArrayData array) {
    addEach(array);
  }

  final void addEach(UnsafeArrayData array) {
    for (int i = 0; i < array.numElements(); i++) {
      if (array.isNullAt(i)) {
        addNull();
      } else {
        add(array, i);
      }
    }
  }

  /** The memory that the values take. */
  abstract long bytes();

  /** A view, which is valid until the next change. */
  abstract Column column();

  /** Forgets the values, and keeps their memory for the next. */
  void clear() {
    size = 0;
    nulls.clear();
  }

  abstract void close();
}
