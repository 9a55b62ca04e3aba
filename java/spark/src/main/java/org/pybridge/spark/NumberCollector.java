package org.pybridge.spark;

import java.math.BigDecimal;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.Platform;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** Numbers and booleans that Spark stores as a tensor does. */
class NumberCollector extends ColumnCollector {
  private final DType dtype;
  private final int width;
  private final Buffer values;

  NumberCollector(DType dtype, Workspace space) {
    this.dtype = dtype;
    width = Casts.width(dtype);
    values = space.allocate(Long.BYTES);
  }

  /** Adds values that the caller must write, and returns their address. */
  final long extend(int count) {
    long used = bytes();
    values.ensure(used + (long) count * width, used);
    size = Math.addExact(size, count);
    return values.address() + used;
  }

  /** An unsafe row or array gives a float's bits when it is asked for an integer. */
  @Override
  void add(SpecializedGetters holder, int ordinal) {
    long at = extend(1);
    switch (width) {
      case Long.BYTES -> RawMemory.putLong(at, holder.getLong(ordinal));
      case Integer.BYTES -> RawMemory.putInt(at, holder.getInt(ordinal));
      case Short.BYTES -> RawMemory.putShort(at, holder.getShort(ordinal));
      default -> RawMemory.putByte(at, holder.getByte(ordinal));
    }
  }

  @Override
  final void addNull() {
    nulls.set(size);
    RawMemory.zero(extend(1), width);
  }

  /** An unsafe array is its length, a bit for each null, and then the values side by side. */
  @Override
  void addAll(UnsafeArrayData array) {
    Object base = array.getBaseObject();
    int count = array.numElements();
    long bitsAt = array.getBaseOffset() + Long.BYTES;
    long valuesAt = array.getBaseOffset() + UnsafeArrayData.calculateHeaderPortionInBytes(count);
    for (int first = size; bitsAt < valuesAt; bitsAt += Long.BYTES, first += Long.SIZE) {
      for (long bits = Platform.getLong(base, bitsAt); bits != 0; bits &= bits - 1) {
        nulls.set(first + Long.numberOfTrailingZeros(bits));
      }
    }
    Platform.copyMemory(base, valuesAt, null, extend(count), (long) count * width);
  }

  @Override
  final long bytes() {
    return (long) size * width;
  }

  @Override
  final Column column() {
    return new Column.Numbers(dtype, size, values.address(), width, nulls, null);
  }

  @Override
  final void close() {
    values.close();
  }

  /**
   * Each as the nearest double, or if {@code whole} as an exact long, as from every other source.
   */
  static final class Decimals extends NumberCollector {
    private final DecimalType type;
    private final boolean whole;

    Decimals(DecimalType type, boolean whole, Workspace space) {
      super(whole ? DType.INT64 : DType.FLOAT64, space);
      this.whole = whole;
      this.type = type;
    }

    @Override
    void add(SpecializedGetters holder, int ordinal) {
      BigDecimal value =
          holder.getDecimal(ordinal, type.precision(), type.scale()).toJavaBigDecimal();
      long bits = whole ? Casts.whole(value) : Double.doubleToRawLongBits(value.doubleValue());
      RawMemory.putLong(extend(1), bits);
    }

    @Override
    void addAll(UnsafeArrayData array) {
      addEach(array);
    }
  }
}
