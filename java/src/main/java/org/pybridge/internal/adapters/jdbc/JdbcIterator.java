package org.pybridge.internal.adapters.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.sql.SQLException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;

/**
 * Runs a cursor on a thread of its own, one call at a time, while the caller waits.
 *
 * <p>A loader stops a worker by interrupting it. A driver that reads a socket ignores that, and H2
 * answers by closing its database file for everyone. So the driver's thread is never interrupted,
 * and never touches a batch.
 */
@SuppressWarnings("try") // close() may throw whatever the driver does.
final class JdbcIterator implements AutoCloseable {
  private static final long CANCEL_EVERY_MILLIS = 50;
  private static final int CANCELS_BEFORE_ABORT = 20;
  private static final long CLOSE_MILLIS = 2_000;

  private final JdbcCursor cursor;
  private final JdbcSecrets secrets;
  private final ExecutorService driver = Executors.newSingleThreadExecutor(JdbcIterator::daemon);

  /** The read whose rows are not delivered yet. A failed one is kept, so every later call fails. */
  private Future<Integer> reading;

  JdbcIterator(JdbcCursor cursor, JdbcSecrets secrets) {
    this.cursor = cursor;
    this.secrets = secrets;
  }

  ChunkReader columns(Selection selection, Workspace space) {
    cursor.select(selection);
    return new ChunkReader() {
      @Override
      public Chunk next(int wanted) throws Exception {
        Chunk chunk = read(wanted) > 0 ? cursor.toChunk(space) : null;
        reading = null;
        return chunk;
      }

      @Override
      public void close() throws Exception {
        JdbcIterator.this.close();
      }
    };
  }

  /** Waits a short while. A driver that takes longer closes its connection when it returns. */
  @Override
  public void close() throws Exception {
    if (driver.isShutdown()) {
      return;
    }
    cursor.stop();
    Future<?> closing =
        driver.submit(
            () -> {
              cursor.close();
              return null;
            });
    driver.shutdown();
    Future<?> unfinished = reading;
    if (unfinished != null && !unfinished.isDone()) {
      // Cancelling goes over the network too, and may block as long as the read.
      daemon(() -> cancel(unfinished)).start();
    }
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

  /** Waits for the cursor's next rows. The caller clears {@link #reading} once it has them. */
  private int read(int wanted) throws Exception {
    if (driver.isShutdown()) {
      throw new IllegalStateException("This iterator is closed. Open another from the source.");
    } else if (reading == null) {
      reading = driver.submit(() -> cursor.read(wanted));
    }
    try {
      return reading.get();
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
            cursor.abort();
          } else {
            cursor.cancel();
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
    Throwable safe = secrets.mask(thrown);
    if (thrown instanceof IncompatibleClassChangeError) {
      return new SQLException("The driver lacks a part of JDBC 4. Use a newer one. " + safe, safe);
    } else if (safe instanceof Error error) {
      throw error;
    }
    return (Exception) safe;
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "pybridge-jdbc");
    thread.setDaemon(true);
    return thread;
  }
}
