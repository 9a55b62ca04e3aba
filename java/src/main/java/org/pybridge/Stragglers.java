package org.pybridge;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.pybridge.internal.Block;

/**
 * Keeps memory from being reused under threads that outlive a source's call.
 *
 * <p>When one task of a parallel stream throws, its siblings go on writing, while the exception
 * closes tensors on its way up. So a worker holds back each closed tensor that another thread has
 * used, until it knows how the call ended. An instance belongs to one worker.
 *
 * <p>A helping thread may close such a tensor too, and nothing tells whose helper it is. So every
 * worker that is in a call takes a hold. If none is, nobody will learn whether something threw, and
 * the memory is left to the collector.
 */
final class Stragglers {
  private static final long MOST_HELD_BACK = 256L << 20;
  private static final ThreadLocal<Stragglers> CURRENT = new ThreadLocal<>();
  private static final Set<Stragglers> WORKERS = new CopyOnWriteArraySet<>();
  private static final AtomicInteger FAILURES = new AtomicInteger();

  private record Closed(Tensor tensor, Block block) {}

  /** Guarded by {@code this}, like {@link #bytes}. */
  private final List<Closed> heldBack = new ArrayList<>();

  private long bytes;

  /** Cleared before the last look at {@link #heldBack}, so that nothing is added after it. */
  private volatile boolean inCall;

  private volatile boolean distrusted;

  /** How many calls have failed so far. A helper may outlive one, and close its tensors later. */
  static int failures() {
    return FAILURES.get();
  }

  /** Starts holding back what the calling thread closes. */
  void watchThisThread() {
    CURRENT.set(this);
    WORKERS.add(this);
  }

  void unwatch() {
    WORKERS.remove(this);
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

  /**
   * Ends the hold of a tensor that another thread may have used.
   *
   * @param crossed whether a second thread is known to have used it, rather than just able to
   * @param failuresBefore {@link #failures} when it was made
   */
  static void release(Tensor tensor, Block block, boolean crossed, int failuresBefore) {
    Stragglers here = CURRENT.get();
    if (here != null) {
      here.holdBack(tensor, block);
      return;
    }
    boolean inTask = ForkJoinTask.inForkJoinPool();
    if (!block.isPooled() && !(crossed && inTask)) {
      // A source may be waiting for this owner's close(), to reuse the memory.
      block.release();
      return;
    }
    boolean watched = false;
    for (Stragglers worker : WORKERS) {
      watched |= worker.holdBackIfInCall(tensor, block);
    }
    if ((crossed || inTask) && (!watched || failures() != failuresBefore)) {
      block.condemn(tensor);
    } else {
      block.release();
    }
  }

  /** The calling thread, if it is a worker, has finished one call of several. */
  static void returnedHere() {
    Stragglers stragglers = CURRENT.get();
    if (stragglers != null) {
      stragglers.returned();
      stragglers.calling();
    }
  }

  /** The worker is about to call its source. */
  void calling() {
    inCall = true;
  }

  /** The source returned, so its threads have finished: the memory can be reused. */
  void returned() {
    if (distrusted) {
      threw();
    }
    inCall = false;
    for (Closed closed = next(); closed != null; closed = next()) {
      closed.block().release();
    }
  }

  /** The source threw: the memory stays valid for as long as any thread can reach its tensor. */
  void threw() {
    FAILURES.incrementAndGet();
    inCall = false;
    condemnAll();
  }

  private synchronized boolean holdBackIfInCall(Tensor tensor, Block block) {
    boolean taken = inCall && block.tryRetain();
    if (taken) {
      holdBack(tensor, block);
    }
    return taken;
  }

  private synchronized void holdBack(Tensor tensor, Block block) {
    if (bytes > MOST_HELD_BACK) {
      condemnAll();
    }
    heldBack.add(new Closed(tensor, block));
    bytes += block.bytes();
  }

  private void condemnAll() {
    for (Closed closed = next(); closed != null; closed = next()) {
      closed.block().condemn(closed.tensor());
    }
  }

  private synchronized Closed next() {
    if (heldBack.isEmpty()) {
      return null;
    }
    Closed closed = heldBack.remove(heldBack.size() - 1);
    bytes -= closed.block().bytes();
    return closed;
  }
}
