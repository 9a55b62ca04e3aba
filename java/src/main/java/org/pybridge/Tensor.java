package org.pybridge;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.pybridge.internal.Shapes;
import org.pybridge.internal.adapters.foreign.ForeignMemory;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Bytes;
import org.pybridge.internal.memory.RawMemory;

/**
 * An off-heap array: row-major, in native byte order, with flat {@code long} indices.
 *
 * <p>Values may be widened without loss, such as {@code int} into {@link DType#INT64}, and floats
 * are rounded into the 16-bit float types. Any other mismatch of types throws {@link
 * IllegalArgumentException}. An index out of bounds throws {@link IndexOutOfBoundsException}, and
 * use after close or hand-over throws {@link IllegalStateException}.
 *
 * <p>Several threads may use disjoint parts of a tensor. They must have finished before it is
 * truncated, closed or handed over.
 */
@SuppressWarnings("ReachabilityFenceUsage") // Nothing between a check and its fence can throw.
public final class Tensor extends Region implements AutoCloseable {
  private final long[] shape;

  /** Whether its floats are rounded decimals. */
  boolean rounded;

  /** The type that a reader of pybridge's own found for the values, or null. */
  Object storedType;

  Tensor(DType dtype, long[] shape, long numel, Block block) {
    super(dtype, numel, block);
    this.shape = shape;
  }

  /**
   * Makes a tensor of zeros, which the caller closes or puts into a batch.
   *
   * @param dtype the element type
   * @param shape the sizes; none for a scalar
   * @return the tensor
   */
  public static Tensor zeros(DType dtype, long... shape) {
    return empty(dtype, shape).zeroed();
  }

  /**
   * Makes a tensor that holds arbitrary bytes, which the caller closes or puts into a batch.
   *
   * @param dtype the element type
   * @param shape the sizes; none for a scalar
   * @return the tensor
   */
  public static Tensor empty(DType dtype, long... shape) {
    return allocate(Allocator.UNLIMITED, dtype, shape);
  }

  /**
   * Shares a direct or mapped buffer, from its position on. The tensor keeps the buffer reachable.
   * Do not refill memory while a batch holds a tensor over it: {@link Batch#put} looks for that.
   *
   * @param buffer writable, in native byte order, and aligned for the dtype
   * @param dtype the element type
   * @param shape the sizes, of which one may be -1; they must fit within the buffer's limit
   * @return a tensor over the same bytes
   */
  public static Tensor wrap(ByteBuffer buffer, DType dtype, long... shape) {
    return wrap((Object) buffer, dtype, shape);
  }

  /**
   * Shares a typed view of a direct buffer, a native {@code MemorySegment} (JDK 22 and later) or a
   * JavaCPP pointer. The tensor takes ownership of a pointer, unless this throws. A segment's arena
   * must stay open for as long as the tensor, or any view of it in Python, is used.
   *
   * @param memory writable, in native byte order, and aligned for the dtype
   * @param dtype the element type
   * @param shape the sizes, of which one may be -1
   * @return a tensor over the same bytes
   */
  public static Tensor wrap(Object memory, DType dtype, long... shape) {
    return ForeignMemory.of(memory).share(Objects.requireNonNull(dtype, "dtype"), shape);
  }

  /**
   * Shares memory by its address. Nothing can check that the memory is there.
   *
   * @param address the first element's address, aligned for the dtype
   * @param dtype the element type
   * @param shape the sizes
   * @param owner closed once, on any thread, when neither Java nor Python uses the memory any more;
   *     may be null. If this method throws, the owner is still the caller's to close.
   * @return a tensor over the same bytes
   */
  public static Tensor wrap(long address, DType dtype, long[] shape, AutoCloseable owner) {
    long[] sizes = shape.clone();
    long numel = Shapes.numel(dtype, sizes);
    Shapes.checkAddress(address, dtype, numel);
    Tensor tensor = new Tensor(dtype, sizes, numel, new Block(address, numel * dtype.width, owner));
    tensor.releaseWhenUnreachable();
    return tensor;
  }

  static Tensor allocate(Allocator allocator, DType dtype, long[] shape) {
    long[] sizes = shape.clone();
    long numel = Shapes.numel(dtype, sizes);
    Tensor tensor = new Tensor(dtype, sizes, numel, allocator.allocate(numel * dtype.width));
    if (allocator.tracksWrites()) {
      tensor.track();
    } else {
      tensor.mark();
    }
    return tensor.safeguarded(allocator);
  }

  /**
   * Returns the element type.
   *
   * @return the dtype
   */
  public DType dtype() {
    return dtype;
  }

  /**
   * Returns the sizes.
   *
   * @return a copy of the shape
   */
  public long[] shape() {
    checkUsable();
    return shape.clone();
  }

  /**
   * Returns the number of elements.
   *
   * @return the product of the sizes
   */
  public long numel() {
    checkUsable();
    return numel;
  }

  /**
   * Keeps only the first rows. Nothing is copied or freed.
   *
   * @param rows the new size of the first dimension, at most the present one
   */
  public void truncate(long rows) {
    checkUsable();
    if (shape.length == 0) {
      throw new IllegalStateException("A 0-d tensor has no rows to truncate.");
    } else if (rows < 0 || rows > shape[0]) {
      throw new IllegalArgumentException(
          "Cannot truncate %s to %d rows. Pass 0 to %d.".formatted(this, rows, shape[0]));
    }
    shape[0] = rows;
    resize(Shapes.numel(dtype, shape));
  }

  /**
   * Returns the first element's address, for native code. Nothing checks its use: it is valid until
   * the tensor is closed, handed over or unreachable.
   *
   * @return the address
   */
  public long address() {
    return expose();
  }

