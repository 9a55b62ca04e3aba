package org.pybridge.internal.memory;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One tensor's memory, from its allocation to its last release. Any thread may call it.
 *
 * <p>A block starts with one hold. The memory is valid while there is a hold, and the last release
 * closes the owner, exactly once. A block is never revived: a pool makes a new one for each use.
 */
public final class Block {
  /** An owner whose close returns the memory to a pool. */
  interface Pooled extends AutoCloseable {
    @Override
    void close();
  }

  /**
   * How many bytes left to the collector are worth forcing a collection for. The collector cannot
   * see off-heap memory.
   */
  private static final long WORTH_COLLECTING = 256L << 20;

  private static final AtomicLong LEFT_SINCE_COLLECTION = new AtomicLong();

  static {
    Janitor.everyTick(
        () -> {
          if (LEFT_SINCE_COLLECTION.get() >= WORTH_COLLECTING) {
            LEFT_SINCE_COLLECTION.set(0);
            System.gc();
          }
        });
  }

  private final long address;
  private final long bytes;
  private final AtomicInteger holds = new AtomicInteger(1);
  private AutoCloseable owner;
  private Budget budget;
  private boolean counted = true;
  private volatile Claim claim;

  /** Takes over {@code owner}, which may be null. */
  public Block(long address, long bytes, AutoCloseable owner) {
    this.address = address;
    this.bytes = bytes;
    this.owner = owner;
    Usage.add(bytes);
  }

  public long address() {
    return address;
  }

  public long bytes() {
    return bytes;
  }

  /** Notes that the caller charged these bytes to {@code next}, and refunds any earlier charge. */
  public synchronized void chargedTo(Budget next) {
    if (budget != null) {
      budget.refund(bytes);
    }
    budget = next;
  }

  /** Whether the memory is a pool's, so that no owner waits to hear of its release. */
  public boolean isPooled() {
    return owner instanceof Pooled;
  }

  /** The claim on foreign memory, which this makes if need be; null if it needs none. */
  public Claim claim() {
    if (isPooled() || bytes == 0 || owner instanceof Claim.Exclusive) {
      return null;
    }
    synchronized (this) {
      if (claim == null) {
        claim = new Claim(address, bytes, owner);
      }
      return claim;
    }
  }

  /** Ends any claim, as no batch reads the memory any more, although it may still be held. */
  public void unclaim() {
    if (claim != null) {
      claim.end(null);
    }
  }

  /** The owner, if the block has just one hold; else null. */
  AutoCloseable soleOwner() {
    return holds.get() == 1 ? owner : null;
  }

  /** Ends this block after its memory was enlarged, and moves its hold and charge to a new one. */
  synchronized Block replaceWith(long start, long size, Pooled allocation) {
    Budget charged = budget;
    budget = null;
    owner = null;
    holds.set(0);
    uncount();
    Block next = new Block(start, size, allocation);
    next.chargedTo(charged);
    return next;
  }

  /** Whether the last hold has gone, which is for good. */
  public boolean isReleased() {
    return holds.get() == 0;
  }

  /** Adds a hold, unless the last one has gone. */
  public boolean tryRetain() {
    return holds.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  /** Ends one hold. A failure of the owner's {@code close()} is thrown, unchecked. */
  public void release() {
    if (holds.decrementAndGet() != 0) {
      return;
    }
    AutoCloseable closing = owner;
    owner = null;
    if (closing instanceof Pooled allocation) {
      // Recycle before the refund, so that a worker that was waiting for room reuses this memory.
      try {
        allocation.close();
      } finally {
        uncount();
      }
    } else {
      uncount();
      boolean deferred = claim != null && claim.end(closing);
      if (closing != null && !deferred) {
        Leases.closeOutsideSweep(closing);
      }
    }
  }

  /**
   * Ends one hold once {@code witness} is unreachable: for memory that a thread may still write
   * through it. The bytes stop counting as in use at once.
   */
  public void leaveToCollector(Object witness) {
    uncount();
    LEFT_SINCE_COLLECTION.addAndGet(bytes);
    Usage.addAwaitingCollection(bytes);
    Janitor.whenUnreachable(
        witness,
        () -> {
          Usage.addAwaitingCollection(-bytes);
          release();
        });
  }

  private synchronized void uncount() {
    if (counted) {
      counted = false;
      Usage.add(-bytes);
    }
    chargedTo(null);
  }
}
