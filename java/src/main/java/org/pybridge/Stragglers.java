package org.pybridge;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.internal.Block;

/**
 * Keeps memory from being reused under threads that outlive a source's call.
 *
 * <p>When one task of a parallel stream throws, its siblings go on writing, while the exception
 * closes tensors on its way up. So a worker holds back each closed tensor that another thread has
 * used, until it knows how the call ended. An instance belongs to one worker's thread.
 */
final class Stragglers {
  private static final long MOST_HELD_BACK = 256L << 20;
  private static final ThreadLocal<Stragglers> CURRENT = new ThreadLocal<>();

  private record Closed(Tensor tensor, Block block) {}

  private final List<Closed> heldBack = new ArrayList<>();
  private long bytes;

  private volatile boolean distrusted;

  /** Starts holding back what the calling thread closes. */
  void watchThisThread() {
    CURRENT.set(this);
  }

  /** Any thread may call it: an interrupted source may return without waiting for its threads. */
  void distrust() {
    distrusted = true;
  }

  void trust() {
    distrusted = false;
  }

  boolean isDistrusted() {
    return distrusted;
  }

  /** Ends the hold of a tensor that another thread has used. */
  static void release(Tensor tensor, Block block) {
    Stragglers stragglers = CURRENT.get();
    if (stragglers == null) {
      block.release();
      return;
    }
    if (stragglers.bytes > MOST_HELD_BACK) {
      stragglers.threw();
    }
    stragglers.heldBack.add(new Closed(tensor, block));
    stragglers.bytes += block.bytes();
  }

  /** As {@link #returned}, for the calling thread, if it is a worker. */
  static void returnedHere() {
    Stragglers stragglers = CURRENT.get();
    if (stragglers != null) {
      stragglers.returned();
    }
  }

  /** The source returned, so its threads have finished: the memory can be reused. */
  void returned() {
    if (distrusted) {
      threw();
    }
    while (!heldBack.isEmpty()) {
      heldBack.remove(heldBack.size() - 1).block().release();
    }
    bytes = 0;
  }

  /** The source threw: the memory stays valid for as long as any thread can reach its tensor. */
  void threw() {
    while (!heldBack.isEmpty()) {
      Closed closed = heldBack.remove(heldBack.size() - 1);
      closed.block().condemn(closed.tensor());
    }
    bytes = 0;
  }
}
