package org.pybridge.internal.vectors;

import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferLedger;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.pybridge.DType;
import org.pybridge.Tensor;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.memory.Claim;

/**
 * Moves buffers out of one record batch and into tensors.
 *
 * <p>Torch writes to what it is given and keeps it for as long as it likes. So an allocation may
 * move only if Arrow made it, as foreign memory may be mapped read-only, and only if the root has
 * every reference to it, as another holder may refill it or read it again.
 */
final class Sharing {
  private static final String FOREIGN = "org.apache.arrow.memory.ForeignAllocationManager";

  private final AllocatorHolds holds;

  /** Whether the reader is known to keep no buffer without a reference, to write to it later. */
  private final boolean exclusive;

  /** For each allocation, the references that are not the root's, before any tensor took one. */
  private final IdentityHashMap<ReferenceManager, Integer> otherHolders = new IdentityHashMap<>(4);

  Sharing(List<FieldVector> all, AllocatorHolds holds, boolean exclusive) {
    this.holds = holds;
    this.exclusive = exclusive;
    for (FieldVector vector : all) {
      for (ArrowBuf buffer : buffersOf(vector)) {
        otherHolders.compute(
            buffer.getReferenceManager(),
            (memory, left) -> (left == null ? memory.getRefCount() : left) - 1);
      }
    }
  }

  /**
   * Returns a tensor, which the caller closes, over values that the vector then no longer has. It
   * is null unless the column is dense, and is the vector's own memory.
   */
  Tensor take(FieldVector vector, Column column) {
    long[] shape = {column.size()};
    for (; column instanceof Column.Lists lists && lists.length() >= 0; column = lists.items()) {
      shape = Arrays.copyOf(shape, shape.length + 1);
      shape[shape.length - 1] = lists.length();
    }
    while (!vector.getChildrenFromFields().isEmpty()) {
      vector = vector.getChildrenFromFields().get(0);
    }
    return column instanceof Column.Numbers numbers
            && vector instanceof BaseFixedWidthVector values
            && mayTake(values, numbers)
        ? move(values, numbers.dtype(), shape)
        : null;
  }

  private boolean mayTake(BaseFixedWidthVector vector, Column.Numbers numbers) {
    return numbers.address() == vector.getDataBuffer().memoryAddress()
        && numbers.address() % numbers.stride() == 0
        && numbers.nulls() == null
        && numbers.size() > 0
        && vector.getDataBuffer().getReferenceManager() instanceof BufferLedger ledger
        && otherHolders.getOrDefault(ledger, 1) == 0
        && ledger.getAccountedSize() > 0 // Otherwise another allocator owns it.
        && !ledger.getAllocationManager().getClass().getName().equals(FOREIGN);
  }

  private Tensor move(BaseFixedWidthVector vector, DType dtype, long[] shape) {
    ArrowBuf data = vector.getDataBuffer();
    long address = data.memoryAddress();
    ReferenceManager memory = data.getReferenceManager();
    memory.retain();
    holds.retain();
    try {
      detach(vector);
      return Tensor.wrap(address, dtype, shape, ownerOf(memory, holds, exclusive));
    } catch (RuntimeException | Error e) {
      release(memory, holds);
      throw e;
    }
  }

  private static AutoCloseable ownerOf(
      ReferenceManager memory, AllocatorHolds holds, boolean exclusive) {
    return exclusive
        ? (Claim.Exclusive) () -> release(memory, holds)
        : () -> release(memory, holds);
  }

  private static void release(ReferenceManager memory, AllocatorHolds holds) {
    try (holds) {
      memory.release();
    }
  }

  /** A reader that allocated its vector once may go on to set() values, so it gets new room. */
  private static void detach(BaseFixedWidthVector vector) {
    ArrowBuf data = vector.getDataBuffer();
    ArrowBuf validity = vector.getValidityBuffer();
    // allocateNew() puts validity after the data; in a loaded message it comes first or apart.
    if (validity.getReferenceManager() == data.getReferenceManager()
        && validity.memoryAddress() > data.memoryAddress()) {
      int count = vector.getValueCount();
      vector.allocateNew(vector.getValueCapacity());
      vector.setValueCount(count);
    } else {
      vector.clear();
    }
  }

  /** A list's getFieldBuffers() throws if it is empty and has no offsets. */
  private static List<ArrowBuf> buffersOf(FieldVector vector) {
    return vector instanceof ListVector || vector instanceof LargeListVector
        ? List.of(vector.getValidityBuffer(), vector.getOffsetBuffer())
        : vector.getFieldBuffers();
  }
}
