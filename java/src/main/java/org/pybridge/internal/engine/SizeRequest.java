package org.pybridge.internal.engine;

import java.util.function.Consumer;

/**
 * A source's size, on its way from a worker to Python. Unlike a future, it needs no heap to wait or
 * to fail. Any thread may call it.
 */
final class SizeRequest {
  private static final long PENDING = -1;
  private static final long FAILED = -2;

  private final Consumer<SizeRequest> ask;
  private boolean asked;
  private long size = PENDING;
  private Throwable failure;

  /** {@code ask} has a worker complete or fail the request, and does not wait for that. */
  SizeRequest(Consumer<SizeRequest> ask) {
    this.ask = ask;
  }

  /** Asks the worker if need be, and waits a while. Returns the size, or one of the two codes. */
  @SuppressWarnings("WaitNotInLoop") // Python loops, and handles signals in between.
  synchronized long await(long millis) throws InterruptedException {
    if (!asked) {
      ask.accept(this);
      asked = true;
    }
    if (size == PENDING) {
      wait(Math.max(millis, 1));
    }
    return size;
  }

  synchronized void complete(long rows) {
    size = rows;
    notifyAll();
  }

  synchronized void fail(Throwable thrown) {
    failure = thrown;
    complete(FAILED);
  }

  /** Returns the failure once, and else null. The next {@link #await} then asks again. */
  synchronized Throwable takeFailure() {
    Throwable taken = failure;
    if (taken != null) {
      failure = null;
      size = PENDING;
      asked = false;
    }
    return taken;
  }
}
