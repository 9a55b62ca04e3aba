package org.pybridge.internal.memory;

import static java.lang.invoke.MethodType.methodType;

import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;

/**
 * A file in memory, read-only and at one address, however large. A {@code MappedByteBuffer} ends at
 * 2 GiB, and only the collector unmaps it.
 *
 * <p>A read beyond the end of a file that has since been cut gives any value, and the thread gets
 * an {@link InternalError} some time later.
 */
public final class Mapping {
  private static final Mapper MAPPER = mapper();

  private final long address;
  private final Unmapper unmapper;

  private Mapping(long address, Unmapper unmapper) {
    this.address = address;
    this.unmapper = unmapper;
  }

  /** Maps the first bytes of a file, at least one. The channel may be closed afterwards. */
  public static Mapping of(FileChannel channel, long bytes) throws IOException {
    try {
      return MAPPER.map(channel, bytes);
    } catch (IOException | RuntimeException | Error e) {
      throw e;
    } catch (Throwable t) {
      throw new IllegalStateException(t);
    }
  }

  public long address() {
    return address;
  }

  /** Call it once, when no thread reads the memory any more. */
  public void unmap() {
    try {
      unmapper.unmap();
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable t) {
      throw new IllegalStateException(t);
    }
  }

  private interface Mapper {
    Mapping map(FileChannel channel, long bytes) throws Throwable;
  }

  private interface Unmapper {
    void unmap() throws Throwable;
  }

  private static Mapper mapper() {
    try {
      return Runtime.version().feature() >= 22 ? foreign() : legacy();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("This JVM gives no way to map a large file", e);
    }
  }

  private static Mapper foreign() throws ReflectiveOperationException {
    MethodHandles.Lookup lookup = MethodHandles.publicLookup();
    Class<?> arena = Class.forName("java.lang.foreign.Arena");
    Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
    MethodHandle shared = lookup.findStatic(arena, "ofShared", methodType(arena));
    MethodHandle address = lookup.findVirtual(segment, "address", methodType(long.class));
    MethodHandle map =
        lookup.findVirtual(
            FileChannel.class,
            "map",
            methodType(segment, MapMode.class, long.class, long.class, arena));
    return (channel, bytes) -> {
      AutoCloseable owner = (AutoCloseable) shared.invoke();
      Object memory = map.invoke(channel, MapMode.READ_ONLY, 0L, bytes, owner);
      return new Mapping((long) address.invoke(memory), owner::close);
    };
  }

  /** Calls what {@code java.lang.foreign} later made public. It opens no module to other code. */
  private static Mapper legacy() throws ReflectiveOperationException {
    Class<?> unsafeType = Class.forName("sun.misc.Unsafe");
    Field instance = unsafeType.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    Object unsafe = instance.get(null);
    Field trusted = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
    Object base = unsafeType.getMethod("staticFieldBase", Field.class).invoke(unsafe, trusted);
    Object offset = unsafeType.getMethod("staticFieldOffset", Field.class).invoke(unsafe, trusted);
    MethodHandles.Lookup lookup =
        (MethodHandles.Lookup)
            unsafeType
                .getMethod("getObject", Object.class, long.class)
                .invoke(unsafe, base, offset);
    Class<?> mapped = Class.forName("sun.nio.ch.FileChannelImpl$Unmapper");
    MethodHandle address = lookup.findVirtual(mapped, "address", methodType(long.class));
    MethodHandle unmap = lookup.findVirtual(mapped, "unmap", methodType(void.class));
    MethodHandle map =
        lookup.findVirtual(
            Class.forName("sun.nio.ch.FileChannelImpl"),
            "mapInternal",
            methodType(mapped, MapMode.class, long.class, long.class, int.class, boolean.class));
    int readOnly = 0;
    return (channel, bytes) -> {
      Object memory = map.invoke(channel, MapMode.READ_ONLY, 0L, bytes, readOnly, false);
      if (memory == null) {
        throw new ClosedChannelException();
      }
      return new Mapping((long) address.invoke(memory), () -> unmap.invoke(memory));
    };
  }
}
