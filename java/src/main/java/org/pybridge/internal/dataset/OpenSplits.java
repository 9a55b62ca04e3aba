package org.pybridge.internal.dataset;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/** The reader of a walk's head, and those that wait for their next turn. It closes them all. */
@SuppressWarnings("try")
public final class OpenSplits<T extends AutoCloseable> implements AutoCloseable, Workspace.Spare {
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
  private final int mostWaiting;

  /** In the order of their next turns. */
  private final Map<Key, T> waiting = new LinkedHashMap<>();

  private T current;

  /** Null if the current reader will give no more. Its last chunk may still need it. */
  private Key next;

  private int task;

  /** Beyond {@code mostWaiting}, a reader is closed after its turn and opens anew for the next. */
  public OpenSplits(Walk walk, int mostWaiting) {
    this.walk = walk;
    this.mostWaiting = mostWaiting;
  }

  /** Returns the head's reader, which is not used again unless {@link #keep} follows. */
  public T take(Opener<T> opener) throws Exception {
    Stretch head = walk.at().head();
    Key wanted = Key.of(head);
    if (!wanted.equals(next)) {
      setAside();
      current = waiting.remove(wanted);
      closeUnwanted();
      if (waiting.size() > mostWaiting) {
        giveWay();
      }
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

  /** Closes the reader whose turn comes last, so that the same ones stay open round after round. */
  @Override
  public boolean giveWay() {
    Key last = waiting.keySet().stream().reduce(null, (earlier, later) -> later);
    try (T closing = waiting.remove(last)) {
      return closing != null;
    } catch (Exception e) {
      throw new IllegalStateException("A split failed to close", e);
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
    if (task != walk.at().task()) {
      task = walk.at().task();
      for (Key key : List.copyOf(waiting.keySet())) {
        if (!isWanted(key)) {
          waiting.remove(key).close();
        }
      }
    }
  }

  private boolean isWanted(Key key) {
    return walk.at().tour().open().stream().anyMatch(open -> Key.of(open).equals(key));
  }
}
