package org.pybridge.internal.engine;

import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Bytes;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.Pool;

/**
 * The allocator of one batch while its source fills it. It charges each block to the loader's
 * budget, and waits while there is no room. {@link Starvation} says when it may overdraw instead.
 *
 * <p>The source's helper threads may call it too.
 */
final class BatchAllocator implements Allocator {
  /**
   * The ticket of a batch that a resume discards. All workers replay at once, so it never waits.
   */
  static final long REPLAYED = -2;

  private static final long LONGEST_NAP_NANOS = 20_000_000;

  /** A batch behind others in the {@link RoomQueue} is woken when its turn comes. */
  private static final long QUEUED_NAP_NANOS = 5_000_000_000L;

  private final Epoch epoch;
  private final Lane lane;
  private final Pool pool;
  private final Budget budget;
  private final long ticket;

  /** The bytes that this batch has charged to the budget. */
  private long charged;

  private volatile boolean ended;

  BatchAllocator(Epoch epoch, Lane lane, Pool pool, long ticket) {
    this.epoch = epoch;
    this.lane = lane;
    this.pool = pool;
    this.budget = epoch.budget;
    this.ticket = ticket;
  }

  /** Gives up on the batch: a thread that still waits for room throws. */
  void end() {
    ended = true;
    lane.wakeIfBlocked();
  }

  @Override
  public synchronized Block allocate(long bytes) {
    charge(bytes);
    return take(bytes, false);
  }

  @Override
  public synchronized Block allocateUnpinned(long bytes) {
    charge(bytes);
    return take(bytes, true);
  }

  @Override
  public long largestPack() {
    return pool.isPinned() ? budget.limit() / 8 / epoch.lanes.length : 0;
  }

  @Override
  public synchronized Block pack(long bytes) {
    budget.overdraw(bytes);
    charged += bytes;
    return take(bytes, false);
  }

  /**
   * Starts a little above the field's size in the worker's last batch, so it rarely has to grow.
   */
  @Override
  public synchronized Block allocateGrowing(String field, RaggedPart part, long bytes) {
    long last = lane.last == null ? 0 : lane.last.bytesOf(field, part);
    return allocate(Math.max(bytes, Math.min(last + last / 8, spareAllowance())));
  }

  @Override
  public synchronized void adopt(Block block) {
    charge(block.bytes());
    block.chargedTo(budget);
  }

  @Override
  public boolean tracksWrites() {
    return epoch.trail.check.thorough;
  }

  @Override
  public synchronized void recount(long bytes) {
    charged = bytes;
  }

  /**
   * A small field is copied to a pooled block, and both blocks count during the copy. A large one
   * is enlarged in place, which needs room only for the difference. The nearer the batch is to the
   * limit, the less spare capacity the field gets.
   */
  @Override
  public synchronized void enlarge(Growable tensor, long needed, long wanted) {
    Block old = tensor.block();
    long left = Math.max(budget.limit() - charged + old.bytes() - needed, 0);
    long spare = Math.min(Math.max(needed / 16, spareAllowance() + old.bytes() - needed), left / 2);
    long bytes = Math.min(wanted, needed + spare);
    boolean small = bytes <= budget.limit() / 8;
    if (small && bytes <= budget.limit() - charged && budget.tryCharge(bytes)) {
      charged += bytes - old.bytes();
      tensor.move(take(bytes, false));
      return;
    }
    Leases.sweep(); // A Python function that was passed the field may have ended its lease.
    if (Pool.canEnlarge(old)) {
      charge(bytes - old.bytes());
      try {
        tensor.enlargeInPlace(pool, bytes);
      } catch (RuntimeException | Error e) {
        refund(bytes - old.bytes());
        throw e;
      }
    } else if (bytes <= budget.limit() - charged) {
      charge(bytes);
      charged -= old.bytes();
      tensor.move(take(bytes, !small));
    } else {
      // The old block is pinned (and then small), or a Python function still holds it. It is no
      // longer counted, since counting both would fail a batch that fits the limit.
      old.chargedTo(null);
      charged -= old.bytes();
      charge(bytes);
      tensor.move(take(bytes, true));
    }
  }

  /** Returns a block for bytes that are charged already. */
  private Block take(long bytes, boolean enlargeable) {
    Block block;
    try {
      block = enlargeable ? pool.takeEnlargeable(bytes) : pool.take(bytes);
    } catch (RuntimeException | Error e) {
      refund(bytes);
      throw e;
    }
    block.chargedTo(budget);
    return block;
  }

  private void refund(long bytes) {
    charged -= bytes;
    budget.refund(bytes);
  }

  /** Spare capacity is free to take while the whole batch is under an eighth of the limit. */
  private long spareAllowance() {
    return budget.limit() / 8 - charged;
  }

  private void charge(long bytes) {
    if (bytes > budget.limit() - charged) {
      throw new LoaderException(
          LoaderException.Kind.MEMORY_LIMIT,
          "A batch needs at least %s (%d bytes), and this loader's memory_limit is %s (%d bytes). Make smaller batches, or raise memory_limit."
              .formatted(
                  Bytes.format(charged + bytes),
                  charged + bytes,
                  Bytes.format(budget.limit()),
                  budget.limit()));
    }
    Leases.sweepBefore(bytes);
    if (!tryCharge(bytes)) {
      awaitRoom(bytes);
    }
    charged += bytes;
  }

  /** A batch that has not begun leaves the room to those that Python needs sooner. */
  private boolean tryCharge(long bytes) {
    return (charged > 0 || epoch.room.mayTake(ticket, epoch.cursor())) && budget.tryCharge(bytes);
  }

  private void awaitRoom(long bytes) {
    Lane.Blocked blocked = new Lane.Blocked(Thread.currentThread(), ticket, charged + bytes);
    lane.blocked = blocked;
    lane.idle.start();
    try {
      epoch.room.join(blocked);
      for (long nap = 200_000; ; nap = Math.min(2 * nap, LONGEST_NAP_NANOS)) {
        Leases.sweep();
        if (ended || epoch.isCancelled()) {
          throw new CancellationException("The loader no longer wants this batch");
        } else if (tryCharge(bytes)) {
          return;
        } else if (ticket == REPLAYED || Starvation.mayOverdraw(epoch, lane, blocked)) {
          budget.overdraw(bytes);
          return;
        }
        boolean interrupted = Thread.interrupted();
        LockSupport.parkNanos(epoch.room.hasEarlier(ticket) ? QUEUED_NAP_NANOS : nap);
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    } finally {
      lane.idle.stop();
      lane.blocked = null;
      epoch.room.leave(blocked);
    }
  }
}
