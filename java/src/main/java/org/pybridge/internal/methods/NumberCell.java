package org.pybridge.internal.methods;

import static java.lang.invoke.MethodType.methodType;

import java.lang.reflect.Array;
import java.util.BitSet;
import java.util.function.Function;
import org.pybridge.DType;
import org.pybridge.internal.Elements;
import org.pybridge.internal.adapters.values.Scalar;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.memory.RawMemory;

/** Reads a primitive, or its box. A value that the type does not hold exactly is an error. */
class NumberCell extends ColumnCell {
  private final Class<?> primitive;
  private final DType wanted;
  private final boolean nullable;

  // Of the bound column. The dtype is null if that has no numbers.
  private DType dtype;
  private long address;
  private long stride;
  private BitSet nulls;

  /** {@code type} is a primitive or its box. */
  NumberCell(Target target, Class<?> type) {
    super(target);
    primitive = methodType(type).unwrap().returnType();
    wanted = Scalar.of(primitive).type.dtype();
    nullable = !type.isPrimitive();
  }

  static boolean makes(Class<?> type) {
    Class<?> bare = methodType(type).unwrap().returnType();
    return bare.isPrimitive() && Scalar.of(bare) != null;
  }

  @Override
  boolean accept(Element element) {
    DType own = element.dtype();
    if (own == null || own == DType.BOOL) {
      return own == wanted;
    } else if (!element.unit().isEmpty()) {
      return wanted == DType.INT64 || wanted == own;
    }
    return !Casts.isFloat(own)
        || wanted == DType.FLOAT64
        || (wanted == DType.FLOAT32 && own != DType.FLOAT64);
  }

  @Override
  void bind(Function<ColumnCell, Column> columns) {
    super.bind(columns);
    nulls = column == null ? null : column.nulls();
    dtype = null;
    if (column instanceof Column.Numbers numbers) {
      dtype = numbers.dtype();
      address = numbers.address();
      stride = numbers.stride();
    }
  }

  @Override
  final Object get(long index) {
    return nullable && isNull(index) ? null : value(index);
  }

  @Override
  Object value(long index) {
    return boxed(wanted, index);
  }

  final Object boxed(DType as, long index) {
    return switch (as) {
      case BOOL -> booleanAt(index);
      case INT8 -> byteAt(index);
      case UINT8, INT16 -> shortAt(index);
      case INT32 -> intAt(index);
      case INT64 -> longAt(index);
      case FLOAT64 -> doubleAt(index);
      default -> floatAt(index);
    };
  }

  /** The values from an index on, as an array of the primitive. Unsigned bytes keep their bits. */
  final Object array(long from, int count) {
    Object array = Array.newInstance(primitive, count);
    if (count == 0) {
      return array;
    }
    boolean asStored = dtype == wanted || (dtype == DType.UINT8 && wanted == DType.INT8);
    if (asStored
        && wanted != DType.BOOL
        && stride == Casts.width(dtype)
        && Column.nextNull(nulls, from, from + count) == from + count) {
      RawMemory.copyOut(address + from * stride, array, 0, count);
      return array;
    }
    for (int i = 0; i < count; i++) {
      long index = from + i;
      switch (wanted) {
        case BOOL -> ((boolean[]) array)[i] = booleanAt(index);
        case INT8 -> ((byte[]) array)[i] = asStored ? (byte) shortAt(index) : byteAt(index);
        case INT16 -> ((short[]) array)[i] = shortAt(index);
        case INT32 -> ((int[]) array)[i] = intAt(index);
        case INT64 -> ((long[]) array)[i] = longAt(index);
        case FLOAT32 -> ((float[]) array)[i] = floatAt(index);
        default -> ((double[]) array)[i] = doubleAt(index);
      }
    }
    return array;
  }

  // RowClass finds these by their names. They are small, so that the JIT inlines them all.

  final boolean booleanAt(long index) {
    return within(longAt(index), 0, 1) == 1;
  }

  final byte byteAt(long index) {
    return (byte) within(longAt(index), Byte.MIN_VALUE, Byte.MAX_VALUE);
  }

  final short shortAt(long index) {
    return (short) within(longAt(index), Short.MIN_VALUE, Short.MAX_VALUE);
  }

  final int intAt(long index) {
    return (int) within(longAt(index), Integer.MIN_VALUE, Integer.MAX_VALUE);
  }

  final long longAt(long index) {
    long at = at(index);
    return dtype == DType.INT64
        ? RawMemory.getLong(at)
        : dtype == DType.INT32 ? RawMemory.getInt(at) : smallAt(at);
  }

  final float floatAt(long index) {
    if (dtype == DType.FLOAT32) {
      return Float.intBitsToFloat(RawMemory.getInt(at(index)));
    }
    double value = doubleAt(index);
    if ((float) value != value && !Double.isNaN(value)) {
      throw beyond(Casts.isFloat(dtype) ? String.valueOf(value) : String.valueOf(longAt(index)));
    }
    return (float) value;
  }

  final double doubleAt(long index) {
    long at = at(index);
    return dtype == DType.FLOAT64
        ? Double.longBitsToDouble(RawMemory.getLong(at))
        : dtype == DType.FLOAT32 ? Float.intBitsToFloat(RawMemory.getInt(at)) : widened(index);
  }

  private long at(long index) {
    if (nulls != null && nulls.get((int) index)) {
      throw nullRefused();
    }
    return address + index * stride;
  }

  private long smallAt(long at) {
    if (dtype == DType.INT16) {
      return RawMemory.getShort(at);
    } else if (dtype == DType.INT8 || dtype == DType.BOOL) {
      return RawMemory.getByte(at);
    } else if (dtype == DType.UINT8) {
      return Byte.toUnsignedLong(RawMemory.getByte(at));
    }
    throw otherType();
  }

  private double widened(long index) {
    if (dtype == DType.FLOAT16 || dtype == DType.BFLOAT16) {
      return Elements.getReal(dtype, at(index));
    }
    long whole = longAt(index);
    double real = (double) whole;
    if ((long) real != whole || whole == Long.MAX_VALUE) {
      throw beyond(whole);
    }
    return real;
  }

  private long within(long value, long least, long most) {
    if (value < least || value > most) {
      throw beyond(value);
    }
    return value;
  }

  private DataException beyond(Object value) {
    return refusal(
        "the value %s, which no %s holds,".formatted(value, primitive),
        "Declare it with a wider type, such as long.");
  }

  private DataException nullRefused() {
    String box = methodType(primitive).wrap().returnType().getSimpleName();
    return refusal(
        "a null",
        "No %s holds that: use %s or Optional<%2$s> in its place, or filter such rows out first."
            .formatted(primitive, box));
  }
}
