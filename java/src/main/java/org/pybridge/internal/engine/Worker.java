package org.pybridge.internal.engine;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Inspection;
import org.pybridge.internal.OpenedFiles;
import org.pybridge.internal.Overwritten;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.launch.SourceFactory;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.memory.Writes;
import org.pybridge.internal.pipeline.Stage;
import org.pybridge.internal.wire.Parcel;

/** A daemon thread with a source of its own, which it constructs, reads and closes. */
@SuppressWarnings("try")
final class Worker {
  /** How long a worker may stay in an abandoned epoch before an interrupt is considered. */
  private static final long STUCK_NANOS = 500_000_000;

  /**
   * After this long any wait is interrupted: the source may be in an endless loop of short ones.
   */
  private static final long HOPELESS_NANOS = 10_000_000_000L;

  final Thread thread;
  final Stopwatch idle = new Stopwatch();

  private final int index;
  private final SourceFactory.Instance source;
  private final Pool pool;
  private final Consumer<Throwable> onCloseFailure;
  private final Runnable onEnd;
  private final Queue<Runnable> jobs = new ConcurrentLinkedQueue<>();
  private volatile boolean stopping;
  private volatile boolean closing;
  private volatile Epoch serving;
  private final Quarantine quarantine = new Quarantine();

  /** False during a {@code close()}, which must not be interrupted. Guarded by {@code this}. */
  private boolean interruptible;

