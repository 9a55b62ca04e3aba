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
    Block block;
    try {
      block = pool.take(bytes);
    } catch (RuntimeException | Error e) {
      own -= bytes;
      budget.refund(bytes);
      throw e;
    }
    block.chargedTo(budget);
    return block;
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

  /** The old block is about to go, so it no longer counts; near the limit, little is spare. */
  @Override
  public synchronized Block replace(Block old, long needed, long wanted) {
    old.chargedTo(null);
    own -= old.bytes();
    long left = Math.max(budget.limit() - own - needed, 0);
    long spare = Math.min(Math.max(needed / 16, roomy() - needed), left / 2);
    return allocate(Math.min(wanted, needed + spare));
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
