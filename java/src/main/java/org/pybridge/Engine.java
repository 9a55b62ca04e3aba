package org.pybridge;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import org.pybridge.internal.Budget;
import org.pybridge.internal.Leases;
import org.pybridge.internal.Pool;
import org.pybridge.internal.Supply;

/**
 * The Java side of a {@code Loader}: its workers, pool and limit. Any thread may call it, and no
 * call blocks for long, so that Python can handle signals.
 */
final class Engine {
  private static final long INTERRUPT_EVERY_MILLIS = 50;
  private static final Set<Engine> OPEN = ConcurrentHashMap.newKeySet();

  /** Counted by the one thread that takes batches. */
  long batches;

  long bytes;
  long waitNanos;

  private final List<Worker> workers = new ArrayList<>();
  private final Budget budget;
  private final Pool pool;
  private final int prefetch;
  private final AtomicReference<Throwable> closeFailure = new AtomicReference<>();
  private CompletableFuture<Long> size;
  private Epoch current;
  private boolean closed;

  /** A negative {@code prefetch} goes by size; a null {@code supply} is the C heap. */
  public Engine(Recipe recipe, int count, int prefetch, long limit, Supply supply) {
    this.prefetch = prefetch;
    budget = new Budget(limit);
    pool = new Pool(supply == null ? Supply.MALLOC : supply, limit);
    for (int i = 0; i < count; i++) {
      Recipe.Instance source = recipe.forWorker(prefetch != 0);
      workers.add(new Worker(i, source, recipe.classLoader(), pool, this::noteCloseFailure));
    }
    OPEN.add(this);
    try {
      workers.forEach(worker -> worker.thread.start());
    } catch (OutOfMemoryError e) {
      stop();
      throw e;
    }
  }

  /** Closes every engine, as Python exits. */
  public static void closeAll(long millis) throws InterruptedException {
    long deadline = System.nanoTime() + millis * 1_000_000;
    List<Engine> engines = List.copyOf(OPEN);
    engines.forEach(Engine::stop);
    for (Engine engine : engines) {
      engine.close(Math.max(0, (deadline - System.nanoTime()) / 1_000_000));
    }
  }

  /** Returns the slot of a lease whose end stops this engine: for a loader that is dropped. */
  public int lease() {
    return Leases.open(this::stop);
  }

  /** Waits a while for a {@link RowSource}'s size, and returns -1 if it is not known yet. */
  public long size(long millis) throws Throwable {
    CompletableFuture<Long> answer;
    synchronized (this) {
      if (size == null) {
        size = workers.get(0).askSize();
      }
      answer = size;
    }
    try {
      return answer.get(millis, TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      return -1;
    } catch (ExecutionException e) {
      synchronized (this) {
        size = null;
      }
      throw e.getCause();
    }
  }

  /** Starts an epoch, and cancels the one before it. */
  public HandOff begin(Plan plan) {
    Failure.keepRoom();
    Lane[] lanes = workers.stream().map(w -> new Lane(w.thread, w.idle)).toArray(Lane[]::new);
    Epoch epoch = new Epoch(plan, budget, lanes, prefetch);
    Epoch ended;
    synchronized (this) {
      ended = closed ? epoch : current;
      current = epoch;
      workers.forEach(worker -> worker.serve(epoch));
    }
    if (ended != null) {
      ended.cancel();
    }
    return new HandOff(this, epoch);
  }

  /** Returns batches, bytes, nanoseconds that Python waited, and those that a worker did. */
  public long[] stats() {
    long idle = workers.stream().mapToLong(worker -> worker.idle.nanos()).sum();
    return new long[] {batches, bytes, waitNanos, idle / workers.size()};
  }

  /** Stops the workers, and returns whether they ended in time. It may be called again. */
  public boolean close(long millis) throws InterruptedException {
    long deadline = System.nanoTime() + millis * 1_000_000;
    stop();
    boolean ended = true;
    for (Worker worker : workers) {
      // A function that a worker calls may close the loader; that worker cannot wait for itself.
      if (worker.thread != Thread.currentThread()) {
        while (worker.thread.isAlive() && deadline - System.nanoTime() > 0) {
          worker.thread.join(INTERRUPT_EVERY_MILLIS);
          worker.stop();
        }
        ended &= !worker.thread.isAlive();
      }
    }
    Leases.settle();
    Pool.SHARED.trim();
    return ended;
  }

  /** Returns, once, what closing a source or an abandoned iterator threw; else null. */
  public Failure takeCloseFailure() {
    Throwable failure = closeFailure.getAndSet(null);
    return failure == null ? null : new Failure(failure);
  }

  void interruptStuckWorkers() {
    workers.forEach(Worker::interruptIfStuck);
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
    workers.forEach(Worker::stop);
    pool.close();
    OPEN.remove(this);
  }

  private void noteCloseFailure(Throwable failure) {
    Throwable first = closeFailure.compareAndExchange(null, failure);
    if (first != null && first != failure) {
      first.addSuppressed(failure);
    }
  }
}
