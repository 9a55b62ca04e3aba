package org.pybridge.internal.memory;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Reuses memory, because faulting in a fresh page costs ten times as much as filling it. Any thread
 * may call it.
 *
 * <p>Addresses are 64-byte aligned. While under half its limit, the pool rounds sizes up to four
 * classes for each doubling and hands out a chunk up to twice the size asked, so that varying
 * shapes find memory to reuse. Beyond that it hands out close fits only. Before it grows, it frees
 * its longest idle chunks down to the limit, or to three times the most that was ever in use at
 * once. A chunk idle for ten seconds is freed too.
 */
public final class Pool {
  private static final long IDLE_TICKS = 10_000 / Janitor.TICK_MILLIS;
  private static final Set<Pool> OPEN = ConcurrentHashMap.newKeySet();

  /** For tensors made outside a loader's batches. */
  public static final Pool SHARED = new Pool(Malloc.HEAP, Long.MAX_VALUE);

  private final Supply supply;
  private final long limit;
  private final Runnable ageing = this::age;
  private final Consumer<Chunk> recycler = this::recycle;

  /** By capacity; each deque has its most recently used chunk first, and may be empty. */
  private final TreeMap<Long, ArrayDeque<Chunk>> idle = new TreeMap<>();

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
    long size = roundUp(Math.max(bytes, 1), Supply.ALIGNMENT);
    Chunk chunk = reuse(size);
    if (chunk == null) {
      chunk = grow(supply, size);
    }
    return new Block(chunk.base, bytes, chunk);
  }

  /** Whether the memory is for copies to a GPU. */
  public boolean isPinned() {
    return supply != Malloc.HEAP;
  }

  /** As {@link #take}, but from the C heap whatever the supply, so that it can be enlarged. */
  public Block takeEnlargeable(long bytes) {
    if (!isPinned()) {
      return take(bytes);
    }
    Chunk chunk = grow(Malloc.HEAP, roundUp(bytes, Supply.ALIGNMENT));
    return new Block(chunk.base, bytes, chunk);
  }

  public static boolean canEnlarge(Block block) {
    Chunk chunk = block.soleChunk();
    return chunk != null && chunk.origin == Malloc.HEAP;
  }

  /**
   * Returns a larger block with the same contents and charge, which takes the place of one that
   * {@link #canEnlarge}. No hold may be added meanwhile. If this throws, the old block stays.
   */
  public Block enlarge(Block block, long bytes) {
    Chunk chunk = block.soleChunk();
    if (bytes > chunk.capacity) {
      long capacity = roundUp(bytes, Supply.ALIGNMENT);
      makeRoom(capacity - chunk.capacity);
      long base = Malloc.HEAP.enlarge(chunk.base, block.bytes(), capacity);
      addBusy(capacity - chunk.capacity);
      chunk = new Chunk(Malloc.HEAP, base, capacity, recycler);
    }
    return block.replaceWith(chunk, bytes);
  }

  /** Frees the idle chunks. */
  public void trim() {
    free(evict(Long.MAX_VALUE, Long.MAX_VALUE));
  }

  /** Frees the idle chunks now, and those in use as they come back. */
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

  private synchronized Chunk reuse(long size) {
    long largest = size + (isFarFromLimit(size) ? size : size / 8);
    for (Map.Entry<Long, ArrayDeque<Chunk>> entry = idle.ceilingEntry(size);
        entry != null && entry.getKey() <= largest;
        entry = idle.higherEntry(entry.getKey())) {
      Chunk chunk = entry.getValue().pollFirst();
      if (chunk != null) {
        idleBytes -= chunk.capacity;
        addBusy(chunk.capacity);
        return chunk;
      }
    }
    return null;
  }

  private Chunk grow(Supply origin, long size) {
    long capacity = isFarFromLimit(size) ? roundUp(size, Long.highestOneBit(size) / 4) : size;
    makeRoom(capacity);
    Chunk chunk = new Chunk(origin, origin.allocate(capacity), capacity, recycler);
    addBusy(capacity);
    return chunk;
  }

  private void makeRoom(long bytes) {
    List<Chunk> surplus;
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
   * Removes chunks, longest idle first, until they make {@code bytes} or the next became idle after
   * {@code latestTick}.
   */
  private synchronized List<Chunk> evict(long bytes, long latestTick) {
    List<Chunk> evicted = new ArrayList<>();
    idle.values().removeIf(ArrayDeque::isEmpty);
    for (long left = bytes; left > 0 && !idle.isEmpty(); ) {
      ArrayDeque<Chunk> oldest =
          idle.values().stream()
              .min(Comparator.comparingLong(chunks -> chunks.getLast().idleSince))
              .orElseThrow();
      Chunk chunk = oldest.getLast();
      if (chunk.idleSince > latestTick) {
        break;
      }
      evicted.add(oldest.removeLast());
      if (oldest.isEmpty()) {
        idle.remove(chunk.capacity);
      }
      idleBytes -= chunk.capacity;
      left -= chunk.capacity;
    }
    return evicted;
  }

  private void age() {
    List<Chunk> stale;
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
  private static void free(List<Chunk> chunks) {
    RuntimeException failure = null;
    for (Chunk chunk : chunks) {
      try {
        chunk.free();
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

  private void recycle(Chunk chunk) {
    synchronized (this) {
      busyBytes -= chunk.capacity;
      if (!closed && chunk.origin == supply) {
        chunk.idleSince = tick;
        idle.computeIfAbsent(chunk.capacity, key -> new ArrayDeque<>()).addFirst(chunk);
        idleBytes += chunk.capacity;
        return;
      }
    }
    chunk.free();
  }
}
