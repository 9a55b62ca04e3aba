package org.pybridge.internal.memory;

import java.lang.ref.Cleaner;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.LockSupport;

/** Daemon threads for clean-up that must happen even when nobody calls the library again. */
public final class Janitor {
  public static final String THREAD_NAME = "pybridge-janitor";

  static final long TICK_MILLIS = 20;

  private static final Cleaner CLEANER = Cleaner.create();
  private static final Set<Runnable> CHORES = new CopyOnWriteArraySet<>();
  private static final Thread THREAD = new Thread(null, Janitor::run, THREAD_NAME, 0, false);

  static {
    THREAD.setDaemon(true);
    THREAD.setContextClassLoader(Janitor.class.getClassLoader());
    THREAD.start();
  }

  private Janitor() {}

  /** Runs {@code action} once, when the collector finds {@code object} unreachable. */
  public static Cleaner.Cleanable whenUnreachable(Object object, Runnable action) {
    return CLEANER.register(object, action);
  }

  /** Reports a failure that has no caller to be thrown to. */
  public static void report(Throwable failure) {
    Thread thread = Thread.currentThread();
    thread.getUncaughtExceptionHandler().uncaughtException(thread, failure);
  }

  /** The time in ticks, from an arbitrary start. */
  static long ticks() {
    return System.nanoTime() / (TICK_MILLIS * 1_000_000);
  }

  /** Runs the chores without waiting for the next tick. */
  static void wake() {
    LockSupport.unpark(THREAD);
  }

  static void everyTick(Runnable chore) {
    CHORES.add(chore);
  }

  static void cancel(Runnable chore) {
    CHORES.remove(chore);
  }

  private static void run() {
    while (true) {
      try {
        Thread.interrupted();
        LockSupport.parkNanos(TICK_MILLIS * 1_000_000);
        for (Runnable chore : CHORES) {
          chore.run();
        }
      } catch (OutOfMemoryError e) {
        // The heap is a source's to fill; the next tick tries again.
      } catch (RuntimeException | Error e) {
        report(e);
      }
    }
  }
}
