package org.pybridge.internal.engine;

import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Overwritten;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.launch.SourceFactory;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.memory.Writes;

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
  private final SourceFactory factory;
  private final SourceFactory.Instance source;
  private final Pool pool;
  private final Consumer<Throwable> onCloseFailure;
  private final Runnable onEnd;
  private final Queue<Runnable> jobs = new ConcurrentLinkedQueue<>();
  private volatile boolean stopping;
  private volatile boolean closing;
  private volatile Epoch serving;
  private final Quarantine quarantine = new Quarantine();
  private final Provenance provenance = new Provenance();

  /** False during a {@code close()}, which must not be interrupted. Guarded by {@code this}. */
  private boolean interruptible;

  Worker(
      int index,
      SourceFactory factory,
      boolean prefetches,
      Pool pool,
      Consumer<Throwable> onCloseFailure,
      Runnable onEnd) {
    this.index = index;
    this.factory = factory;
    source = factory.forWorker(prefetches);
    this.pool = pool;
    this.onCloseFailure = onCloseFailure;
    this.onEnd = onEnd;
    thread = new Thread(this::run, "pybridge-worker-" + index);
    thread.setDaemon(true);
    thread.setContextClassLoader(factory.classLoader);
  }

  // Other threads.

  void serve(Epoch epoch) {
    submit(() -> read(epoch));
  }

  /** It runs on the worker's thread, and completes the inquiry. */
  interface Question {
    void answer(Dataset dataset, Inquiry inquiry) throws Exception;
  }

  Inquiry ask(Question question) {
    Inquiry inquiry = new Inquiry(factory.mask);
    submit(
        () -> {
          try {
            question.answer(source.dataset(), inquiry);
          } catch (Throwable t) {
            HeapReserve.release();
            try {
              quarantine.threw();
            } catch (OutOfMemoryError e) {
              // The worker must live on, to serve the next request.
            } finally {
              inquiry.fail(t);
            }
          }
        });
    return inquiry;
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
          && (factory.replaceable
              || nanosSinceAbandoned > HOPELESS_NANOS
              || ThreadWaits.endsOnInterrupt(running))) {
        factory.noteInterrupt();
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
  private void read(Epoch epoch) {
    serving = epoch;
    quarantine.clearInterrupt();
    Pass pass = null;
    Throwable failure = null;
    boolean positioned = epoch.resume == null;
    boolean thorough = epoch.trail.check.thorough;
    try {
      Writes.beginEpoch(thorough);
      pass = new Pass(epoch, index, pool, quarantine);
      // With prefetch=0 even open() waits until Python asks, except in a resume, which needs every
      // worker to take part at once.
      boolean opensOnDemand = positioned && !epoch.prefetches();
      if (epoch.isCancelled() || (opensOnDemand && !pass.awaitStart())) {
        throw new CancellationException();
      }
      quarantine.calling();
      provenance.begin();
      boolean more = !epoch.plan.isSpent();
      if (more) {
        pass.open(source.dataset(), provenance);
        more = positioned || epoch.resume.skip(index, pass);
      }
      positioned = true;
      quarantine.returned();
      while (more) {
        more = pass.awaitStart() && pass.make(false);
      }
    } catch (Throwable t) {
      HeapReserve.release();
      failure = t;
    }
    try {
      if (failure != null) {
        quarantine.threw();
        factory.explain(failure);
      }
      if (!positioned || Causes.find(failure, Overwritten.class) != null) {
        epoch.abort(failure);
      }
      Throwable inClosing = tryClose(pass);
      if (inClosing != null && inClosing != failure) {
        if (epoch.isCancelled()) {
          onCloseFailure.accept(inClosing);
        } else if (failure != null) {
          failure.addSuppressed(inClosing);
        }
        failure = failure == null ? inClosing : failure;
      }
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
        epoch.finish(epoch.lanes[index], failure);
      }
    }
  }

  private void closeAndReport(AutoCloseable closeable) {
    Throwable failure = tryClose(closeable);
    if (failure != null) {
      factory.explain(failure);
      onCloseFailure.accept(failure);
    }
    quarantine.returned();
  }

  private Throwable tryClose(AutoCloseable closeable) {
    setInterruptible(false);
    try (closeable) {
      return null;
    } catch (Throwable t) {
      return t;
    }
  }
}
