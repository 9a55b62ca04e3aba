package org.pybridge.internal.files;

import java.io.IOException;
import java.lang.ref.SoftReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.ReentrantLock;

/**
 * What has been parsed of each list of files, so that all the workers of a process share one parse.
 * An entry that no source uses goes when the heap needs its room.
 */
public final class SharedCache<T> {
  public interface Parser<T> {
    T parse(List<InputFile> files) throws IOException;
  }

  private final Map<List<InputFile>, SoftReference<T>> parsed = new HashMap<>();
  private final ReentrantLock lock = new ReentrantLock();

  /** Any thread may call it. A file that has changed is parsed anew. */
  public T get(List<InputFile> files, Parser<T> parser) throws IOException {
    try {
      lock.lockInterruptibly();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while another worker read the files' metadata");
    }
    try {
      SoftReference<T> known = parsed.get(files);
      T value = known == null ? null : known.get();
      if (value == null) {
        parsed.values().removeIf(entry -> entry.refersTo(null));
        value = parser.parse(files);
        parsed.put(files, new SoftReference<>(value));
      }
      return value;
    } finally {
      lock.unlock();
    }
  }
}
