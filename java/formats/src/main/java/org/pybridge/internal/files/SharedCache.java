package org.pybridge.internal.files;

import java.io.IOException;
import java.lang.ref.SoftReference;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.ReentrantLock;

/**
 * What has been parsed of each list of files, so that all the workers of a process share one parse.
 * An entry that no source uses goes when the heap needs its room.
 */
public final class SharedCache<T> {
  /** Each has a lock of its own, so that a slow store holds up no other files. */
  private static final class Slot<T> {
    final ReentrantLock lock = new ReentrantLock();
    volatile SoftReference<T> parsed = new SoftReference<>(null);

    /** The threads within {@link #get}, counted under the cache's monitor. */
    int users;
  }

  private final Map<Object, Slot<T>> slots = new HashMap<>();

  /**
   * Any thread may call it. The key has the {@link InputFile}s, so a changed one is parsed anew.
   */
  public T get(Object key, Step<T> parser) throws IOException {
    Slot<T> slot = enter(key);
    try {
      slot.lock.lockInterruptibly();
      try {
        T value = slot.parsed.get();
        if (value == null) {
          value = parser.run();
          slot.parsed = new SoftReference<>(value);
        }
        return value;
      } finally {
        slot.lock.unlock();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while another worker read the files' metadata");
    } finally {
      synchronized (this) {
        slot.users--;
      }
    }
  }

  private synchronized Slot<T> enter(Object key) {
    slots.values().removeIf(slot -> slot.users == 0 && slot.parsed.refersTo(null));
    Slot<T> slot = slots.computeIfAbsent(key, absent -> new Slot<>());
    slot.users++;
    return slot;
  }
}
