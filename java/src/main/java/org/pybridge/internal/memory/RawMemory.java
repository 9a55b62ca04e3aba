package org.pybridge.internal.memory;

import static java.lang.invoke.MethodHandles.insertArguments;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.invoke.VarHandle.AccessMode;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/**
 * The only class that touches raw memory. It checks nothing, and any thread may call it.
 *
 * <p>It stands on {@code java.lang.foreign} from JDK 22 on and on {@code sun.misc.Unsafe} before.
 * Both are bound to constant method handles, which the JIT inlines, so one jar compiled for 17 runs
 * at full speed on either.
 */
public final class RawMemory {
  private static final Backend BACKEND =
      bind(() -> Runtime.version().feature() >= 22 ? new Foreign() : new Legacy());
  private static final MethodHandle REALLOC = BACKEND.realloc;
  private static final MethodHandle FREE = BACKEND.free;
  private static final MethodHandle COPY = BACKEND.copy;
  private static final MethodHandle COPY_IN = BACKEND.copyIn;
  private static final MethodHandle COPY_OUT = BACKEND.copyOut;
  private static final MethodHandle COPY_BITS = BACKEND.copyBits;
  private static final MethodHandle GET_BYTE = bind(() -> BACKEND.getter(byte.class));
  private static final MethodHandle GET_SHORT = bind(() -> BACKEND.getter(short.class));
  private static final MethodHandle GET_INT = bind(() -> BACKEND.getter(int.class));
  private static final MethodHandle GET_LONG = bind(() -> BACKEND.getter(long.class));
  private static final MethodHandle PUT_BYTE = bind(() -> BACKEND.setter(byte.class));
  private static final MethodHandle PUT_SHORT = bind(() -> BACKEND.setter(short.class));
  private static final MethodHandle PUT_INT = bind(() -> BACKEND.setter(int.class));
  private static final MethodHandle PUT_LONG = bind(() -> BACKEND.setter(long.class));
  private static final MethodHandle PUT_FLOAT = bind(() -> BACKEND.setter(float.class));

  private static final ArrayType BYTES = arrayType(byte.class, Byte.BYTES);
  private static final ArrayType SHORTS = arrayType(short.class, Short.BYTES);
  private static final ArrayType INTS = arrayType(int.class, Integer.BYTES);
  private static final ArrayType LONGS = arrayType(long.class, Long.BYTES);
  private static final ArrayType FLOATS = arrayType(float.class, Float.BYTES);
  private static final ArrayType DOUBLES = arrayType(double.class, Double.BYTES);
  private static final byte[] ZEROS = new byte[8192];

  private RawMemory() {}

  /** Returns uninitialised memory, which the caller frees. */
  public static long allocate(long bytes) {
    return reallocate(0, bytes);
  }

  /** Resizes an allocation, which keeps its contents and may move. If this throws, it stays. */
  public static long reallocate(long old, long bytes) {
    long address;
    try {
      address = (long) REALLOC.invokeExact(old, bytes);
    } catch (OutOfMemoryError e) {
      address = 0;
    } catch (Throwable t) {
      throw unchecked(t);
    }
    if (address == 0) {
      throw new OutOfMemoryError(
          "The system refused %s of off-heap memory. Use smaller tensors, or hold fewer."
              .formatted(Bytes.format(bytes)));
    }
    return address;
  }

