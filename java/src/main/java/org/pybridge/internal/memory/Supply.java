package org.pybridge.internal.memory;

/** Where a pool gets its memory. Any thread may call it, but never in a sweep or a pool's lock. */
public interface Supply {
  /** The alignment of every address that {@link #allocate} returns. */
  long ALIGNMENT = 64;

  long allocate(long bytes);

  void free(long address);
}
