package org.pybridge.internal.wire;

import static org.pybridge.internal.Access.INSIDES;

import java.util.List;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Leases;

/**
 * Python's hold on one tensor's block. {@link Leases} runs it once, when the lease has ended.
 *
 * @param name the tensor's field, for error messages
 */
public record Lease(String name, Block block, Receipt receipt) implements Runnable {
  /** What the leases of one parcel share. It is small, because one kept tensor keeps it alive. */
  static final class Receipt {
    /** Null for a parcel that no loader made. */
    private final Budget budget;

    private volatile boolean delivered;

    Receipt(Budget budget) {
      this.budget = budget;
    }

    /** Counts the leases' bytes as held by Python, until each lease ends. */
    void deliver(long bytes) {
      budget.addHeld(bytes);
      delivered = true;
    }
  }

  /** The open leases that Python has received from the loader with this budget. */
  public static List<Lease> delivered(Budget budget) {
    return Leases.list(Lease.class).stream()
        .filter(lease -> lease.receipt.budget == budget && lease.receipt.delivered)
        .toList();
  }

  /** Returns the slot. With {@code keep} the tensor stays usable; otherwise it is handed over. */
  int open(Tensor tensor, boolean keep) {
    Block hold = keep ? INSIDES.retain(tensor) : INSIDES.handOver(tensor);
    try {
      return Leases.open(this);
    } catch (RuntimeException | Error e) {
      hold.release();
      throw e;
    }
  }

  @Override
  public void run() {
    // Release first. Bytes that are still charged but no longer held by Python look like a
    // prefetched batch's, and a waiting worker would overdraw the budget for nothing.
    block.release();
    if (receipt.delivered) {
      receipt.budget.addHeld(-block.bytes());
    }
  }
}
