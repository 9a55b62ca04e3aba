package org.pybridge.internal.dataset;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/** The reader of a walk's head, and those that wait for their next turn. It closes them all. */
@SuppressWarnings("try")
public final class OpenSplits<T extends AutoCloseable> implements AutoCloseable {
  /** The row that a reader gives next. */
  private record Key(int split, long row) {
    static Key of(Stretch stretch) {
      return new Key(stretch.split(), stretch.from());
    }
  }

  /** Opens a reader at the head's first row. */
  public interface Opener<T> {
    T open(Stretch head) throws Exception;
  }

  private final Walk walk;
  private final BooleanSupplier crowded;
  private final Map<Key, T> waiting = new HashMap<>();
  private T current;

  /** Null if the current reader will give no more. Its last chunk may still need it. */
  private Key next;

  private int task;

  /** While memory is {@code crowded}, waiting readers are closed, and open anew for their turn. */
  public OpenSplits(Walk walk, BooleanSupplier crowded) {
    this.walk = walk;
    this.crowded = crowded;
  }

  /** Returns the head's reader, which is not used again unless {@link #keep} follows. */
  public T take(Opener<T> opener) throws Exception {
    Stretch head = walk.at().head();
    Key wanted = Key.of(head);
    if (!wanted.equals(next)) {
      setAside();
      current = waiting.remove(wanted);
      closeUnwanted();
      current = current == null ? opener.open(head) : current;
    }
    next = null;
    return current;
  }

  /** Says that the reader last taken goes on at a row of a split. */
  public void keep(int split, long row) {
    next = new Key(split, row);
  }

  /** Closes the reader last taken. */
  public void drop() throws Exception {
    next = null;
    try (T closing = current) {
      current = null;
    }
  }

  /** Others may be taken afterwards. */
  @Override
  public void close() throws Exception {
    List<AutoCloseable> all = new ArrayList<>(waiting.values());
    waiting.clear();
    all.add(this::drop);
    Closing.all(all);
  }

  private void setAside() throws Exception {
    if (next != null && isWanted(next)) {
      current = waiting.put(next, current);
    }
    drop();
  }

  private void closeUnwanted() throws Exception {
    boolean newTask = task != walk.at().task();
    task = walk.at().task();
    if (newTask || crowded.getAsBoolean()) {
      for (Key key : List.copyOf(waiting.keySet())) {
        if (crowded.getAsBoolean() || !isWanted(key)) {
          waiting.remove(key).close();
        }
      }
    }
  }

  private boolean isWanted(Key key) {
    return walk.at().tour().open().stream().anyMatch(open -> Key.of(open).equals(key));
  }
}
