package org.pybridge;

import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.Block;
import org.pybridge.internal.Budget;
import org.pybridge.internal.Bytes;
import org.pybridge.internal.Leases;
import org.pybridge.internal.Pool;

/**
 * One batch's share of a loader's memory, while it is being filled.
 *
 * <p>Later batches may have taken the room that the next one in turn needs. So that one may
 * overdraw while Python waits for it, provided it fits beside what Python itself holds. So may a
 * later one, if the one in turn is held up by another thread.
 */
final class Claim implements Allocator {
  private static final long LONGEST_NAP_NANOS = 20_000_000;

  private final Epoch epoch;
  private final Lane lane;
  private final Pool pool;
  private final Budget budget;
  private final long ticket;
  private long own;
  private volatile boolean over;

  Claim(Epoch epoch, Lane lane, Pool pool, long ticket) {
    this.epoch = epoch;
    this.lane = lane;
    this.pool = pool;
    this.budget = epoch.budget;
    this.ticket = ticket;
  }

  Budget budget() {
    return budget;
  }

  /** Fails any thread that still waits for room. */
  void end() {
    over = true;
  }

  @Override
  public synchronized Block allocate(long bytes) {
    charge(bytes);
    return take(bytes, false);
  }

  /** Starts at the size that the field had in the lane's last batch, which spares it regrowing. */
  @Override
  public synchronized Block allocateGrowing(String name, Layout.Role role, long bytes) {
    long last = lane.last == null ? 0 : lane.last.bytesOf(name, role);
    return allocate(Math.max(bytes, Math.min(last + last / 8, roomy())));
  }

  @Override
  public synchronized void adopt(Block block) {
    charge(block.bytes());
    block.chargedTo(budget);
  }

  /**
   * A small field moves to warm memory, and both blocks count meanwhile. Any other is enlarged in
   * place, which needs room only for the difference. Near the limit, little is spare.
   */
  @Override
  public synchronized void enlarge(Region region, long needed, long wanted) {
    Block old = region.block();
    long left = Math.max(budget.limit() - own + old.bytes() - needed, 0);
    long spare = Math.min(Math.max(needed / 16, roomy() + old.bytes() - needed), left / 2);
    long bytes = Math.min(wanted, needed + spare);
    boolean small = bytes <= budget.limit() / 8;
    if (small && bytes <= budget.limit() - own && budget.tryCharge(bytes)) {
      own += bytes - old.bytes();
      region.move(take(bytes, false));
      return;
    }
    Leases.sweep(); // A function that was shown the field has most likely let go of it.
    if (Pool.canEnlarge(old)) {
      charge(bytes - old.bytes());
      try {
        region.enlargeInPlace(pool, bytes);
      } catch (RuntimeException | Error e) {
        refund(bytes - old.bytes());
        throw e;
      }
    } else if (bytes <= budget.limit() - own) {
      charge(bytes);
      own -= old.bytes();
      region.move(take(bytes, !small));
    } else {
      // Pinned, and so small, or kept by a function. To count it would fail a batch that fits.
      old.chargedTo(null);
      own -= old.bytes();
      charge(bytes);
      region.move(take(bytes, true));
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
    own -= bytes;
    budget.refund(bytes);
  }

  /** The bytes that this batch may spend on spare capacity without a thought. */
  private long roomy() {
    return budget.limit() / 8 - own;
  }

  private void charge(long bytes) {
    if (bytes > budget.limit() - own) {
      throw new Refusal(
          Refusal.Kind.MEMORY_LIMIT,
          "A batch needs at least %s (%d bytes), and this loader's memory_limit is %s (%d bytes). Make smaller batches, or raise memory_limit."
              .formatted(
                  Bytes.format(own + bytes),
                  own + bytes,
                  Bytes.format(budget.limit()),
                  budget.limit()));
    }
    Leases.sweepBefore(bytes);
    if (!budget.tryCharge(bytes)) {
      awaitRoom(bytes);
    }
    own += bytes;
  }

  private void awaitRoom(long bytes) {
    Lane.Blocked blocked = new Lane.Blocked(Thread.currentThread(), ticket, own + bytes);
    lane.blocked = blocked;
    lane.idle.start();
    try {
      // Python ends a lease without telling anyone, so this looks again from time to time.
      for (long nap = 200_000; ; nap = Math.min(2 * nap, LONGEST_NAP_NANOS)) {
        Leases.sweep();
        if (over || epoch.isCancelled()) {
          throw new CancellationException("The loader no longer wants this batch");
        } else if (budget.tryCharge(bytes)) {
          return;
        } else if ((epoch.isAwaited(ticket) || lane.excused == ticket)
            && epoch.fitsBesidePython(blocked)) {
          budget.overdraw(bytes);
          return;
        }
        boolean interrupted = Thread.interrupted();
        LockSupport.parkNanos(nap);
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    } finally {
      lane.idle.stop();
      lane.blocked = null;
    }
  }
}
