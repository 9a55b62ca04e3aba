package org.pybridge.internal.place;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.pybridge.internal.LoaderException;

/** Tells one reader which rows of a worker's tasks come next. */
public final class Walk {
  private final List<Task> tasks;
  private final boolean checks;
  private Bookmark at;

  /** The splits that had no row when they were last asked; null unless the source is endless. */
  private final Set<Integer> quiet;

  /** How many have had none, one after another. */
  private int passedTurns;

  /**
   * @param checks whether rows that are read again must be as they were
   * @param quiet for an endless source, a set that it keeps up to date for other threads; else null
   */
  public Walk(List<Task> tasks, boolean checks, Set<Integer> quiet) {
    this.tasks = tasks;
    this.checks = checks;
    this.quiet = quiet;
    at = Bookmark.startOf(tasks, 0);
  }

  /** Waits a moment for an endless split's rows. */
  public static void nap() throws InterruptedException {
    Thread.sleep(2);
  }

  /** As {@link #nap}, for a look at the first rows that has taken so many naps already. */
  public static void napForSchema(int naps) throws InterruptedException {
    if (naps == 5_000) {
      throw new LoaderException(
          LoaderException.Kind.DATA,
          "The source gave no row within 10 s, so its columns are unknown. Try again once it has"
              + " some.");
    }
    nap();
  }

  /** The error for data that is not as it was. {@code what} is the subject of its sentence. */
  public static LoaderException changed(String what) {
    return new LoaderException(
        LoaderException.Kind.ORDER,
        what
            + " not the ones that came before the state was saved: the source gives another order"
            + " or other values, so samples would be repeated and lost. Keep the data as it was,"
            + " give a query an ORDER BY, and seed any random numbers. To go on anyway, set"
            + " state['order'] = 'any' before loading it.");
  }

  /** The stretch that has the next row, or null at the end. */
  public Stretch head() {
    while (at.tour().open().isEmpty() || at.inputs() == tasks.get(at.task()).inputs()) {
      if (at.task() + 1 == tasks.size()) {
        return null;
      }
      at = Bookmark.startOf(tasks, at.task() + 1);
    }
    return at.head();
  }

  public Bookmark at() {
    return at;
  }

  /** How many rows the head may give before it is asked for again. */
  public long room() {
    return Math.min(at.tour().room(), tasks.get(at.task()).inputs() - at.inputs());
  }

  /** Passes at most {@link #room} rows, whose hashes have that sum. */
  public void pass(long rows, long hash) {
    at = at.after(rows, hash);
    if (quiet != null && rows > 0) {
      passedTurns = 0;
      quiet.remove(at.split());
    }
  }

  public boolean isEndless() {
    return quiet != null;
  }

  /** Whether the head's rows are a saved window's, and so have been there before. */
  public boolean isRefilling() {
    return tasks.get(at.task()) instanceof Task.Refill;
  }

  /**
   * An endless head has no row for now. Returns whether no split has had one since the last time
   * that this returned true. A window that is filled again waits for its rows, and never does.
   */
  public boolean passTurn() throws InterruptedException {
    quiet.add(at.head().split());
    if (isRefilling()) {
      nap();
      return false;
    }
    at = at.with(at.tour().withHead(at.head(), true));
    passedTurns = (passedTurns + 1) % at.tour().open().size();
    return passedTurns == 0;
  }

  /** The head's split has no more rows. */
  public void endSplit() {
    at = at.with(at.tour().withoutHead());
  }

  /** Notes the position at which an open split's reader is. */
  public void notePosition(int split, String position) {
    List<Stretch> open = new ArrayList<>(at.tour().open());
    open.replaceAll(one -> one.split() == split ? one.at(position) : one);
    at = at.with(new Tour(open, at.tour().waiting(), at.tour().turn()));
  }

  /** Takes what a new reader of the head found on its way there: the row it got to, and a sum. */
  public void verify(long reached, long check, String split) {
    Stretch head = at.head();
    if (checks && (reached != head.from() || check != head.check())) {
      throw changed("The first %d rows of %s are".formatted(head.from(), split));
    }
    at = at.with(at.tour().withHead(head.after(0, check - head.check()), false));
  }

  /** Another that goes on from here, to look ahead over counted rows. */
  public Walk scout() {
    Walk scout = new Walk(tasks, false, null);
    scout.at = at;
    return scout;
  }

  /** All the rows of counted tasks. */
  public long rows() {
    return tasks.stream().flatMap(task -> task.tour().stretches()).mapToLong(Stretch::rows).sum();
  }

  /** Goes to one of those {@link #rows}. */
  public void seek(long row) {
    int task = 0;
    while (task + 1 < tasks.size() && row >= tasks.get(task).inputs()) {
      row -= tasks.get(task++).inputs();
    }
    at = Bookmark.startOf(tasks, task);
    while (at.inputs() < row) {
      pass(Math.min(room(), row - at.inputs()), 0);
    }
  }
}
