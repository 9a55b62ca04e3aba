package org.pybridge.internal.adapters.objects;

import java.util.Spliterator;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.pybridge.internal.adapters.values.Reflection;

/**
 * Runs a stream on a thread of its own, so that it can be paused after any element.
 *
 * <p>A stream's iterator cannot pause within {@code flatMap}: it collects the whole inner stream
 * first. That takes any amount of heap, and from a reader that reuses one object it gives the last
 * values many times. Only {@code forEachRemaining} passes each element on as it comes.
 *
 * <p>The worker and this thread take turns, and never run at once. So the taker needs no lock.
 */
public final class Pump implements AutoCloseable {
  /** Unwinds the stream, which closes the inner streams that are open. */
  private static final class Stop extends Error {
    private static final long serialVersionUID = 1;

    Stop() {
      super("The loader wants no more examples", null, true, false);
    }
  }

  private final Spliterator<?> examples;
  private final Thread worker = Thread.currentThread();
  private final Thread thread;
  private final Intake intake;

  /** Whose turn it is. Writing it publishes the fields below. */
  private volatile boolean pumping;

  private boolean stopping;
  private Throwable failure;
  private boolean started;
  private boolean ended;

  Pump(Spliterator<?> examples) {
    this.examples = examples;
    thread = new Thread(this::run, worker.getName() + "-stream");
    thread.setDaemon(true);
    intake = new Intake(thread);
  }

  /** A stream that knows its size has no {@code flatMap}, and nor has one that is only a source. */
  static boolean isNeededFor(Spliterator<?> examples) {
    return examples.getClass().getName().startsWith("java.util.stream.")
        && !examples.hasCharacteristics(Spliterator.SIZED);
  }

  /** See {@link Examples#giveTo}. */
  boolean giveTo(Predicate<Object> next) {
    intake.begin(next);
    pumping = true;
    if (started) {
      LockSupport.unpark(thread);
    } else {
      thread.start();
      started = true;
    }
    boolean interrupted = false;
    while (pumping) {
      LockSupport.park(this);
      if (Thread.interrupted()) {
        interrupted = true;
        thread.interrupt();
      }
    }
    if (interrupted) {
      worker.interrupt();
    }
    Throwable thrown = failure;
    failure = null;
    intake.end();
    if (thrown != null) {
      throw Reflection.rethrow(thrown);
    }
    return !ended;
  }

  /** The thread that runs the source. Both park on this pump, as a thread dump shows. */
  public Thread thread() {
    return thread;
  }

  @Override
  public void close() {
    if (started && !ended) {
      stopping = true;
      giveTo(null);
    }
  }

  private void run() {
    try {
      examples.forEachRemaining(this::pass);
    } catch (Stop stop) {
      Throwable[] fromClosing = stop.getSuppressed();
      failure = fromClosing.length == 0 ? null : fromClosing[0];
    } catch (Throwable t) {
      failure = t;
    } finally {
      ended = true;
      pumping = false;
      LockSupport.unpark(worker);
    }
  }

  private void pass(Object example) {
    if (intake.offer(example)) {
      return;
    } else if (!stopping) {
      pumping = false;
      LockSupport.unpark(worker);
      while (!pumping) {
        Thread.interrupted(); // It came too late for the source, and would end every park at once.
        LockSupport.park(this);
      }
    }
    if (stopping) {
      Thread.interrupted();
      throw new Stop();
    }
  }
}
