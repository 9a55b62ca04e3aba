package org.pybridge.arrow;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.AllocationManager;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.util.MemoryUtil;

/**
 * Memory for one reader, which reuses the chunks of its last few record batches: a fresh chunk
 * costs more in page faults than reading into it does. Any thread may call it.
 */
final class Recycler implements AllocationManager.Factory, AutoCloseable {
  /** The system's allocator reuses smaller chunks by itself. */
  private static final long SMALLEST = 128 << 10;

  private static final int MOST_IDLE = 4;
  private static final ArrowBuf EMPTY =
      new ArrowBuf(ReferenceManager.NO_OP, null, 0, MemoryUtil.allocateMemory(0));

  private record Chunk(long address, long bytes) {}

  /** Oldest first. */
  private final List<Chunk> idle = new ArrayList<>();

  private boolean closed;

  BufferAllocator newAllocator() {
    return new RootAllocator(RootAllocator.configBuilder().allocationManagerFactory(this).build());
  }

  @Override
  public AllocationManager create(BufferAllocator allocator, long size) {
    Chunk chunk = take(size);
    return new AllocationManager(allocator) {
      @Override
      public long getSize() {
        return size;
      }

      @Override
      protected long memoryAddress() {
        return chunk.address();
      }

      @Override
      protected void release0() {
        giveBack(chunk);
      }
    };
  }

  @Override
  public ArrowBuf empty() {
    return EMPTY;
  }

  /** Frees the idle chunks, and from now on each chunk that comes back. */
  @Override
  public synchronized void close() {
    closed = true;
    idle.forEach(chunk -> MemoryUtil.freeMemory(chunk.address()));
    idle.clear();
  }

  private synchronized Chunk take(long bytes) {
    for (int i = idle.size() - 1; i >= 0; i--) {
      if (bytes <= idle.get(i).bytes() && bytes > idle.get(i).bytes() / 2) {
        return idle.remove(i);
      }
    }
    return new Chunk(MemoryUtil.allocateMemory(bytes), bytes);
  }

  private void giveBack(Chunk chunk) {
    Chunk spare = chunk;
    synchronized (this) {
      if (!closed && chunk.bytes() >= SMALLEST) {
        idle.add(chunk);
        spare = idle.size() > MOST_IDLE ? idle.remove(0) : null;
      }
    }
    if (spare != null) {
      MemoryUtil.freeMemory(spare.address());
    }
  }
}
