package org.pybridge.internal.adapters.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.sql.SQLException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.pybridge.internal.Causes;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.dataset.Scan;

/**
 * Runs {@link Results} on a thread of its own, one call at a time, while the caller waits.
 *
 * <p>A loader stops a worker by interrupting it. A driver that reads a socket ignores that, and H2
 * answers by closing its database file for everyone. So the driver's thread is never interrupted,
 * and never touches a batch.
 */
@SuppressWarnings("try") // close() may throw whatever the driver does.
final class QueryReader implements AutoCloseable {
  private static final long CANCEL_EVERY_MILLIS = 50;
  private static final int CANCELS_BEFORE_ABORT = 20;
  private static final long CLOSE_MILLIS = 2_000;

  /** Between two reads, the caller may ask it about the last. */
  final Results results;

  private final Query query;
  private final ExecutorService driver = Executors.newSingleThreadExecutor(QueryReader::daemon);

  /** The read whose rows are not delivered yet. A failed one is kept, so every later call fails. */
  private volatile Future<Chunk> reading;

  private final AtomicBoolean cancelling = new AtomicBoolean();

  QueryReader(Query query, Scan scan) {
    this.query = query;
    results = new Results(query, scan);
  }

  /** Any thread may call it. */
  void cancel() {
    results.stop();
    Future<?> unfinished = reading;
    if (unfinished != null && !unfinished.isDone() && !cancelling.getAndSet(true)) {
      // Cancelling goes over the network too, and may block as long as the read.
      daemon(() -> cancel(unfinished)).start();
    }
  }

  /** Waits a short while. A driver that takes longer closes its connection when it returns. */
  @Override
  public void close() throws Exception {
    if (driver.isShutdown()) {
      return;
    }
    cancel();
    Future<?> closing = driver.submit(results::close);
    driver.shutdown();
    boolean interrupted = Thread.interrupted();
    try {
      closing.get(CLOSE_MILLIS, MILLISECONDS);
    } catch (ExecutionException e) {
      throw masked(e.getCause());
    } catch (TimeoutException e) {
      // The close stays queued on the driver's thread.
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** As {@link Results#read}. */
  Chunk read(int split, int most) throws Exception {
    if (reading == null) {
      reading = driver.submit(() -> results.read(split, most));
    }
    try {
      Chunk chunk = reading.get();
      reading = null;
      return chunk;
    } catch (ExecutionException e) {
      throw masked(e.getCause());
    }
  }

  /** Repeats itself, since a cancel is lost if it comes just before the query starts. */
  private void cancel(Future<?> read) {
    try {
      for (int attempt = 0; !read.isDone(); attempt++) {
        try {
          if (attempt == CANCELS_BEFORE_ABORT) {
            results.abort();
          } else {
            results.cancel();
          }
        } catch (SQLException | ReflectiveOperationException | RuntimeException | LinkageError e) {
          // The statement has just closed, or the driver lacks this means. The read ends anyway.
        }
        Thread.sleep(CANCEL_EVERY_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private Exception masked(Throwable thrown) {
    Throwable safe = query.database.masking.mask(thrown);
    if (thrown instanceof IncompatibleClassChangeError) {
      return new SQLException("The driver lacks a part of JDBC 4. Use a newer one. " + safe, safe);
    }
    return Causes.unlessError(safe);
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "pybridge-jdbc");
    thread.setDaemon(true);
    return thread;
  }
}
