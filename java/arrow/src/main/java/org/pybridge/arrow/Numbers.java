package org.pybridge.arrow;

import java.math.BigDecimal;
import java.util.function.IntUnaryOperator;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.pybridge.DType;
import org.pybridge.Tensor;

/** A range of a column's innermost vector, as the elements of a tensor. */
final class Numbers {
  private final Values values;
  private final BaseFixedWidthVector vector;
  private final MinorType type;
  private final DType dtype;
  private final int from;
  private final int count;

  /** Whether the data buffer has the range as a tensor would, but for its nulls. */
  private final boolean sameBytes;

  private final boolean hasNulls;

  /** Gives the row of an element of the range, for errors. */
  private final IntUnaryOperator rowOf;

  Numbers(Column column, FieldVector leaf, long from, long count, IntUnaryOperator rowOf) {
    this.rowOf = rowOf;
    values = Values.of(column, leaf);
    type = values.vector().getMinorType();
    boolean bool8 = Extension.isBool8(leaf.getField());
    if (bool8 && type != MinorType.TINYINT) {
      throw Extension.misfit(column, leaf.getField());
    }
    dtype = bool8 ? DType.BOOL : dtypeOf(values, type);
    vector = (BaseFixedWidthVector) values.vector();
    column.checkHas(leaf, from + count);
    this.from = (int) from;
    this.count = (int) count;
    sameBytes =
        values.indices() == null
            && !bool8 // Any byte but 0 is true, and torch takes only 1.
            && switch (type) {
              case BIT, UINT2, UINT4, DECIMAL, DECIMAL256 -> false;
              default -> true;
            };
    if (sameBytes && vector.getDataBuffer().capacity() < (from + count) * vector.getTypeWidth()) {
      throw column.malformed("its buffer is shorter than its values");
    }
    hasNulls = leaf.getNullCount() > 0;
    if (type == MinorType.UINT8) {
      checkFitsSigned();
    }
  }

  DType dtype() {
    return dtype;
  }

  BaseFixedWidthVector vector() {
    return vector;
  }

  boolean isFloat() {
    return dtype == DType.FLOAT16 || dtype == DType.FLOAT32 || dtype == DType.FLOAT64;
  }

  /** Whether a tensor can lie over {@link #address} as it is. */
  boolean isReady() {
    return sameBytes && !hasNulls && count > 0 && address() % vector.getTypeWidth() == 0;
  }

  long address() {
    return vector.getDataBuffer().memoryAddress() + (long) from * vector.getTypeWidth();
  }

  /** Fills a tensor of this dtype and count. */
  void copyTo(Tensor tensor) {
    if (sameBytes && count > 0) {
      MemoryUtil.copyMemory(address(), tensor.address(), (long) count * vector.getTypeWidth());
    }
    for (int i = 0; i < count && (hasNulls || !sameBytes); i++) {
      int at = values.locate(from + i);
      if (at != Values.NULL) {
        if (!sameBytes) {
          convert(at, tensor, i);
        }
      } else if (isFloat()) {
        tensor.putFloat(i, Float.NaN);
      } else {
        throw values.column().nullIn(rowOf.applyAsInt(i));
      }
    }
  }

  private void convert(int at, Tensor tensor, int index) {
    ArrowBuf data = vector.getDataBuffer();
    long offset = (long) at * vector.getTypeWidth();
    switch (type) {
      case BIT -> tensor.putBoolean(index, ((BitVector) vector).get(at) != 0);
      case TINYINT, UINT1 -> {
        if (dtype == DType.BOOL) {
          tensor.putBoolean(index, data.getByte(offset) != 0);
        } else {
          tensor.putByte(index, data.getByte(offset));
        }
      }
      case SMALLINT -> tensor.putShort(index, data.getShort(offset));
      case UINT2 -> tensor.putInt(index, Short.toUnsignedInt(data.getShort(offset)));
      case UINT4 -> tensor.putLong(index, Integer.toUnsignedLong(data.getInt(offset)));
      case FLOAT2, FLOAT4 ->
          tensor.putFloat(index, (float) ((FloatingPointVector) vector).getValueAsDouble(at));
      case FLOAT8 -> tensor.putDouble(index, data.getDouble(offset));
      case DECIMAL, DECIMAL256 ->
          tensor.putDouble(index, ((BigDecimal) vector.getObject(at)).doubleValue());
      default -> {
        if (dtype == DType.INT32) {
          tensor.putInt(index, data.getInt(offset));
        } else {
          tensor.putLong(index, data.getLong(offset));
        }
      }
    }
  }

  private void checkFitsSigned() {
    for (int i = 0; i < count; i++) {
      int at = values.locate(from + i);
      long value = at == Values.NULL ? 0 : vector.getDataBuffer().getLong((long) at * Long.BYTES);
      if (value < 0) {
        throw values
            .column()
            .refusal(
                "has the uint64 %s in row %d, and int64 ends at %d. View it as int64 to keep the bits, or cast it to float64."
                    .formatted(Long.toUnsignedString(value), rowOf.applyAsInt(i), Long.MAX_VALUE));
      }
    }
  }

  /** Arrow Java's names count bytes: its UINT8 is uint64. */
  private static DType dtypeOf(Values values, MinorType type) {
    if (!(values.vector() instanceof BaseFixedWidthVector vector)) {
      throw values.column().unsupported();
    } else if (vector.getField().getType() instanceof ArrowType.Decimal decimal
        && decimal.getBitWidth() != vector.getTypeWidth() * Byte.SIZE) {
      throw values
          .column()
          .refusal(
              "is a decimal%d, which Arrow Java misreads. Use ArrowFile, or cast it to decimal128."
                  .formatted(decimal.getBitWidth()));
    }
    return switch (type) {
      case BIT -> DType.BOOL;
      case UINT1 -> DType.UINT8;
      case TINYINT -> DType.INT8;
      case SMALLINT -> DType.INT16;
      case INT, UINT2 -> DType.INT32;
      case BIGINT, UINT4, UINT8 -> DType.INT64;
      case FLOAT2 -> DType.FLOAT16;
      case FLOAT4 -> DType.FLOAT32;
      case FLOAT8, DECIMAL, DECIMAL256 -> DType.FLOAT64;
      default ->
          switch (vector.getField().getType().getTypeID()) {
            case Date, Time, Timestamp, Duration ->
                vector.getTypeWidth() == Integer.BYTES ? DType.INT32 : DType.INT64;
            default -> throw values.column().unsupported();
          };
    };
  }
}
