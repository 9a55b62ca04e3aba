package org.pybridge.internal.wire;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Arrays;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.memory.RawMemory;

/**
 * A batch's small tensors, copied end to end so that one copy takes them all to a GPU.
 *
 * <p>The widest types come first, which aligns each tensor with no padding, so a pack counts no
 * more against the limit than the tensors that it replaces. The layout and the shapes alone decide
 * the offsets: Python keeps its views for as long as those stay the same.
 *
 * @param offsets by the index of the part; negative for one that is not in the pack
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record Pack(Tensor tensor, long[] offsets) {
  /** In place of a lease's slot, for a tensor whose "address" is its offset in the pack. */
  static final long NO_SLOT = -1;

  /** Copying this much on the host takes about as long as starting one copy to a GPU. */
  private static final long LARGEST = 64 << 10;

  /** With fewer, the kernels that unpack them cost more than the copies that they save. */
  private static final int FEWEST = 8;

  /** Returns a pack whose tensor the caller closes, or null if there is no gain in one. */
  static Pack of(List<Layout.Part> parts, List<Tensor> tensors, Allocator allocator) {
    long room = allocator.largestPack();
    if (room == 0 || tensors.size() < FEWEST) {
      return null;
    }
    long[] offsets = new long[tensors.size()];
    Arrays.fill(offsets, -1);
    long end = 0;
    int count = 0;
    for (int width = Long.BYTES; width > 0; width /= 2) {
      for (int i = 0; i < offsets.length; i++) {
        Layout.Part part = parts.get(i);
        long bytes = INSIDES.bytes(tensors.get(i));
        boolean fits = bytes > 0 && bytes <= Math.min(LARGEST, room - end);
        if (fits && INSIDES.width(part.dtype()) == width && !part.role().isText()) {
          INSIDES.checkUsable(tensors.get(i));
          offsets[i] = end;
          end += bytes;
          count++;
        }
      }
    }
    if (count < FEWEST) {
      return null;
    }
    Tensor tensor = INSIDES.newTensor(DType.UINT8, new long[] {end}, end, allocator.pack(end));
    return new Pack(tensor, offsets);
  }

  boolean has(int part) {
    return part < offsets.length && offsets[part] >= 0;
  }

  /** Copies a part into the pack, ends Java's use of it, and returns its offset. */
  long moveIn(int part, Tensor source) {
    var hold = INSIDES.handOver(source);
    try {
      long target = INSIDES.address(tensor) + offsets[part];
      RawMemory.copy(INSIDES.address(source), target, INSIDES.bytes(source));
    } finally {
      try {
        hold.release();
      } catch (RuntimeException e) {
        // As when a lease ends: an owner that fails to close does not fail the batch.
        Janitor.report(e);
      }
    }
    return offsets[part];
  }
}
