package org.pybridge.internal.files;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * What the open splits of one reader have in common, such as a page. Each value is made for its
 * first hold, and ends with its last. One thread calls it, and may end a hold while it makes a
 * value.
 */
public final class Holds<K, V> {
  /** One use of a value. A second {@code close} does nothing. */
  public static final class Hold<V> implements AutoCloseable {
    public final V value;
    private Runnable release;

    private Hold(V value, Runnable release) {
      this.value = value;
      this.release = release;
    }

    @Override
    public void close() {
      Runnable once = release;
      release = () -> {};
      once.run();
    }
  }

  private final class Entry {
    V value;
    int holds;
  }

  private final Map<K, Entry> entries = new HashMap<>();
  private final Consumer<V> end;

  public Holds(Consumer<V> end) {
    this.end = end;
  }

  /** The caller closes the result. */
  public Hold<V> hold(K key, Step<V> maker) throws IOException {
    if (!entries.containsKey(key)) {
      Entry made = new Entry();
      made.value = maker.run();
      entries.put(key, made);
    }
    Entry entry = entries.get(key);
    entry.holds++;
    return new Hold<>(
        entry.value,
        () -> {
          if (--entry.holds == 0) {
            end.accept(entries.remove(key).value);
          }
        });
  }
}
