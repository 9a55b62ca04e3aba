package org.pybridge.internal.memory;

/** The C library's heap. The word before each aligned address remembers what to free. */
public final class Malloc implements Supply {
  public static final Malloc HEAP = new Malloc();

  private Malloc() {}

  @Override
  public long allocate(long bytes) {
    return mark(RawMemory.allocate(bytes + ALIGNMENT));
  }

  @Override
  public void free(long address) {
    RawMemory.free(baseOf(address));
  }

  /**
   * Enlarges an allocation of {@code kept} bytes, and returns its new address. The C library remaps
   * a large one's pages, so there are never two copies. If this throws, nothing has changed.
   */
  long enlarge(long address, long kept, long bytes) {
    long old = baseOf(address);
    long base = RawMemory.reallocate(old, bytes + ALIGNMENT);
    long contents = base + (address - old);
    if (contents != aligned(base)) {
      RawMemory.copy(contents, aligned(base), kept);
    }
    return mark(base);
  }

  private static long aligned(long base) {
    return (base + ALIGNMENT) & -ALIGNMENT;
  }

  private static long mark(long base) {
    RawMemory.putLong(aligned(base) - Long.BYTES, base);
    return aligned(base);
  }

  private static long baseOf(long address) {
    return RawMemory.getLong(address - Long.BYTES);
  }
}
