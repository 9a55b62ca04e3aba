package org.pybridge.internal.memory;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Delays the reuse of a closed tensor's memory while a stray thread may still write to it.
 *
 * <p>When one task of a parallel stream throws, its siblings go on writing, while the exception
 * closes tensors on its way up the stack. So each worker has a quarantine, which holds back every
 * closed tensor that another thread may have used, until the call into the source ends. If the call
 * returns, its helper threads have finished and the memory is released. If it throws, the memory is
 * released only when the collector finds that no thread can reach the tensor.
 *
 * <p>A helper thread may close such a tensor too, and nothing tells which worker it helps. So every
 * worker that is inside a call takes a hold on the block. If none is, the outcome will never be
 * known, and the memory is left to the collector.
 */
public final class Quarantine {
  private static final long MOST_HELD_BACK = 256L << 20;
  private static final ThreadLocal<Quarantine> CURRENT = new ThreadLocal<>();
  private static final Set<Quarantine> WORKERS = ConcurrentHashMap.newKeySet();
  private static final AtomicInteger FAILURES = new AtomicInteger();

  private record Closed(Object tensor, Block block) {}

  /** Guarded by {@code this}, like {@link #bytes}. */
  private final List<Closed> heldBack = new ArrayList<>();

  private long bytes;

  /** Cleared before {@link #heldBack} is emptied, so that no helper adds to it afterwards. */
  private volatile boolean inCall;

  private volatile boolean interrupted;

  /** How many calls have failed so far. A helper may outlive one, and close its tensors later. */
  public static int failures() {
    return FAILURES.get();
  }

  /** The bytes that are held back, or that wait for the collector, in the whole process. */
  public static long totalBytes() {
    long total = Usage.awaitingCollection();
    for (Quarantine worker : WORKERS) {
      synchronized (worker) {
        total += worker.bytes;
      }
    }
    return total;
  }

  /** Starts holding back what the calling thread closes. */
  public void watchThisThread() {
    CURRENT.set(this);
    WORKERS.add(this);
  }

  public void unwatch() {
    WORKERS.remove(this);
  }

  /**
   * Makes a return count as a throw, since an interrupted source may return without waiting for its
   * helpers. Any thread may call it.
   */
  public void noteInterrupt() {
    interrupted = true;
  }

  public void clearInterrupt() {
    interrupted = false;
  }

  public boolean wasInterrupted() {
    return interrupted;
  }

  /**
   * Ends the hold of a tensor that another thread may have used.
   *
   * @param multiThreaded whether a second thread is known to have used it, rather than just able to
   * @param failuresBefore {@link #failures} when it was made
   */
  public static void release(
      Object tensor, Block block, boolean multiThreaded, int failuresBefore) {
    Quarantine here = CURRENT.get();
    if (here != null) {
      here.holdBack(tensor, block);
      return;
    }
    boolean inTask = ForkJoinTask.inForkJoinPool();
    if (!block.isPooled() && !(multiThreaded && inTask)) {
      // A source may be waiting for this owner's close(), to reuse the memory.
      block.release();
      return;
    }
    boolean watched = false;
    for (Quarantine worker : WORKERS) {
      watched |= worker.holdBackIfInCall(tensor, block);
    }
    if ((multiThreaded || inTask) && (!watched || failures() != failuresBefore)) {
      block.leaveToCollector(tensor);
    } else {
      block.release();
    }
  }

  /**
   * The calling thread, if it is a worker, has finished one call of several. Returns false if it
   * was interrupted, in which case the source's threads may still be writing.
   */
  public static boolean returnedHere() {
    Quarantine quarantine = CURRENT.get();
    if (quarantine != null) {
      quarantine.returned();
      quarantine.calling();
    }
    return quarantine == null || !quarantine.wasInterrupted();
  }

  /** As {@link #returnedHere}, for a call that threw, if the worker goes on for now. */
  public static void threwHere() {
    Quarantine quarantine = CURRENT.get();
    if (quarantine != null) {
      quarantine.threw();
      quarantine.calling();
    }
  }

  /** The worker is about to call its source. */
  public void calling() {
    inCall = true;
  }

  /** The source returned, so its threads have finished: the memory can be reused. */
  public void returned() {
    if (interrupted) {
      threw();
    }
    inCall = false;
    for (Closed closed = next(); closed != null; closed = next()) {
      closed.block().release();
    }
  }

  /** The source threw: the memory stays valid for as long as any thread can reach its tensor. */
  public void threw() {
    FAILURES.incrementAndGet();
    inCall = false;
    leaveAllToCollector();
  }

  private synchronized boolean holdBackIfInCall(Object tensor, Block block) {
    boolean taken = inCall && block.tryRetain();
    if (taken) {
      holdBack(tensor, block);
    }
    return taken;
  }

  private synchronized void holdBack(Object tensor, Block block) {
    if (bytes > MOST_HELD_BACK) {
      leaveAllToCollector();
    }
    heldBack.add(new Closed(tensor, block));
    bytes += block.bytes();
  }

  private void leaveAllToCollector() {
    for (Closed closed = next(); closed != null; closed = next()) {
      closed.block().leaveToCollector(closed.tensor());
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
