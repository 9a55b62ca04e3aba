package org.pybridge;

import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.pybridge.internal.Leases;
import org.pybridge.internal.Pool;

/** A daemon thread with a source of its own, which it constructs, reads and closes. */
@SuppressWarnings("try")
final class Worker {
  private static final long STUCK_NANOS = 500_000_000;

  /** By then it may be a loop of short waits, which only an interrupt will end. */
  private static final long HOPELESS_NANOS = 10_000_000_000L;

  final Thread thread;
  final Stopwatch idle = new Stopwatch();

  private final int index;
  private final Recipe.Instance source;
  private final Pool pool;
  private final Consumer<Throwable> onCloseFailure;
  private final Runnable onEnd;
  private final Queue<Runnable> jobs = new ConcurrentLinkedQueue<>();
  private volatile boolean stopping;
  private volatile boolean closing;
  private volatile Epoch serving;
  private final Stragglers stragglers = new Stragglers();

  /** Whether an interrupt would end a wait rather than spoil a close. Guarded by {@code this}. */
  private boolean interruptible;

  Worker(
      int index,
      Recipe.Instance source,
      ClassLoader classLoader,
      Pool pool,
      Consumer<Throwable> onCloseFailure,
      Runnable onEnd) {
    this.index = index;
    this.source = source;
    this.pool = pool;
    this.onCloseFailure = onCloseFailure;
    this.onEnd = onEnd;
    thread = new Thread(this::run, "pybridge-worker-" + index);
    thread.setDaemon(true);
    thread.setContextClassLoader(classLoader);
  }

  // Other threads.

  void serve(Epoch epoch) {
    submit(() -> read(epoch, epoch.lanes[index]));
  }

  CompletableFuture<Long> askSize() {
    CompletableFuture<Long> size = new CompletableFuture<>();
    submit(
        () -> {
          try {
            size.complete(source.size());
          } catch (Throwable t) {
            stragglers.threw();
            size.completeExceptionally(t);
          }
        });
    return size;
  }

  /** Asks the thread to close its source and end. The current epoch must be cancelled already. */
  void stop() {
    stopping = true;
    interrupt();
    LockSupport.unpark(thread);
  }

  /** Whether it is in, or on its way to, the {@code close()} of its iterator or source. */
  boolean isClosing() {
    return closing && thread.isAlive();
  }

  /**
   * Ends a wait in an abandoned epoch, which keeps the next from starting.
   *
   * <p>An interrupt closes any channel that the source goes on to use, so the source is then made
   * anew. A worker that computes or reads is left alone. So is one whose wait would not end, if its
   * source has parts that cannot be made anew.
   */
  void interruptIfStuck(long nanosSinceAbandoned) {
    Epoch epoch = serving;
    if (epoch == null || !epoch.isCancelled() || nanosSinceAbandoned < STUCK_NANOS) {
      return;
    }
    synchronized (this) {
      if (interruptible
          && serving == epoch
          && Waits.isWaiting(thread)
          && (source.isWhollyRenewable()
              || nanosSinceAbandoned > HOPELESS_NANOS
              || Waits.endsOnInterrupt(thread))) {
        source.noteInterrupt();
        interrupt();
      }
    }
  }

  private synchronized void interrupt() {
    if (interruptible) {
      stragglers.distrust();
      thread.interrupt();
    }
  }

  private void submit(Runnable job) {
    jobs.add(job);
    LockSupport.unpark(thread);
  }

  // The worker's thread.

  private void run() {
    stragglers.watchThisThread();
    try {
      while (true) {
        setInterruptible(true);
        if (stopping) {
          break;
        }
        Runnable job = jobs.poll();
        if (job == null) {
          LockSupport.park(this);
        } else {
          job.run();
        }
      }
    } finally {
      closeAndReport(source);
      stragglers.unwatch();
      onEnd.run();
    }
  }

  private synchronized void setInterruptible(boolean value) {
    interruptible = value;
    closing = !value || (closing && stopping);
    Thread.interrupted();
  }

