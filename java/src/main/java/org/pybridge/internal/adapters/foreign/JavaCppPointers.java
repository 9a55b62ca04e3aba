package org.pybridge.internal.adapters.foreign;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.TreeMap;
import org.pybridge.DType;
import org.pybridge.internal.Overwritten;

/** JavaCPP's pointers, reached by reflection so that the jar needs no JavaCPP. */
public final class JavaCppPointers {
  private static final String PACKAGE = "org.bytedeco.javacpp.";

  private static final Map<String, DType> DTYPES =
      Map.of(
          "FloatPointer", DType.FLOAT32,
          "DoublePointer", DType.FLOAT64,
          "LongPointer", DType.INT64,
          "CLongPointer", DType.INT64,
          "SizeTPointer", DType.INT64,
          "IntPointer", DType.INT32,
          "ShortPointer", DType.INT16,
          "BytePointer", DType.INT8,
          "BoolPointer", DType.BOOL,
          "BooleanPointer", DType.BOOL);

  /**
   * A new pointer has a count of 0, and each {@code close()} takes one off and frees at 0. A tensor
   * adds this many references, so that the source's own {@code close()}, even if repeated, frees
   * nothing.
   */
  private static final int REFERENCES = 16;

  /** The address ranges that tensors use, as start to end. They never overlap. */
  private static final TreeMap<Long, Long> HELD = new TreeMap<>();

  private JavaCppPointers() {}

  public static boolean isPointer(Class<?> type) {
    return type != null
        && (type.getName().equals(PACKAGE + "Pointer") || isPointer(type.getSuperclass()));
  }

  /** The memory from the pointer's position to its limit. */
  public static ForeignMemory describe(Object pointer) {
    DType dtype = dtypeOf(pointer.getClass());
    int width = ForeignMemory.widthOf(dtype);
    long start = (long) call(pointer, "address");
    long position = (long) call(pointer, "position");
    long limit = (long) call(pointer, "limit");
    long capacity = (long) call(pointer, "capacity");
    if (start == 0) {
      throw new IllegalArgumentException(
          "The pointer is null: it is empty, was closed, or was freed after an earlier hand-over."
              + " Pass a new pointer each time.");
    } else if ((int) call(pointer, "sizeof") != width) {
      throw new IllegalArgumentException(
          "A " + pointer.getClass().getName() + " does not hold " + dtype + " on this platform.");
    } else if (limit == 0 && capacity == 0) {
      throw new IllegalArgumentException(
          "The pointer's capacity is unknown, so no shape can be checked. Set it with"
              + " capacity(n).");
    } else if (position < 0 || position > limit || (capacity > 0 && limit > capacity)) {
      throw new IllegalArgumentException(
          "The pointer has position %d, limit %d and capacity %d. They must be in that order."
              .formatted(position, limit, capacity));
    }
    long address = start + position * width;
    long bytes = (limit - position) * width;
    return new ForeignMemory(address, bytes, dtype, false, () -> claim(pointer, address, bytes));
  }

  /** Keeps the pointer's memory allocated until the result is closed. */
  public static AutoCloseable retain(Object pointer) {
    Method retain = method(pointer, "retainReference");
    Method release = method(pointer, "releaseReference");
    for (int i = 0; i < REFERENCES; i++) {
      call(pointer, retain);
    }
    return () -> {
      boolean freed = false;
      for (int i = 0; i < REFERENCES && !freed; i++) {
        freed = (boolean) call(pointer, release);
      }
    };
  }

  private static AutoCloseable claim(Object pointer, long address, long bytes) {
    if (bytes == 0) {
      return retain(pointer);
    }
    synchronized (HELD) {
      Map.Entry<Long, Long> before = HELD.lowerEntry(address + bytes);
      if (before != null && before.getValue() > address) {
        throw new Overwritten(
            "A pointer was handed out again while a tensor over its memory is still held, so its"
                + " values may have been overwritten. Use a new pointer each time, or pass"
                + " prefetch=0 and close each batch before the next.");
      }
      HELD.put(address, address + bytes);
    }
    AutoCloseable references = retain(pointer);
    return () -> {
      synchronized (HELD) {
        HELD.remove(address);
      }
      references.close();
    };
  }

  private static DType dtypeOf(Class<?> pointerType) {
    for (Class<?> type = pointerType; type != null; type = type.getSuperclass()) {
      String name = type.getName().startsWith(PACKAGE) ? type.getSimpleName() : "";
      if (name.equals("CharPointer")) {
        return null;
      } else if (DTYPES.containsKey(name)) {
        return DTYPES.get(name);
      }
    }
    throw new IllegalArgumentException(
        "A %s does not point to numbers. Cast it, as in new FloatPointer(pointer), and set its capacity."
            .formatted(pointerType.getName()));
  }

  private static Method method(Object pointer, String name) {
    Class<?> base = pointer.getClass();
    while (isPointer(base.getSuperclass())) {
      base = base.getSuperclass();
    }
    try {
      return base.getMethod(name);
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException("This JavaCPP is too old. Use 1.5.2 or later.", e);
    }
  }

  private static Object call(Object pointer, String name) {
    return call(pointer, method(pointer, name));
  }

  private static Object call(Object pointer, Method method) {
    try {
      return method.invoke(pointer);
    } catch (IllegalAccessException | InvocationTargetException e) {
      throw new IllegalStateException("JavaCPP failed in " + method.getName() + "()", e);
    }
  }
}
