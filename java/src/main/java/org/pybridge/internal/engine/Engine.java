package org.pybridge.internal.engine;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.pybridge.internal.Mask;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Planner;
import org.pybridge.internal.launch.SourceFactory;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.Malloc;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Supply;
import org.pybridge.internal.methods.Schemas;
import org.pybridge.internal.wire.Failure;

/**
 * The Java side of a {@code Loader}: its workers, pool and limit. Any thread may call it, and no
 * call blocks for long, so that Python can handle signals.
 */
public final class Engine {
  private static final long INTERRUPT_EVERY_MILLIS = 50;

  /** How long exit waits for a {@code close()} that is under way, which may be saving something. */
  private static final long CLOSING_AT_EXIT_MILLIS = 3000;

  /** The engines that have a worker whose source is not closed yet. */
  private static final Set<Engine> OPEN = ConcurrentHashMap.newKeySet();

  /** For the source's failures. */
  public final Mask mask;

  // Written only by the one thread that takes batches.
  private long batches;
  private long bytes;
  private long waitNanos;

  private final Worker[] workers;
  private final Budget budget;
  private final Pool pool;
  private final int prefetch;
  private final AtomicInteger running;
  private Inquiry size;
  private Epoch current;
  private boolean closed;
  private Throwable closeFailure;
  private volatile boolean waitedFor;

  /**
   * Starts {@code count} workers. A negative {@code prefetch} chooses the depth by the batches'
   * size, and a null {@code supply} means the C heap.
   */
  public Engine(SourceFactory factory, int count, int prefetch, long limit, Supply supply) {
    this.prefetch = prefetch;
    mask = factory.mask;
    budget = new Budget(limit);
    pool = new Pool(supply == null ? Malloc.HEAP : supply, limit);
    running = new AtomicInteger(count);
    workers = new Worker[count];
    for (int i = 0; i < count; i++) {
      workers[i] =
          new Worker(i, factory, prefetch != 0, pool, this::noteCloseFailure, this::noteEnd);
    }
    OPEN.add(this);
    try {
      for (Worker worker : workers) {
        worker.thread.start();
      }
    } catch (OutOfMemoryError e) {
      stop();
      OPEN.remove(this);
      throw e;
    }
  }

  /**
   * Closes every engine, dropped ones too, as Python exits. Workers get {@code millis} to return
   * from their sources, unless an earlier {@link #close} has waited for them already. A source's
   * own {@code close()} gets longer.
   */
  public static void closeAll(long millis) throws InterruptedException {
    long start = System.nanoTime();
    try {
      HeapReserve.release();
      Engine[] engines = OPEN.toArray(new Engine[0]);
      for (Engine engine : engines) {
        engine.stop();
      }
      for (Engine engine : engines) {
        if (!engine.waitedFor) {
          engine.close(Math.max(0, millis - (System.nanoTime() - start) / 1_000_000));
        }
      }
      while (anyIsClosing(engines)
          && System.nanoTime() - start < CLOSING_AT_EXIT_MILLIS * 1_000_000) {
        Thread.sleep(5);
      }
    } catch (OutOfMemoryError e) {
      // The sources stay open, and the exit goes on.
    } finally {
      // Only now, or a source's close() could take it.
      HeapReserve.releaseForExit();
    }
  }

  private static boolean anyIsClosing(Engine[] engines) {
    for (Engine engine : engines) {
      for (Worker worker : engine.workers) {
        if (worker.isClosing()) {
          return true;
        }
      }
    }
    return false;
  }

  /** Returns the slot of a lease whose end stops this engine. Python ties it to its loader. */
  public int lease() {
    return Leases.open(this::stop);
  }

  /** Call it before any work for a source. Returns null, or the failure if the heap is full. */
  public static Failure reserveHeap() {
    try {
      HeapReserve.keep();
      return null;
    } catch (OutOfMemoryError e) {
      HeapReserve.release();
      return Failure.of(e);
    }
  }