  private void read(Epoch epoch, Lane lane) {
    serving = epoch;
    stragglers.trust();
    BatchIterator iterator = null;
    Throwable failure = null;
    boolean placed = epoch.resume == null;
    try {
      // Without prefetch even opening waits for Python; a resume needs all workers at once.
      boolean opensInTurn = placed && !epoch.prefetches();
      if (epoch.isCancelled() || (opensInTurn && !epoch.awaitTurn(lane, index))) {
        throw new CancellationException();
      }
      Shard shard = epoch.plan.shard(index, epoch.lanes.length);
      stragglers.calling();
      iterator = source.forEpoch(epoch.plan).open(shard);
      Objects.requireNonNull(iterator, "open() returned null. Return an iterator.");
      long skipped = placed ? 0 : epoch.resume.skip(index, iterator);
      placed = true;
      stragglers.returned();
      long ticket = skipped * epoch.lanes.length + index;
      while (skipped >= 0
          && epoch.awaitTurn(lane, ticket)
          && fill(epoch, lane, iterator, shard, ticket)) {
        ticket += epoch.lanes.length;
      }
    } catch (Throwable t) {
      Failure.makeRoom();
      failure = t;
    }
    try {
      if (failure != null) {
        stragglers.threw();
        source.explain(failure);
      }
      if (!placed || failure instanceof JavaCppPointers.StillHeld) {
        epoch.abort(failure);
      }
      failure = close(iterator, failure, epoch);
      stragglers.returned();
      // No interrupt can come now. A worker that stops closes its source anyway.
      if (stragglers.isDistrusted() && !stopping) {
        closeAndReport(source::discard);
      }
    } catch (Throwable t) {
      failure = failure == null ? t : failure;
    } finally {
      serving = null;
      epoch.finish(lane, failure);
    }
  }

  private boolean fill(Epoch epoch, Lane lane, BatchIterator iterator, Shard shard, long ticket)
      throws Exception {
    // A source with memory of its own allocates before it calls us, and may reuse what this frees.
    Leases.sweepBefore(lane.last == null ? 0 : lane.last.bytes);
    Claim claim = new Claim(epoch, lane, pool, ticket);
    try (Batch batch = new Batch(claim)) {
      boolean filled;
      try {
        stragglers.calling();
        filled = iterator.nextBatch(batch);
      } catch (Throwable t) {
        Failure.makeRoom();
        claim.end();
        throw t;
      }
      stragglers.returned();
      if (stragglers.isDistrusted()) {
        claim.end();
        throw new CancellationException("The worker was interrupted");
      } else if (filled && shard.wasIgnored()) {
        throw new Refusal(
            Refusal.Kind.SHARDING,
            "The source gave a batch without calling shard.index() or shard.select(), so all %d shards would give the same data. Split the data in open(), or use workers=1 and world_size=1."
                .formatted(shard.count()));
      } else if (filled) {
        epoch.publish(lane, Parcel.seal(batch, claim, epoch.layout));
      }
      return filled;
    }
  }

  /** Returns the lane's failure: the earlier one, or else that of closing. */
  private Throwable close(BatchIterator iterator, Throwable earlier, Epoch epoch) {
    Throwable failure = tryClose(iterator);
    if (failure == null || failure == earlier) {
      return earlier;
    } else if (epoch.isCancelled()) {
      onCloseFailure.accept(failure);
    } else if (earlier != null) {
      earlier.addSuppressed(failure);
    }
    return earlier == null ? failure : earlier;
  }

  private void closeAndReport(AutoCloseable closeable) {
    Throwable failure = tryClose(closeable);
    if (failure != null) {
      source.explain(failure);
      onCloseFailure.accept(failure);
    }
    stragglers.returned();
  }

  private Throwable tryClose(AutoCloseable closeable) {
    setInterruptible(false);
    try {
      if (closeable != null) {
        closeable.close();
      }
      return null;
    } catch (Throwable t) {
      return t;
    }
  }
}
