package org.pybridge.internal.adapters.foreign;

import static org.pybridge.internal.Access.INSIDES;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;
import org.pybridge.DType;
import org.pybridge.DeviceTensor;
import org.pybridge.Tensor;
import org.pybridge.internal.Shapes;
import org.pybridge.internal.memory.Claim;
import org.pybridge.internal.memory.RawMemory;

/**
 * Memory that pybridge did not allocate, checked to be off-heap and writable.
 *
 * @param natural the elements' own type, or null for {@code char}, which has no dtype. Bytes may be
 *     shared as any dtype, and 16-bit elements as any 16-bit one.
 * @param swapped whether the elements are in the other byte order
 * @param claim takes the memory over, and returns what gives it back
 */
public record ForeignMemory(
    long address, long bytes, DType natural, boolean swapped, Supplier<AutoCloseable> claim) {

  public static ForeignMemory of(Object memory) {
    Objects.requireNonNull(memory, "The memory to share is null");
    if (memory instanceof Buffer buffer) {
      return ofBuffer(buffer);
    } else if (JavaCppPointers.isPointer(memory.getClass())) {
      return JavaCppPointers.describe(memory);
    } else if (memory instanceof DeviceTensor) {
      throw new IllegalArgumentException(
          memory + " is in a GPU's memory, which Java cannot read. Copy it to the host first.");
    }
    try {
      if (Runtime.version().feature() >= 22) {
        Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
        if (segment.isInstance(memory)) {
          return ofSegment(segment, memory);
        }
      }
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Cannot inspect a MemorySegment", e);
    }
    throw new IllegalArgumentException(
        "Cannot share a "
            + memory.getClass().getTypeName()
            + ". Pass off-heap memory: a direct buffer, a MemorySegment or a JavaCPP pointer. An"
            + " array is on the heap, and must be copied with Tensor.put().");
  }

  static int widthOf(DType natural) {
    return natural == null ? Character.BYTES : INSIDES.width(natural);
  }

  public ForeignMemory claimedBy(Supplier<AutoCloseable> other) {
    return new ForeignMemory(address, bytes, natural, swapped, other);
  }

  /** Returns a tensor over this memory. Nothing is taken over if it throws. */
  public Tensor share(DType dtype, long[] shape) {
    int width = widthOf(dtype);
    if (natural == null && (dtype == null || width != Character.BYTES)) {
      throw new IllegalArgumentException(
          "No dtype holds Java's unsigned 16-bit char. Use ints, or share the bits as INT16.");
    }
    boolean halves = (natural == null || natural == DType.INT16) && width == Short.BYTES;
    boolean untyped = natural == DType.UINT8 || natural == DType.INT8;
    if (dtype != natural && !untyped && !halves) {
      throw new IllegalArgumentException(
          "Memory of %s cannot be shared as %s. Share it as %s and convert the tensor."
              .formatted(natural, dtype, natural));
    } else if (swapped && width > 1) {
      throw new IllegalArgumentException(
          "The buffer is big-endian, as a new or sliced ByteBuffer is, and torch would misread it."
              + " Call order(ByteOrder.nativeOrder()) before writing to it or making a view.");
    } else if (bytes % width != 0 && Arrays.stream(shape).anyMatch(size -> size == -1)) {
      throw new IllegalArgumentException(
          "The memory's %d bytes are not a whole number of %s elements. Check its limit."
              .formatted(bytes, dtype));
    }
    long[] sizes = Shapes.infer(dtype, shape, bytes / width);
    long numel = Shapes.numel(dtype, sizes);
    if (numel > bytes / width) {
      throw new IllegalArgumentException(
          ("The memory is too small: the shape %s needs %d elements of %s, and its capacity from"
                  + " position to limit is %d. Check the shape, and rewind a buffer after writing.")
              .formatted(Arrays.toString(sizes), numel, dtype, bytes / width));
    }
    Shapes.checkAddress(address, dtype, numel);
    return Tensor.wrap(address, dtype, sizes, claim.get());
  }

  private static ForeignMemory ofBuffer(Buffer buffer) {
    checkShareable("buffer", buffer.isDirect(), buffer.isReadOnly(), "ByteBuffer.allocateDirect");
    if (buffer instanceof ByteBuffer view) {
      return ofBuffer(view, DType.UINT8, view.order());
    } else if (buffer instanceof FloatBuffer view) {
      return ofBuffer(view, DType.FLOAT32, view.order());
    } else if (buffer instanceof DoubleBuffer view) {
      return ofBuffer(view, DType.FLOAT64, view.order());
    } else if (buffer instanceof LongBuffer view) {
      return ofBuffer(view, DType.INT64, view.order());
    } else if (buffer instanceof IntBuffer view) {
      return ofBuffer(view, DType.INT32, view.order());
    } else if (buffer instanceof ShortBuffer view) {
      return ofBuffer(view, DType.INT16, view.order());
    }
    return ofBuffer(buffer, null, ((CharBuffer) buffer).order());
  }

  private static ForeignMemory ofBuffer(Buffer buffer, DType dtype, ByteOrder order) {
    return new ForeignMemory(
        RawMemory.addressOf(buffer, widthOf(dtype)),
        (long) buffer.remaining() * widthOf(dtype),
        dtype,
        !order.equals(ByteOrder.nativeOrder()),
        keepReachable(buffer));
  }

  private static ForeignMemory ofSegment(Class<?> type, Object segment)
      throws ReflectiveOperationException {
    checkShareable(
        "segment",
        (boolean) type.getMethod("isNative").invoke(segment),
        (boolean) type.getMethod("isReadOnly").invoke(segment),
        "an Arena");
    var scope = type.getMethod("scope");
    if (!(boolean) scope.getReturnType().getMethod("isAlive").invoke(scope.invoke(segment))) {
      throw new IllegalArgumentException(
          "The segment's arena is closed. Keep it open while the tensor is in use.");
    }
    return new ForeignMemory(
        (long) type.getMethod("address").invoke(segment),
        (long) type.getMethod("byteSize").invoke(segment),
        DType.UINT8,
        false,
        keepReachable(segment));
  }

  private static void checkShareable(
      String what, boolean offHeap, boolean readOnly, String allocator) {
    if (!offHeap) {
      throw new IllegalArgumentException(
          "The %s is on the Java heap, where it can move. Use direct memory from %s, or copy it with Tensor.put()."
              .formatted(what, allocator));
    } else if (readOnly) {
      throw new IllegalArgumentException(
          "The %s is read-only, and torch has no read-only tensors. Pass a writable one; map a file with MapMode.PRIVATE to leave it unchanged."
              .formatted(what));
    }
  }

  @SuppressWarnings("ReachabilityFenceUsage")
  private static Supplier<AutoCloseable> keepReachable(Object memory) {
    Claim.Keeper keeper = () -> Reference.reachabilityFence(memory);
    return () -> keeper;
  }
}