  /** Asks for the rows of a counted source, or joins a call that has. */
  public synchronized Inquiry askSize() {
    if (size == null || size.isSpent()) {
      size = workers[0].ask((dataset, rows) -> rows.complete(Planner.rowsOf(dataset)));
    }
    return size;
  }

  /** Asks for the source's columns. That may read its first rows, and so use up a live iterator. */
  public Inquiry askSchema(String label) {
    return workers[0].ask((dataset, schema) -> schema.complete(Schemas.of(dataset, label)));
  }

  /** Starts an epoch, and cancels the one before it. */
  public Epoch begin(Plan plan) {
    Lane[] lanes = Stream.of(workers).map(w -> new Lane(w.thread, w.idle)).toArray(Lane[]::new);
    Epoch epoch = new Epoch(plan, budget, lanes, prefetch);
    Epoch ended;
    synchronized (this) {
      ended = closed ? epoch : current;
      current = epoch;
      for (Worker worker : workers) {
        worker.serve(epoch);
      }
    }
    if (ended != null) {
      ended.cancel();
    }
    return epoch;
  }

  /** Adds a batch that Python has taken to the {@link #stats}. */
  public void countBatch(long payloadBytes) {
    batches++;
    bytes += payloadBytes;
  }

  /** Adds time that Python has waited to the {@link #stats}. */
  public void countWait(long nanos) {
    waitNanos += nanos;
  }

  /**
   * Returns the batches and bytes taken, Python's waiting time, and a worker's mean, in
   * nanoseconds.
   */
  public long[] stats() {
    long idle = Stream.of(workers).mapToLong(worker -> worker.idle.nanos()).sum();
    return new long[] {batches, bytes, waitNanos, idle / workers.length};
  }

  /** Stops the workers, and returns whether they ended in time. It may be called again. */
  public boolean close(long millis) throws InterruptedException {
    long deadline = System.nanoTime() + millis * 1_000_000;
    if (millis > 0) {
      waitedFor = true;
    }
    stop();
    boolean ended = true;
    for (Worker worker : workers) {
      // A Python function may close the loader from a worker's thread, which cannot join itself.
      if (worker.thread != Thread.currentThread()) {
        while (worker.thread.isAlive() && deadline - System.nanoTime() > 0) {
          worker.thread.join(INTERRUPT_EVERY_MILLIS);
          worker.stop();
        }
        ended &= !worker.thread.isAlive();
      }
    }
    try {
      Leases.settleWithoutClosing();
      Pool.SHARED.trim();
    } catch (OutOfMemoryError e) {
      // The janitor does both, once there is heap again.
    }
    return ended;
  }

  /** Returns, once, what closing a source or an abandoned iterator threw; else null. */
  public Failure takeCloseFailure() {
    Throwable failure;
    synchronized (this) {
      failure = closeFailure;
      closeFailure = null;
    }
    return failure == null ? null : Failure.of(failure, mask);
  }

  /** Interrupts workers that still wait in an earlier epoch, abandoned this long ago. */
  public void interruptStuckWorkers(long nanosSinceAbandoned) {
    try {
      for (Worker worker : workers) {
        worker.interruptIfStuck(nanosSinceAbandoned);
      }
    } catch (OutOfMemoryError e) {
      // A source has filled the heap. Python's next wait tries again.
    }
  }

  private void stop() {
    Epoch epoch;
    synchronized (this) {
      closed = true;
      epoch = current;
    }
    if (epoch != null) {
      epoch.cancel();
    }
    for (Worker worker : workers) {
      worker.stop();
    }
    try {
      pool.close();
    } catch (OutOfMemoryError e) {
      // Closing the sources may free the heap, and the end of this engine's lease tries again.
    }
  }

  private void noteEnd() {
    if (running.decrementAndGet() == 0) {
      OPEN.remove(this);
    }
  }

  private void noteCloseFailure(Throwable failure) {
    Throwable first;
    synchronized (this) {
      first = closeFailure;
      closeFailure = first == null ? failure : first;
    }
    if (first != null && first != failure) {
      first.addSuppressed(failure);
    }
  }
}