  /**
   * Returns the same bytes as a buffer in native order. The buffer cannot tell when the tensor is
   * closed or handed over, and must not be used after that.
   *
   * @return a direct buffer
   */
  public ByteBuffer asByteBuffer() {
    if (bytes() > Integer.MAX_VALUE - 8) {
      throw new IllegalStateException(
          "A ByteBuffer holds under 2 GiB, and this tensor has %s. Use put() and get()."
              .formatted(Bytes.format(bytes())));
    }
    return RawMemory.asBuffer(exposeToBuffer(), (int) bytes(), this);
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putBoolean(long index, boolean value) {
    putWhole(Primitive.BOOLEAN, index, value ? 1 : 0);
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public boolean getBoolean(long index) {
    return getWhole(Primitive.BOOLEAN, index) != 0;
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putByte(long index, byte value) {
    putWhole(Primitive.BYTE, index, value);
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public byte getByte(long index) {
    return (byte) getWhole(Primitive.BYTE, index);
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putShort(long index, short value) {
    putWhole(Primitive.SHORT, index, value);
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public short getShort(long index) {
    return (short) getWhole(Primitive.SHORT, index);
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putInt(long index, int value) {
    if (dtype == DType.INT32 && passesFastCheck(index, 1)) {
      RawMemory.putInt(address + index * Integer.BYTES, value);
      Reference.reachabilityFence(this);
    } else {
      putWhole(Primitive.INT, index, value);
    }
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public int getInt(long index) {
    return (int) getWhole(Primitive.INT, index);
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putLong(long index, long value) {
    if (dtype == DType.INT64 && passesFastCheck(index, 1)) {
      RawMemory.putLong(address + index * Long.BYTES, value);
      Reference.reachabilityFence(this);
    } else {
      putWhole(Primitive.LONG, index, value);
    }
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public long getLong(long index) {
    return getWhole(Primitive.LONG, index);
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putFloat(long index, float value) {
    if (dtype == DType.FLOAT32 && passesFastCheck(index, 1)) {
      RawMemory.putFloat(address + index * Float.BYTES, value);
      Reference.reachabilityFence(this);
    } else {
      putReal(Primitive.FLOAT, index, value);
    }
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public float getFloat(long index) {
    return (float) getReal(Primitive.FLOAT, index);
  }

  /**
   * Writes one element.
   *
   * @param index the flat index
   * @param value the value
   */
  public void putDouble(long index, double value) {
    putReal(Primitive.DOUBLE, index, value);
  }

  /**
   * Reads one element.
   *
   * @param index the flat index
   * @return the value
   */
  public double getDouble(long index) {
    return getReal(Primitive.DOUBLE, index);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, boolean[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, boolean[] src, int from, int length) {
    write(Primitive.BOOLEAN, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, byte[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, byte[] src, int from, int length) {
    write(Primitive.BYTE, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, char[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, char[] src, int from, int length) {
    write(Primitive.CHAR, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, short[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, short[] src, int from, int length) {
    write(Primitive.SHORT, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, int[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, int[] src, int from, int length) {
    write(Primitive.INT, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, long[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, long[] src, int from, int length) {
    write(Primitive.LONG, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, float[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, float[] src, int from, int length) {
    write(Primitive.FLOAT, offset, src, from, length);
  }

  /**
   * Writes all of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   */
  public void put(long offset, double[] src) {
    put(offset, src, 0, src.length);
  }

  /**
   * Writes part of an array.
   *
   * @param offset the flat index of the first element
   * @param src the values
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void put(long offset, double[] src, int from, int length) {
    write(Primitive.DOUBLE, offset, src, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, boolean[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, boolean[] dst, int from, int length) {
    read(Primitive.BOOLEAN, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, byte[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, byte[] dst, int from, int length) {
    read(Primitive.BYTE, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, char[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, char[] dst, int from, int length) {
    read(Primitive.CHAR, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, short[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, short[] dst, int from, int length) {
    read(Primitive.SHORT, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, int[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, int[] dst, int from, int length) {
    read(Primitive.INT, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, long[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, long[] dst, int from, int length) {
    read(Primitive.LONG, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, float[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, float[] dst, int from, int length) {
    read(Primitive.FLOAT, offset, dst, from, length);
  }

  /**
   * Reads until an array is full.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   */
  public void get(long offset, double[] dst) {
    get(offset, dst, 0, dst.length);
  }

  /**
   * Reads into part of an array.
   *
   * @param offset the flat index of the first element
   * @param dst where the values go
   * @param from the first index in the array
   * @param length the number of elements
   */
  public void get(long offset, double[] dst, int from, int length) {
    read(Primitive.DOUBLE, offset, dst, from, length);
  }

  /**
   * Gives up the memory. It does nothing for a tensor that is closed, handed over, or owned by a
   * batch, which closes its own fields.
   */
  @Override
  public void close() {
    if (owner == null) {
      release();
    }
  }

  @Override
  public String toString() {
    return "Tensor(" + dtype + ", " + Arrays.toString(shape) + ")";
  }

  /** The shape itself, which the caller must not change. */
  long[] sizes() {
    return shape;
  }

  /** Outside a loader it may be dropped unclosed, so there the collector is a safety net. */
  Tensor safeguarded(Allocator allocator) {
    if (allocator == Allocator.UNLIMITED) {
      releaseWhenUnreachable();
    }
    return this;
  }

  Tensor zeroed() {
    zero();
    return this;
  }

  /** Lengthens a 1-d tensor into reserved room, and returns the new elements' address. */
  long extend(long count) {
    long end = address + bytes();
    numel += count;
    shape[0] = numel;
    return end;
  }
}
