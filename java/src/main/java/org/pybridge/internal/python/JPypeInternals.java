package org.pybridge.internal.python;

import java.lang.invoke.MethodHandle;
import java.lang.ref.ReferenceQueue;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.pybridge.internal.memory.Janitor;

/**
 * Workarounds that use private parts of JPype's Java side. Each throws when JPype has changed;
 * Python then warns and goes on.
 */
public final class JPypeInternals {
  /** Keeps the stand-in sentinel's referent alive, so that it is never queued. */
  private static final Object IMMORTAL = new Object();

  private JPypeInternals() {}

  /** Stops each Java collection from setting off a full Python one. */
  public static void disarmSentinel(Object queue) throws ReflectiveOperationException {
    Field field = queue.getClass().getDeclaredField("sentinel");
    field.setAccessible(true);
    Class<?> type = field.get(queue).getClass();
    Constructor<?> constructor =
        type.getDeclaredConstructor(ReferenceQueue.class, Object.class, long.class, long.class);
    constructor.setAccessible(true);
    field.set(queue, constructor.newInstance(queue, IMMORTAL, 0L, 0L));
  }

  /**
   * Has JPype's shutdown hook stop its reference thread, which takes the GIL, but keep its native
   * type tables, which threads that outlive the hooks may still read.
   */
  public static void prepareShutdown(Object context, Object queue)
      throws ReflectiveOperationException {
    var stop = queue.getClass().getMethod("stop");
    Runnable stopQueue =
        () -> {
          try {
            stop.invoke(queue);
          } catch (ReflectiveOperationException e) {
            Janitor.report(e);
          }
        };
    context.getClass().getField("freeResources").setBoolean(null, false);
    context.getClass().getMethod("_addPost", Runnable.class).invoke(context, stopQueue);
  }

  /** Runs the shutdown hooks on a thread that can be left behind; true if they ended in time. */
  public static boolean runWithin(MethodHandle hooks, Map<Thread, ?> registered, long millis) {
    // JPype's own hook interrupts every thread that is not a daemon, other hooks included.
    for (Thread hook : registered.keySet().toArray(new Thread[0])) {
      if (hook.getState() == Thread.State.NEW) {
        hook.setDaemon(true);
      }
    }
    Runnable run =
        () -> {
          try {
            hooks.invoke();
          } catch (Throwable t) {
            Janitor.report(t);
          }
        };
    Thread thread = new Thread(run, "pybridge-shutdown");
    thread.setDaemon(true);
    thread.start();
    long deadline = System.nanoTime() + millis * 1_000_000;
    while (thread.isAlive() && deadline - System.nanoTime() > 0) {
      Thread.interrupted();
      LockSupport.parkNanos(1_000_000);
    }
    return !thread.isAlive();
  }
}
