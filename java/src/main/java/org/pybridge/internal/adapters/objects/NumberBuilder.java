package org.pybridge.internal.adapters.objects;

import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.memory.RawMemory;

/** Stores numbers off the heap, in the field's dtype if it has one. */
final class NumberBuilder extends Builder {
  final DType dtype;

  /** Where the first value goes, and how far apart they are. */
  long address;

  long stride;

  private final Store store;
  private final Scalar scalar;
  private final boolean casts;
  private final int width;

  // The box and the array whose values are stored with no check and no change, or null.
  private Class<?> box;
  private Class<?> array;

  private Buffer buffer;
  private long offset;
  private BitSet nulls;

  /** {@code asked} is the field's dtype, or null. */
  NumberBuilder(Store store, Scalar scalar, DType asked) {
    this.store = store;
    this.scalar = scalar;
    casts = asked != null && scalar.isPlain();
    dtype = asked == null ? scalar.dtype : asked;
    width = Casts.width(dtype);
    stride = width;
  }

  /** Whether values of this kind belong in the column. */
  boolean takes(Scalar other) {
    return other == scalar || (casts && other.isPlain());
  }

  /** Makes this chunk's values one column of a stack, in a buffer that all of its columns share. */
  void interleave(Buffer shared, int column, int columns) {
    buffer = shared;
    offset = (long) column * width;
    stride = (long) columns * width;
  }

  @Override
  long reserve(long capacity) {
    buffer = store.ensure(buffer, capacity * stride);
    address = buffer.address() + offset;
    return buffer.bytes() / stride;
  }

  @Override
  void put(long index, Object value) {
    long at = address + index * stride;
    if (value == null || value.getClass() != box) {
      putOther(index, value);
    } else if (value instanceof Float real) {
      RawMemory.putFloat(at, real);
    } else if (value instanceof Integer whole) {
      RawMemory.putInt(at, whole);
    } else if (value instanceof Long whole) {
      RawMemory.putLong(at, whole);
    } else {
      RawMemory.putLong(at, Double.doubleToRawLongBits((Double) value));
    }
  }

  /** The same loop as the superclass's, but here the JIT knows which {@link #put} it calls. */
  @Override
  void putList(long index, List<?> list, int count) {
    for (int i = 0; i < count; i++) {
      put(index + i, list.get(i));
    }
  }

  @Override
  void putArray(long index, Object values, int count) {
    long at = address + index * width;
    if (values.getClass() == array) {
      RawMemory.copyIn(values, 0, count, at);
    } else if (values instanceof Object[] || values instanceof char[]) {
      super.putArray(index, values, count);
    } else if (check(ValueType.of(values).items().get()).dtype == dtype && dtype != DType.BOOL) {
      array = values.getClass();
      RawMemory.copyIn(values, 0, count, at);
    } else {
      cast(values, count, at);
    }
  }

  /** Puts the first {@code count} remaining bytes, as 0 to 255. The buffer stays as it is. */
  void putBytes(long index, ByteBuffer bytes, int count) {
    check(ValueType.number(Scalar.UNSIGNED_BYTE));
    long at = address + index * width;
    if (dtype == DType.UINT8 && bytes.hasArray()) {
      // The copy checks nothing, and a thread of the source may have moved the position.
      int position = Objects.checkFromIndexSize(bytes.position(), count, bytes.capacity());
      RawMemory.copyIn(bytes.array(), bytes.arrayOffset() + position, count, at);
      return;
    }
    for (int i = 0; i < count; i++, at += width) {
      Casts.put(dtype, at, Byte.toUnsignedLong(bytes.get(bytes.position() + i)));
    }
  }

  @Override
  boolean hasPlainNumbers() {
    return scalar.isPlain();
  }

  @Override
  long bytes(long size) {
    return size * width;
  }

  @Override
  Column finish(long size) {
    Column column = new Column.Numbers(dtype, size, address, stride, nulls, buffer);
    buffer = null;
    nulls = null;
    offset = 0;
    stride = width;
    return column;
  }

  private void putOther(long index, Object given) {
    Object value = ValueType.unwrap(given);
    if (value == null) {
      nulls = nulls == null ? new BitSet() : nulls;
      nulls.set(Math.toIntExact(index));
      return;
    }
    ValueType type = ValueType.of(value);
    Scalar own = check(type);
    own.put(dtype, address + index * stride, type.view().apply(value));
    if (own.dtype == dtype && own.compareTo(Scalar.INT) >= 0 && own.compareTo(Scalar.DOUBLE) <= 0) {
      box = value.getClass();
    }
  }

  private Scalar check(ValueType type) {
    if (type.kind() != ValueType.Kind.NUMBER || !takes(type.scalar())) {
      throw changed(type, casts ? "a number" : scalar.title());
    }
    return type.scalar();
  }

  private void cast(Object values, int count, long at) {
    if (values instanceof double[] reals && dtype == DType.FLOAT32) {
      for (int i = 0; i < count; i++) {
        RawMemory.putFloat(at + (long) i * Float.BYTES, (float) reals[i]);
      }
    } else if (values instanceof int[] wholes && dtype == DType.INT64) {
      for (int i = 0; i < count; i++) {
        RawMemory.putLong(at + (long) i * Long.BYTES, wholes[i]);
      }
    } else if (values instanceof float[] || values instanceof double[]) {
      for (int i = 0; i < count; i++, at += width) {
        Casts.put(dtype, at, values instanceof float[] reals ? reals[i] : ((double[]) values)[i]);
      }
    } else {
      for (int i = 0; i < count; i++, at += width) {
        Casts.put(dtype, at, whole(values, i));
      }
    }
  }

  private static long whole(Object values, int i) {
    if (values instanceof long[] longs) {
      return longs[i];
    } else if (values instanceof int[] ints) {
      return ints[i];
    } else if (values instanceof short[] shorts) {
      return shorts[i];
    } else if (values instanceof byte[] bytes) {
      return bytes[i];
    }
    return ((boolean[]) values)[i] ? 1 : 0;
  }
}
