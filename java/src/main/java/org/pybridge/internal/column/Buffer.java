package org.pybridge.internal.column;

import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.RawMemory;

/** Off-heap bytes of a {@link Workspace}. Nothing checks the use of its address. */
public final class Buffer implements AutoCloseable {
  private final Workspace space;
  private Block block;

  /** Whether a batch has the memory too, and so counts it. */
  private boolean shared;

  /** Null unless it has a finished column's codes: then a hold on what they refer to. */
  Dictionary dictionary;

  Buffer(Workspace space, Block block) {
    this.space = space;
    this.block = block;
  }

  public long address() {
    return block.address();
  }

  public long bytes() {
    return block.bytes();
  }

  /**
   * Makes room for {@code needed} bytes, and keeps the first {@code used}. The address may move.
   */
  public void ensure(long needed, long used) {
    if (needed <= block.bytes()) {
      return;
    }
    // Near the limit, doubling would fail a batch that fits.
    long spare = Math.min(block.bytes(), Math.max(needed / 8, space.limit() / 16));
    Buffer next = space.allocate(Math.max(needed, block.bytes() + spare));
    RawMemory.copy(block.address(), next.address(), used);
    close();
    block = next.block;
  }

  /** A second call does nothing. */
  @Override
  public void close() {
    Block closing = block;
    block = null;
    if (closing != null) {
      space.freed(shared ? 0 : closing.bytes());
      closing.release();
      if (dictionary != null) {
        dictionary.close();
      }
    }
  }

  /** Its memory, of which another worker may take a hold for {@link Workspace#adopt}. */
  public Block block() {
    return block;
  }

  /** Whether a tensor that starts at this address may have the memory, with no copy. */
  public boolean canShare(long start) {
    return !shared && start == block.address();
  }

  /** Returns a further hold for the batch that is being made. The address stays valid here too. */
  public Block share() {
    shared = block.tryRetain();
    space.passedToBatch(block.bytes());
    return block;
  }
}
