package org.pybridge.internal.memory;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Reuses memory, because faulting in a fresh page costs ten times as much as filling it. Any thread
 * may call it.
 *
 * <p>Addresses are 64-byte aligned. While under half its limit, the pool rounds sizes up to four
 * classes for each doubling and hands out an allocation up to twice the size asked, so that varying
 * shapes find memory to reuse. Beyond that it hands out close fits only. Before it grows, it frees
 * its longest idle allocations down to the limit, or to three times the most that was ever in use
 * at once. An allocation idle for ten seconds is freed too.
 */
public final class Pool {
  private static final long IDLE_TICKS = 10_000 / Janitor.TICK_MILLIS;
  private static final Set<Pool> OPEN = ConcurrentHashMap.newKeySet();

  /** For tensors made outside a loader's batches. */
  public static final Pool SHARED = new Pool(Malloc.HEAP, Long.MAX_VALUE);

  private final Supply supply;
  private final long limit;
  private final Runnable ageing = this::age;

  /** By {@link #key}; each deque has its most recently used allocation first, and may be empty. */
  private final TreeMap<Long, ArrayDeque<Allocation>> idle = new TreeMap<>();

  private long idleBytes;
  private long busyBytes;
  private long mostBusy;
  private long tick = Janitor.ticks();
  private boolean closed;

  public Pool(Supply supply, long limit) {
    this.supply = supply;
    this.limit = limit;
    OPEN.add(this);
    Janitor.everyTick(ageing);
  }

  /** Returns a block with arbitrary contents. */
  public Block take(long bytes) {
    return take(supply, bytes);
  }

  /** Whether the memory is for copies to a GPU. */
  public boolean isPinned() {
    return supply != Malloc.HEAP;
  }

  /** As {@link #take}, but from the C heap whatever the supply, so that it can be enlarged. */
  public Block takeEnlargeable(long bytes) {
    return take(Malloc.HEAP, bytes);
  }

  public static boolean canEnlarge(Block block) {
    return block.soleOwner() instanceof Allocation allocation && allocation.origin == Malloc.HEAP;
  }

  /**
   * Returns a larger block with the same contents and charge, which takes the place of one that
   * {@link #canEnlarge}. No hold may be added meanwhile. If this throws, the old block stays.
   */
  public Block enlarge(Block block, long bytes) {
    Allocation allocation = (Allocation) block.soleOwner();
    if (bytes > allocation.capacity) {
      long capacity = roundUp(bytes, Supply.ALIGNMENT);
      makeRoom(capacity - allocation.capacity);
      long base = Malloc.HEAP.enlarge(allocation.base, block.bytes(), capacity);
      addBusy(capacity - allocation.capacity);
      allocation = new Allocation(Malloc.HEAP, base, capacity);
    }
    return block.replaceWith(allocation.base, bytes, allocation);
  }

  /** Frees the idle allocations. */
  public void trim() {
    free(evict(Long.MAX_VALUE, Long.MAX_VALUE));
  }

  /** Frees the idle allocations now, and those in use as they come back. */
  public void close() {
    synchronized (this) {
      closed = true;
    }
    Janitor.cancel(ageing);
    try {
      trim();
    } finally {
      OPEN.remove(this);
    }
  }

  public static long idleBytesOfAll() {
    long sum = 0;
    for (Pool pool : OPEN) {
      synchronized (pool) {
        sum += pool.idleBytes;
      }
    }
    return sum;
  }

  private Block take(Supply origin, long bytes) {
    long size = roundUp(Math.max(bytes, 1), Supply.ALIGNMENT);
    Allocation allocation = reuse(origin, size);
    if (allocation == null) {
      allocation = grow(origin, size);
    }
    return new Block(allocation.base, bytes, allocation);
  }

  /** Orders idle allocations by capacity, with a pinned pool's unpinned ones after the others. */
  private long key(Supply origin, long capacity) {
    return origin == supply ? capacity : capacity + (1L << 62);
  }

