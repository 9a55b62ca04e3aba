package org.pybridge.internal.vectors;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.memory.BufferAllocator;

/**
 * Closes an allocator after its last user. It starts with the reader's hold, and each shared tensor
 * adds one. Any thread may call it.
 */
final class AllocatorHolds implements AutoCloseable {
  private final BufferAllocator allocator;
  private final AtomicLong count = new AtomicLong(1);
  private volatile boolean leakExpected;

  /** A null allocator is one that somebody else closes. */
  AllocatorHolds(BufferAllocator allocator) {
    this.allocator = allocator;
  }

  void retain() {
    count.incrementAndGet();
  }

  /**
   * Arrow's file reader loses the buffer that it is filling when it is interrupted, as it is when a
   * loader closes in mid-epoch. Nobody can free that buffer, so it must not fail the loader's
   * close.
   */
  void expectLeak() {
    leakExpected = true;
  }

  /** Ends one hold. */
  @Override
  public void close() {
    if (count.decrementAndGet() == 0
        && allocator != null
        && !(leakExpected && allocator.getAllocatedMemory() > 0)) {
      allocator.close();
    }
  }
}
