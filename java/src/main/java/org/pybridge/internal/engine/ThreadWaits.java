package org.pybridge.internal.engine;

import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.adapters.objects.Pump;

/** What another thread is waiting in, as far as its state and stack show. */
final class ThreadWaits {
  /** The methods of {@code java.util.concurrent} that keep waiting when interrupted. */
  private static final Set<String> UNINTERRUPTIBLE =
      Set.of("join", "quietlyJoin", "invoke", "lock", "awaitAdvance", "arriveAndAwaitAdvance");

  private ThreadWaits() {}

  /** The thread that is running a worker's source, which for a stream may be another. */
  static Thread runningFor(Thread worker) {
    return LockSupport.getBlocker(worker) instanceof Pump pump ? pump.thread() : worker;
  }

  /** Passing the turn between a worker and its stream's thread is no wait. */
  static boolean isWaiting(Thread thread) {
    Thread.State state = thread.getState();
    return (state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING)
        && !(LockSupport.getBlocker(thread) instanceof Pump);
  }

  /**
   * Whether an interrupt would end the present wait. If not, it would stay pending and break some
   * later call.
   */
  static boolean endsOnInterrupt(Thread thread) {
    StackTraceElement[] stack = thread.getStackTrace();
    if (stack.length == 0 || !stack[0].getMethodName().matches("(park|sleep|wait).*")) {
      return false;
    }
    boolean inJdk = true;
    for (StackTraceElement frame : stack) {
      String type = frame.getClassName();
      String method = frame.getMethodName();
      inJdk &= type.startsWith("java.") || type.startsWith("jdk.");
      if (method.endsWith("Uninterruptibly")
          || (inJdk
              && type.startsWith("java.util.concurrent.")
              && UNINTERRUPTIBLE.contains(method))) {
        return false;
      }
    }
    return true;
  }
}