  Worker(
      int index,
      SourceFactory.Instance source,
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

  void askSize(SizeRequest size) {
    submit(
        () -> {
          try {
            size.complete(source.size());
          } catch (Throwable t) {
            HeapReserve.release();
            try {
              quarantine.threw();
            } catch (OutOfMemoryError e) {
              // The worker must live on, to serve the next request.
            } finally {
              size.fail(t);
            }
          }
        });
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
   * Interrupts a source that still waits in an abandoned epoch, and so keeps the next from
   * starting.
   *
   * <p>An interrupt closes any NIO channel that the thread goes on to use, so the source is
   * replaced afterwards. A worker that is computing or reading is never interrupted. If the source
   * cannot be fully replaced, it is interrupted only in a wait that the interrupt will end, or as a
   * last resort.
   */
  void interruptIfStuck(long nanosSinceAbandoned) {
    Epoch epoch = serving;
    if (epoch == null || !epoch.isCancelled() || nanosSinceAbandoned < STUCK_NANOS) {
      return;
    }
    synchronized (this) {
      Thread running = ThreadWaits.runningFor(thread);
      if (interruptible
          && serving == epoch
          && ThreadWaits.isWaiting(running)
          && (source.isReplaceable()
              || nanosSinceAbandoned > HOPELESS_NANOS
              || ThreadWaits.endsOnInterrupt(running))) {
        source.noteInterrupt();
        interrupt();
      }
    }
  }

  private synchronized void interrupt() {
    if (interruptible) {
      quarantine.noteInterrupt();
      thread.interrupt();
    }
  }

  private void submit(Runnable job) {
    jobs.add(job);
    LockSupport.unpark(thread);
  }

  // The worker's thread.

  private void run() {
    quarantine.watchThisThread();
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
      try {
        closeAndReport(source);
        quarantine.unwatch();
      } finally {
        onEnd.run();
      }
    }
  }

  private synchronized void setInterruptible(boolean value) {
    interruptible = value;
    closing = !value || (closing && stopping);
    Thread.interrupted();
  }

  /** Reads this worker's shard of one epoch, and always ends its lane. */
  private void read(Epoch epoch, Lane lane) {
    serving = epoch;
    quarantine.clearInterrupt();
    BatchIterator iterator = null;
    Throwable failure = null;
    boolean positioned = epoch.resume == null;
    boolean thorough = epoch.plan.check().thorough;
    Inspection inspection = null;
    try {
      Writes.beginEpoch(thorough);
      // With prefetch=0 even open() waits until Python asks, except in a resume, which needs every
      // worker to take part at once.
      boolean opensOnDemand = positioned && !epoch.prefetches();
      if (epoch.isCancelled() || (opensOnDemand && !awaitStart(epoch, lane, index))) {
        throw new CancellationException();
      }
      Shard shard = epoch.plan.shard(index, epoch.lanes.length);
      inspection = new Inspection(epoch.plan.check(), source.splitsItself() ? shard : null);
      quarantine.calling();
      OpenedFiles.take();
      iterator = source.forEpoch(epoch.plan).open(shard);
      if (index == 0) {
        epoch.trail.files = OpenedFiles.take();
      }
      Objects.requireNonNull(iterator, "open() returned null. Return an iterator.");
      if (epoch.plan.staging() != null) {
        iterator =
            Stage.over(
                iterator,
                epoch.plan.staging(),
                epoch.plan.shardSeed(index),
                new Workspace(epoch.budget, epoch.lanes.length),
                epoch::isCancelled,
                inspection);
      }
      Pass pass = new Pass(iterator, epoch, index, pool, inspection);
      long skipped = positioned ? 0 : epoch.resume.skip(index, pass);
      positioned = true;
      quarantine.returned();
      long ticket = skipped * epoch.lanes.length + index;
      while (skipped >= 0
          && awaitStart(epoch, lane, ticket)
          && fill(epoch, lane, pass, shard, ticket)) {
        ticket += epoch.lanes.length;
      }
    } catch (Throwable t) {
      HeapReserve.release();
      failure = t;
    }
    try {
      if (failure != null) {
        quarantine.threw();
        source.explain(failure);
      }
      if (!positioned || Causes.find(failure, Overwritten.class) != null) {
        epoch.abort(failure);
      }
      failure = close(iterator, failure, epoch);
      failure = close(inspection, failure, epoch);
      quarantine.returned();
      // Replace an interrupted source. No further interrupt can arrive after close(), and a worker
      // that is stopping closes its source anyway.
      if (quarantine.wasInterrupted() && !stopping) {
        closeAndReport(source::discard);
      }
    } catch (Throwable t) {
      failure = failure == null ? t : failure;
    } finally {
      serving = null;
      try {
        Writes.endEpoch(thorough);
      } finally {
        epoch.finish(lane, failure);
      }
    }
  }

  /** Waits until the ticket may be started. Returns false if the epoch is cancelled. */
  private static boolean awaitStart(Epoch epoch, Lane lane, long ticket) {
    epoch.awaitStart(lane, ticket);
    Starvation.giveWay(epoch, lane, ticket);
    return !epoch.isCancelled();
  }

  /** Makes one batch and queues it. Returns false at the end of the data. */
  private boolean fill(Epoch epoch, Lane lane, Pass pass, Shard shard, long ticket)
      throws Exception {
    // A source that brings its own memory never calls the allocator, which would sweep. Sweeping
    // here lets it reuse what Python has released.
    Leases.sweepBefore(lane.last == null ? 0 : lane.last.bytes());
    BatchAllocator allocator = new BatchAllocator(epoch, lane, pool, ticket);
    try (Batch batch = INSIDES.newBatch(allocator)) {
      boolean filled;
      try {
        quarantine.calling();
        filled = pass.nextBatch(batch);
      } catch (Throwable t) {
        HeapReserve.release();
        allocator.end();
        throw t;
      }
      quarantine.returned();
      if (quarantine.wasInterrupted()) {
        allocator.end();
        throw new CancellationException("The worker was interrupted");
      }
      if (filled && INSIDES.wasIgnored(shard)) {
        throw new LoaderException(
            LoaderException.Kind.SHARDING,
            "The source gave a batch without calling shard.index() or shard.select(), so all %d shards would give the same data. Split the data in open(), or use workers=1 and world_size=1."
                .formatted(shard.count()));
      }
      pass.inspect(batch, filled);
      if (filled) {
        long fingerprint = pass.fingerprintOf(batch, ticket);
        long rows = pass.rowsOf(batch);
        Parcel parcel = Parcel.seal(batch, allocator, epoch.budget, epoch.layout);
        parcel.describe(fingerprint, rows);
        epoch.publish(lane, parcel);
      }
      return filled;
    }
  }

  /** Returns the lane's failure: the earlier one, else what closing threw. */
  private Throwable close(AutoCloseable part, Throwable earlier, Epoch epoch) {
    Throwable failure = tryClose(part);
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
    quarantine.returned();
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
