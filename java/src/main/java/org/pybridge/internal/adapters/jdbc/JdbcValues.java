package org.pybridge.internal.adapters.jdbc;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Arrays;
import java.util.BitSet;
import org.pybridge.Ragged;
import org.pybridge.Tensor;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** A growing list of values of one type, each held as the {@code long} that the type gives. */
final class JdbcValues {
  final JdbcType type;

  private long[] values = new long[256];
  private int size;

  /** Null unless they are kept for the stage, where a field may fill them. */
  private final BitSet nulls;

  JdbcValues(JdbcType type, boolean keepsNulls) {
    this.type = type;
    nulls = keepsNulls ? new BitSet() : null;
  }

  void addNull() throws JdbcType.Unfit {
    if (nulls == null) {
      add(type.forNull());
    } else {
      nulls.set(size);
      add(0);
    }
  }

  void add(long value) {
    if (size == values.length) {
      values = Arrays.copyOf(values, (int) Math.min(2L * size, Integer.MAX_VALUE));
    }
    values[size++] = value;
  }

  long get(int index) {
    return values[index];
  }

  int size() {
    return size;
  }

  void clear() {
    size = 0;
    if (nulls != null) {
      nulls.clear();
    }
  }

  Column toColumn(Chunk chunk, Workspace space) {
    return Column.Numbers.in(
        toBuffer(chunk, space), type.dtype, size, nulls.isEmpty() ? null : nulls);
  }

  /** Returns a copy, which the chunk owns. */
  Buffer toBuffer(Chunk chunk, Workspace space) {
    Buffer buffer = chunk.own(space.allocate((long) size * INSIDES.width(type.dtype)));
    Object array =
        switch (type.dtype) {
          case BOOL, INT8 -> bytes(0, size);
          case INT16 -> shorts(0, size);
          case INT32 -> ints(0, size);
          case FLOAT32 -> floats(0, size);
          default -> values;
        };
    RawMemory.copyIn(array, 0, size, buffer.address());
    return buffer;
  }

  void copyTo(Tensor tensor) {
    switch (type.dtype) {
      case BOOL -> tensor.put(0, booleans(0, size));
      case INT8 -> tensor.put(0, bytes(0, size));
      case INT16 -> tensor.put(0, shorts(0, size));
      case INT32 -> tensor.put(0, ints(0, size));
      case FLOAT32 -> tensor.put(0, floats(0, size));
      case FLOAT64 -> tensor.put(0, doubles(0, size));
      default -> tensor.put(0, values, 0, size);
    }
  }

  void addRowTo(Ragged ragged, int from, int to) {
    switch (type.dtype) {
      case BOOL -> ragged.add(booleans(from, to));
      case INT8 -> ragged.add(bytes(from, to));
      case INT16 -> ragged.add(shorts(from, to));
      case INT32 -> ragged.add(ints(from, to));
      case FLOAT32 -> ragged.add(floats(from, to));
      case FLOAT64 -> ragged.add(doubles(from, to));
      default -> ragged.add(Arrays.copyOfRange(values, from, to));
    }
  }

  private boolean[] booleans(int from, int to) {
    boolean[] result = new boolean[to - from];
    for (int i = 0; i < result.length; i++) {
      result[i] = values[from + i] != 0;
    }
    return result;
  }

  private byte[] bytes(int from, int to) {
    byte[] result = new byte[to - from];
    for (int i = 0; i < result.length; i++) {
      result[i] = (byte) values[from + i];
    }
    return result;
  }

  private short[] shorts(int from, int to) {
    short[] result = new short[to - from];
    for (int i = 0; i < result.length; i++) {
      result[i] = (short) values[from + i];
    }
    return result;
  }

  private int[] ints(int from, int to) {
    int[] result = new int[to - from];
    for (int i = 0; i < result.length; i++) {
      result[i] = (int) values[from + i];
    }
    return result;
  }

  private float[] floats(int from, int to) {
    float[] result = new float[to - from];
    for (int i = 0; i < result.length; i++) {
      result[i] = (float) Double.longBitsToDouble(values[from + i]);
    }
    return result;
  }

  private double[] doubles(int from, int to) {
    double[] result = new double[to - from];
    for (int i = 0; i < result.length; i++) {
      result[i] = Double.longBitsToDouble(values[from + i]);
    }
    return result;
  }
}