  public static void free(long address) {
    try {
      FREE.invokeExact(address);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Copies from an array of zeros, which is faster than {@code Unsafe.setMemory}. */
  public static void zero(long address, long bytes) {
    for (long done = 0; done < bytes; done += ZEROS.length) {
      copyIn(ZEROS, 0, (int) Math.min(ZEROS.length, bytes - done), address + done);
    }
  }

  /** The two ranges may overlap. */
  public static void copy(long from, long to, long bytes) {
    try {
      COPY.invokeExact(from, to, bytes);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Copies elements of a numeric array, other than a {@code char[]}, to an address. */
  public static void copyIn(Object array, int from, int length, long address) {
    ArrayType type = typeOf(array);
    try {
      if (BACKEND instanceof Foreign) {
        COPY_IN.invokeExact(array, from, type.layout(), address, length);
      } else {
        COPY_IN.invokeExact(array, type.offset(from), address, (long) length * type.width());
      }
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** The reverse of {@link #copyIn}. */
  public static void copyOut(long address, Object array, int from, int length) {
    ArrayType type = typeOf(array);
    try {
      if (BACKEND instanceof Foreign) {
        COPY_OUT.invokeExact(type.layout(), address, array, from, length);
      } else {
        COPY_OUT.invokeExact(address, array, type.offset(from), (long) length * type.width());
      }
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Copies the bits of {@code 2 * pairs} floats to the start of an array of longs. */
  public static void copyBits(float[] floats, int from, long[] longs, int pairs) {
    try {
      long bytes = (long) pairs * Long.BYTES;
      COPY_BITS.invokeExact(floats, FLOATS.offset(from), longs, LONGS.offset(0), bytes);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static byte getByte(long address) {
    try {
      return (byte) GET_BYTE.invokeExact(address);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static short getShort(long address) {
    try {
      return (short) GET_SHORT.invokeExact(address);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static int getInt(long address) {
    try {
      return (int) GET_INT.invokeExact(address);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static long getLong(long address) {
    try {
      return (long) GET_LONG.invokeExact(address);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static void putByte(long address, byte value) {
    try {
      PUT_BYTE.invokeExact(address, value);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static void putShort(long address, short value) {
    try {
      PUT_SHORT.invokeExact(address, value);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static void putInt(long address, int value) {
    try {
      PUT_INT.invokeExact(address, value);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static void putLong(long address, long value) {
    try {
      PUT_LONG.invokeExact(address, value);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  public static void putFloat(long address, float value) {
    try {
      PUT_FLOAT.invokeExact(address, value);
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** Returns the address of a direct buffer's position; {@code width} is its element's size. */
  public static long addressOf(Buffer buffer, int width) {
    return bind(() -> BACKEND.addressOf(buffer, width));
  }

  /** Returns a buffer in native order. It and its views keep {@code witness} reachable. */
  public static ByteBuffer asBuffer(long address, int bytes, Object witness) {
    return bind(() -> BACKEND.asBuffer(address, bytes, witness)).order(ByteOrder.nativeOrder());
  }

  private static ArrayType typeOf(Object array) {
    if (array instanceof float[]) {
      return FLOATS;
    } else if (array instanceof long[]) {
      return LONGS;
    } else if (array instanceof int[]) {
      return INTS;
    } else if (array instanceof byte[]) {
      return BYTES;
    } else if (array instanceof short[]) {
      return SHORTS;
    } else if (array instanceof double[]) {
      return DOUBLES;
    }
    throw new IllegalArgumentException("Cannot copy a " + array.getClass().getTypeName());
  }

  private static ArrayType arrayType(Class<?> element, int width) {
    return bind(() -> BACKEND.arrayType(element, width));
  }

  private static RuntimeException unchecked(Throwable t) {
    if (t instanceof Error error) {
      throw error;
    }
    return t instanceof RuntimeException e ? e : new IllegalStateException(t);
  }

  private static <T> T bind(Binding<T> binding) {
    try {
      return binding.get();
    } catch (Throwable t) {
      throw unchecked(t);
    }
  }

  /** How a backend finds an array's elements: by {@code base} offset, or by {@code layout}. */
  private record ArrayType(int width, long base, Object layout) {
    long offset(int index) {
      return base + (long) index * width;
    }
  }

  private interface Binding<T> {
    T get() throws Throwable;
  }

  /** Its constructor sets the handles. */
  private abstract static class Backend {
    MethodHandle realloc;
    MethodHandle free;
    MethodHandle copy;
    MethodHandle copyIn;
    MethodHandle copyOut;
    MethodHandle copyBits;

    abstract MethodHandle getter(Class<?> type) throws Throwable;

    abstract MethodHandle setter(Class<?> type) throws Throwable;

    abstract ArrayType arrayType(Class<?> element, int width) throws Throwable;

    abstract long addressOf(Buffer buffer, int width) throws Throwable;

    abstract ByteBuffer asBuffer(long address, int bytes, Object witness) throws Throwable;
  }

  private static MethodHandle method(Class<?> owner, String name, Class<?>... parameters)
      throws ReflectiveOperationException {
    return MethodHandles.lookup().unreflect(owner.getMethod(name, parameters));
  }

  private static final class Foreign extends Backend {
    private final Class<?> segment = type("MemorySegment");
    private final Class<?> valueLayout = type("ValueLayout");
    private final MethodHandle ofAddress = method(segment, "ofAddress", long.class);
    private final MethodHandle reinterpret = method(segment, "reinterpret", long.class);
    private final MethodHandle ofBuffer = method(segment, "ofBuffer", Buffer.class);
    private final MethodHandle segmentAddress = method(segment, "address");
    private final MethodHandle asByteBuffer = method(segment, "asByteBuffer");

    private final Object everything = segmentAt(0, Long.MAX_VALUE);

    Foreign() throws Throwable {
      realloc = downcall("realloc", 2, true);
      free = downcall("free", 1, false);
      MethodHandle bytes = copier(segment, long.class, segment, long.class, long.class);
      copy = insertArguments(insertArguments(bytes, 2, everything), 0, everything);
      MethodHandle floats = method(segment, "ofArray", float[].class);
      MethodHandle longs = method(segment, "ofArray", long[].class);
      copyBits = MethodHandles.filterArguments(bytes, 0, floats, null, longs);
      MethodHandle in =
          copier(Object.class, int.class, segment, valueLayout, long.class, int.class);
      MethodHandle out =
          copier(segment, valueLayout, long.class, Object.class, int.class, int.class);
      copyIn = insertArguments(in.asType(in.type().erase()), 2, everything);
      copyOut = insertArguments(out.asType(out.type().erase()), 0, everything);
    }

    private static Class<?> type(String name) throws ClassNotFoundException {
      return Class.forName("java.lang.foreign." + name);
    }

    private Object segmentAt(long address, long bytes) throws Throwable {
      return reinterpret.invoke(ofAddress.invoke(address), bytes);
    }

    private MethodHandle copier(Class<?>... parameters) throws ReflectiveOperationException {
      return method(segment, "copy", parameters);
    }

    private Object layout(Class<?> element) throws ReflectiveOperationException {
      String name = "JAVA_" + element.getName().toUpperCase(Locale.ROOT);
      return valueLayout.getField(element == byte.class ? name : name + "_UNALIGNED").get(null);
    }

    private MethodHandle downcall(String name, int parameters, boolean returnsAddress)
        throws Throwable {
      Class<?> linkerType = type("Linker");
      Class<?> descriptorType = type("FunctionDescriptor");
      Class<?> layoutType = type("MemoryLayout");
      Class<?> layouts = layoutType.arrayType();
      Class<?> option = type("Linker$Option");
      Object linker = linkerType.getMethod("nativeLinker").invoke(null);
      Object lookup = linkerType.getMethod("defaultLookup").invoke(linker);
      Object found = type("SymbolLookup").getMethod("find", String.class).invoke(lookup, name);
      Object word = valueLayout.getField("JAVA_LONG").get(null);
      Object words = Array.newInstance(layoutType, parameters);
      Arrays.fill((Object[]) words, word);
      Object descriptor =
          returnsAddress
              ? descriptorType.getMethod("of", layoutType, layouts).invoke(null, word, words)
              : descriptorType.getMethod("ofVoid", layouts).invoke(null, words);
      return (MethodHandle)
          linkerType
              .getMethod("downcallHandle", segment, descriptorType, option.arrayType())
              .invoke(
                  linker,
                  ((Optional<?>) found).orElseThrow(),
                  descriptor,
                  Array.newInstance(option, 0));
    }

    private MethodHandle access(Class<?> type, AccessMode mode) throws Throwable {
      VarHandle handle = (VarHandle) valueLayout.getMethod("varHandle").invoke(layout(type));
      return insertArguments(handle.toMethodHandle(mode), 0, everything);
    }

    @Override
    MethodHandle getter(Class<?> type) throws Throwable {
      return access(type, AccessMode.GET).asType(methodType(type, long.class));
    }

    @Override
    MethodHandle setter(Class<?> type) throws Throwable {
      return access(type, AccessMode.SET).asType(methodType(void.class, long.class, type));
    }

    @Override
    ArrayType arrayType(Class<?> element, int width) throws Throwable {
      return new ArrayType(width, 0, layout(element));
    }

    @Override
    long addressOf(Buffer buffer, int width) throws Throwable {
      return (long) segmentAddress.invoke(ofBuffer.invoke(buffer));
    }

    @Override
    @SuppressWarnings("ReachabilityFenceUsage")
    ByteBuffer asBuffer(long address, int bytes, Object witness) throws Throwable {
      Object memory = segmentAt(address, bytes);
      Janitor.whenUnreachable(memory, () -> Reference.reachabilityFence(witness));
      return (ByteBuffer) asByteBuffer.invoke(memory);
    }
  }

  private static final class Legacy extends Backend {
    private final Class<?> type = Class.forName("sun.misc.Unsafe");
    private final Object unsafe;
    private final ByteBuffer template = ByteBuffer.allocateDirect(0);
    private final MethodHandle offsetOf;
    private final MethodHandle readLong;
    private final MethodHandle writeLong;
    private final MethodHandle writeInt;
    private final MethodHandle writeObject;
    private final Field addressField = Buffer.class.getDeclaredField("address");
    private final Field capacityField = Buffer.class.getDeclaredField("capacity");
    private final Field attachmentField = template.getClass().getDeclaredField("att");

    Legacy() throws ReflectiveOperationException {
      Field instance = type.getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      unsafe = instance.get(null);
      realloc = call("reallocateMemory", long.class, long.class);
      free = call("freeMemory", long.class);
      copy = call("copyMemory", long.class, long.class, long.class);
      MethodHandle between =
          call("copyMemory", Object.class, long.class, Object.class, long.class, long.class);
      copyIn = insertArguments(between, 2, (Object) null);
      copyOut = insertArguments(between, 0, (Object) null);
      copyBits =
          between.asType(
              between
                  .type()
                  .changeParameterType(0, float[].class)
                  .changeParameterType(2, long[].class));
      offsetOf = call("objectFieldOffset", Field.class);
      readLong = call("getLong", Object.class, long.class);
      writeLong = call("putLong", Object.class, long.class, long.class);
      writeInt = call("putInt", Object.class, long.class, int.class);
      writeObject = call("putObject", Object.class, long.class, Object.class);
    }

    private MethodHandle call(String name, Class<?>... parameters)
        throws ReflectiveOperationException {
      return method(type, name, parameters).bindTo(unsafe);
    }

    private static String capitalised(Class<?> type) {
      return Character.toUpperCase(type.getName().charAt(0)) + type.getName().substring(1);
    }

    @Override
    MethodHandle getter(Class<?> type) throws Throwable {
      return call("get" + capitalised(type), long.class);
    }

    @Override
    MethodHandle setter(Class<?> type) throws Throwable {
      return call("put" + capitalised(type), long.class, type);
    }

    @Override
    ArrayType arrayType(Class<?> element, int width) throws Throwable {
      int base = (int) call("arrayBaseOffset", Class.class).invoke(element.arrayType());
      return new ArrayType(width, base, null);
    }

    @Override
    long addressOf(Buffer buffer, int width) throws Throwable {
      long start = (long) readLong.invoke(buffer, (long) offsetOf.invoke(addressField));
      return start + (long) buffer.position() * width;
    }

    @Override
    ByteBuffer asBuffer(long address, int bytes, Object witness) throws Throwable {
      ByteBuffer buffer = template.duplicate();
      writeLong.invoke(buffer, (long) offsetOf.invoke(addressField), address);
      writeInt.invoke(buffer, (long) offsetOf.invoke(capacityField), bytes);
      writeObject.invoke(buffer, (long) offsetOf.invoke(attachmentField), witness);
      return buffer.clear();
    }
  }
}
