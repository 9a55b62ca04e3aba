package org.pybridge.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Reuses memory, because a fresh page costs ten times what filling it does. Any thread may call it.
 *
 * <p>Addresses are 64-byte aligned. Up to half its limit the pool is generous: it rounds sizes up
 * to four classes for each doubling and lends a chunk up to twice the size asked, so that varying
 * shapes find warm memory. Beyond that it lends close fits only. Before it grows, it frees its
 * longest idle chunks down to the limit, or to three times the most it ever lent at once. A chunk
 * idle for ten seconds is freed too.
 */
public final class Pool {
  private static final long IDLE_TICKS = 10_000 / Janitor.TICK_MILLIS;
  private static final Set<Pool> OPEN = ConcurrentHashMap.newKeySet();

  /** For tensors made outside a loader's batches. */
  public static final Pool SHARED = new Pool(Supply.MALLOC, Long.MAX_VALUE);

  private final Supply supply;
  private final long limit;
  private final Runnable ageing = this::age;

  /** By capacity; each deque has its warmest chunk first, and may be empty. */
  private final TreeMap<Long, ArrayDeque<Chunk>> idle = new TreeMap<>();

  private long idleBytes;
  private long lentBytes;
  private long mostLent;
  private long tick;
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
      chunk = grow(size);
    }
    return new Block(chunk.base, bytes, chunk);
  }

  /** Frees the idle chunks. */
  public void trim() {
    free(evict(Long.MAX_VALUE, Long.MAX_VALUE));
  }

  /** Frees the idle chunks now, and the lent ones as they come back. */
  public void close() {
    synchronized (this) {
      closed = true;
    }
    Janitor.cancel(ageing);
    trim();
    OPEN.remove(this);
  }

  static long idleBytesOfAll() {
    long sum = 0;
    for (Pool pool : OPEN) {
      synchronized (pool) {
        sum += pool.idleBytes;
      }
    }
    return sum;
  }

  private synchronized Chunk reuse(long size) {
    long largest = size + (isRoomy(size) ? size : size / 8);
    for (Map.Entry<Long, ArrayDeque<Chunk>> entry = idle.ceilingEntry(size);
        entry != null && entry.getKey() <= largest;
        entry = idle.higherEntry(entry.getKey())) {
      Chunk chunk = entry.getValue().pollFirst();
      if (chunk != null) {
        idleBytes -= chunk.capacity;
        lend(chunk.capacity);
        return chunk;
      }
    }
    return null;
  }

  private Chunk grow(long size) {
    long capacity;
    List<Chunk> surplus;
    synchronized (this) {
      capacity = isRoomy(size) ? roundUp(size, Long.highestOneBit(size) / 4) : size;
      long ceiling = Math.min(limit, 3 * Math.max(mostLent, lentBytes + capacity));
      surplus = evict(lentBytes + idleBytes + capacity - ceiling, Long.MAX_VALUE);
    }
    free(surplus);
    Chunk chunk = new Chunk(supply.allocate(capacity), capacity);
    lend(capacity);
    return chunk;
  }

  private boolean isRoomy(long size) {
    return size <= (limit / 2 - lentBytes) / 2;
  }

  private synchronized void lend(long capacity) {
    lentBytes += capacity;
    mostLent = Math.max(mostLent, lentBytes);
  }

  /** Removes chunks, longest idle first, up to {@code bytes} and none idle since a later tick. */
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
      if (++tick % (IDLE_TICKS / 10) != 0 || idleBytes == 0) {
        return;
      }
      stale = evict(Long.MAX_VALUE, tick - IDLE_TICKS);
    }
    free(stale);
  }

  private void free(List<Chunk> chunks) {
    for (Chunk chunk : chunks) {
      supply.free(chunk.base);
    }
  }

  private static long roundUp(long value, long powerOfTwo) {
    return (value + powerOfTwo - 1) & -powerOfTwo;
  }

  final class Chunk implements AutoCloseable {
    final long base;
    final long capacity;
    long idleSince;

    Chunk(long base, long capacity) {
      this.base = base;
      this.capacity = capacity;
    }

    @Override
    public void close() {
      synchronized (Pool.this) {
        lentBytes -= capacity;
        if (!closed) {
          idleSince = tick;
          idle.computeIfAbsent(capacity, key -> new ArrayDeque<>()).addFirst(this);
          idleBytes += capacity;
          return;
        }
      }
      Leases.outsideSweep(() -> supply.free(base));
    }
  }
}