  private synchronized Allocation reuse(Supply origin, long size) {
    long largest = key(origin, size + (isFarFromLimit(size) ? size : size / 8));
    for (Map.Entry<Long, ArrayDeque<Allocation>> entry = idle.ceilingEntry(key(origin, size));
        entry != null && entry.getKey() <= largest;
        entry = idle.higherEntry(entry.getKey())) {
      Allocation allocation = entry.getValue().pollFirst();
      if (allocation != null) {
        idleBytes -= allocation.capacity;
        addBusy(allocation.capacity);
        return allocation;
      }
    }
    return null;
  }

  private Allocation grow(Supply origin, long size) {
    long capacity = isFarFromLimit(size) ? roundUp(size, Long.highestOneBit(size) / 4) : size;
    makeRoom(capacity);
    Allocation allocation = new Allocation(origin, origin.allocate(capacity), capacity);
    addBusy(capacity);
    return allocation;
  }

  private void makeRoom(long bytes) {
    List<Allocation> surplus;
    synchronized (this) {
      long ceiling = Math.min(limit, 3 * Math.max(mostBusy, busyBytes + bytes));
      surplus = evict(busyBytes + idleBytes + bytes - ceiling, Long.MAX_VALUE);
    }
    free(surplus);
  }

  private synchronized boolean isFarFromLimit(long size) {
    return size <= (limit / 2 - busyBytes) / 2;
  }

  private synchronized void addBusy(long capacity) {
    busyBytes += capacity;
    mostBusy = Math.max(mostBusy, busyBytes);
  }

  /**
   * Removes allocations, longest idle first, until they make {@code bytes} or the next became idle
   * after {@code latestTick}.
   */
  private synchronized List<Allocation> evict(long bytes, long latestTick) {
    List<Allocation> evicted = new ArrayList<>();
    idle.values().removeIf(ArrayDeque::isEmpty);
    for (long left = bytes; left > 0 && !idle.isEmpty(); ) {
      ArrayDeque<Allocation> oldest =
          idle.values().stream()
              .min(Comparator.comparingLong(allocations -> allocations.getLast().idleSince))
              .orElseThrow();
      Allocation allocation = oldest.getLast();
      if (allocation.idleSince > latestTick) {
        break;
      }
      evicted.add(oldest.removeLast());
      if (oldest.isEmpty()) {
        idle.remove(key(allocation.origin, allocation.capacity));
      }
      idleBytes -= allocation.capacity;
      left -= allocation.capacity;
    }
    return evicted;
  }

  private void age() {
    List<Allocation> stale;
    synchronized (this) {
      long before = tick;
      tick = Janitor.ticks();
      if (tick / (IDLE_TICKS / 10) == before / (IDLE_TICKS / 10) || idleBytes == 0) {
        return;
      }
      stale = evict(Long.MAX_VALUE, tick - IDLE_TICKS);
    }
    free(stale);
  }

  /** Frees them all, also if the supply throws, as CUDA may. The first failure is thrown. */
  private static void free(List<Allocation> allocations) {
    RuntimeException failure = null;
    for (Allocation allocation : allocations) {
      try {
        allocation.free();
      } catch (RuntimeException e) {
        failure = failure == null ? e : failure;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private static long roundUp(long value, long powerOfTwo) {
    return (value + powerOfTwo - 1) & -powerOfTwo;
  }

  private void recycle(Allocation allocation) {
    synchronized (this) {
      busyBytes -= allocation.capacity;
      if (!closed) {
        allocation.idleSince = tick;
        long key = key(allocation.origin, allocation.capacity);
        idle.computeIfAbsent(key, absent -> new ArrayDeque<>()).addFirst(allocation);
        idleBytes += allocation.capacity;
        return;
      }
    }
    allocation.free();
  }

  /** It backs one block at a time, and is idle in between. */
  private final class Allocation implements Block.Pooled {
    private final long base;
    private final Supply origin;
    private final long capacity;

    /** The janitor's tick at which it became idle. Guarded by the pool. */
    private long idleSince;

    private Allocation(Supply origin, long base, long capacity) {
      this.origin = origin;
      this.base = base;
      this.capacity = capacity;
    }

    /** Returns it to the pool. */
    @Override
    public void close() {
      recycle(this);
    }

    /**
     * Returns the memory to its supply. That may call Python, so it must not happen inside a sweep,
     * which is where the pool of a dropped loader is closed.
     */
    private void free() {
      Leases.closeOutsideSweep(() -> origin.free(base));
    }
  }
}
