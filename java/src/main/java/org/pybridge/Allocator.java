package org.pybridge;

import org.pybridge.internal.Block;
import org.pybridge.internal.Leases;
import org.pybridge.internal.Pool;

/** Where a batch gets its memory, and whose limit it counts against. */
interface Allocator {
  /** For tensors and batches that no loader made. */
  Allocator UNLIMITED =
      bytes -> {
        Leases.sweepBefore(bytes);
        return Pool.SHARED.take(bytes);
      };

  /** Returns a block, waiting for room if need be. */
  Block allocate(long bytes);

  /** Returns a block for a ragged field's values or offsets, which start out with {@code bytes}. */
  default Block allocateGrowing(String name, Layout.Role role, long bytes) {
    return allocate(bytes);
  }

  /** Counts a block from elsewhere, waiting for room if need be. */
  default void adopt(Block block) {}

  /** Gives a region a block of at least {@code needed} bytes, and up to {@code wanted}. */
  default void enlarge(Region region, long needed, long wanted) {
    region.move(allocate(wanted));
  }
}
