package org.pybridge.spark;

import java.math.BigDecimal;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.expressions.UnsafeMapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.RawMemory;

/** Copies values out of Spark's unsafe rows and arrays, which Spark will reuse. */
final class UnsafeValues {
  // MLlib's vector is stored as a struct of these members.
  private static final int KIND = 0;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;
  private static final int MEMBERS = 4;
  private static final byte DENSE = 1;

  private UnsafeValues() {}

  /** Adds a value, not null, of a type that {@link SparkColumn#type} accepts. */
  static void add(
      SpecializedGetters holder, int at, DataType type, SparkColumn.Part part, ColumnBuilder out) {
    if (type instanceof StringType) {
      UTF8String text = holder.getUTF8String(at);
      out.startList();
      text.writeToMemory(null, out.items().extend(text.numBytes()));
    } else if (type instanceof ArrayType array) {
      out.startList();
      addAll((UnsafeArrayData) holder.getArray(at), array.elementType(), out.items());
    } else if (type instanceof MapType map) {
      UnsafeMapData entries = (UnsafeMapData) holder.getMap(at);
      out.startList();
      if (part == SparkColumn.Part.KEYS) {
        addAll(entries.keyArray(), map.keyType(), out.items());
      } else {
        addAll(entries.valueArray(), map.valueType(), out.items());
      }
    } else if (type instanceof DecimalType decimal) {
      BigDecimal value =
          holder.getDecimal(at, decimal.precision(), decimal.scale()).toJavaBigDecimal();
      boolean whole = out.dtype() == DType.INT64;
      out.addBits(whole ? Casts.whole(value) : Double.doubleToRawLongBits(value.doubleValue()));
    } else if (type instanceof BinaryType) {
      byte[] bytes = holder.getBinary(at);
      out.addBytes(bytes, 0, bytes.length);
    } else if (type instanceof UserDefinedType) {
      out.startList();
      addVector(holder.getStruct(at, MEMBERS), part, out.items());
    } else {
      // An unsafe row gives a float's bits when it is asked for an integer.
      out.addBits(
          switch ((int) out.stride()) {
            case Long.BYTES -> holder.getLong(at);
            case Integer.BYTES -> holder.getInt(at);
            case Short.BYTES -> holder.getShort(at);
            default -> holder.getByte(at);
          });
    }
  }

  private static void addAll(UnsafeArrayData array, DataType type, ColumnBuilder out) {
    if (out.dtype() != null && !(type instanceof DecimalType)) {
      addNumbers(array, out);
      return;
    }
    for (int i = 0; i < array.numElements(); i++) {
      if (array.isNullAt(i)) {
        out.addNull();
      } else {
        add(array, i, type, null, out);
      }
    }
  }

  /** An unsafe array is its length, a bit for each null, and then the values side by side. */
  private static void addNumbers(UnsafeArrayData array, ColumnBuilder out) {
    Object base = array.getBaseObject();
    int count = array.numElements();
    long bitsAt = array.getBaseOffset() + Long.BYTES;
    long valuesAt = array.getBaseOffset() + UnsafeArrayData.calculateHeaderPortionInBytes(count);
    for (long first = out.size(); bitsAt < valuesAt; bitsAt += Long.BYTES, first += Long.SIZE) {
      for (long bits = Platform.getLong(base, bitsAt); bits != 0; bits &= bits - 1) {
        out.setNull(first + Long.numberOfTrailingZeros(bits));
      }
    }
    Platform.copyMemory(base, valuesAt, null, out.extend(count), count * out.stride());
  }

  /**
   * One column mixes dense and sparse vectors, since MLlib picks the smaller for each row. So
   * either kind gives all its elements, or else one part.
   */
  private static void addVector(InternalRow vector, SparkColumn.Part part, ColumnBuilder out) {
    UnsafeArrayData values = (UnsafeArrayData) vector.getArray(VALUES);
    boolean dense = vector.getByte(KIND) == DENSE;
    if (part == SparkColumn.Part.INDICES && dense) {
      long at = out.extend(values.numElements());
      for (int i = 0; i < values.numElements(); i++) {
        RawMemory.putInt(at + (long) i * Integer.BYTES, i);
      }
    } else if (part == SparkColumn.Part.INDICES) {
      addNumbers((UnsafeArrayData) vector.getArray(INDICES), out);
    } else if (part == SparkColumn.Part.VALUES || dense) {
      addNumbers(values, out);
    } else {
      scatter(vector.getInt(SIZE), (UnsafeArrayData) vector.getArray(INDICES), values, out);
    }
  }

  /** Checks the vector, as Python or a file can make one that MLlib's constructor would refuse. */
  private static void scatter(
      int length, UnsafeArrayData indices, UnsafeArrayData values, ColumnBuilder out) {
    if (length < 0 || indices.numElements() != values.numElements()) {
      throw malformed(length);
    }
    long at = out.extend(length);
    RawMemory.zero(at, (long) length * Double.BYTES);
    for (int i = 0, last = -1; i < indices.numElements(); last = indices.getInt(i++)) {
      int index = indices.getInt(i);
      if (index <= last || index >= length) {
        throw malformed(length);
      }
      RawMemory.putLong(at + (long) index * Double.BYTES, values.getLong(i));
    }
  }

  private static DataException malformed(int length) {
    return new DataException(
        "a malformed sparse vector of size " + length,
        "Give it one value for each index, and indices that rise and are below its size.");
  }
}
