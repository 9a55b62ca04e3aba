package org.pybridge.internal.place;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A tour for a worker to read, and how its rows are shuffled if the loader shuffles. */
public sealed interface Task permits Task.Counted, Task.Refill, Task.Rest {
  Tour tour();

  /** How many of the tour's rows it reads, before any filter. */
  long inputs();

  long seed();

  /** A shard of counted rows, of whose shuffled order it gives those from one row up to another. */
  record Counted(Tour tour, long inputs, long seed, long from, long to) implements Task {}

  /**
   * A shuffle window that was in progress. It is filled again, and gives the rows that were left.
   *
   * @param rows the window's
   * @param out how many of them have been given
   * @param check the sum of its inputs' hashes
   */
  record Refill(Tour tour, long inputs, long seed, long rows, long out, long check)
      implements Task {
    /** The window of the rows between two points. */
    public static Refill between(Bookmark before, Bookmark after, long seed, long rows) {
      long inputs = after.inputs() - before.inputs();
      Tour tour = before.tour().upTo(after.tour());
      return new Refill(tour, inputs, seed, rows, 0, after.check() - before.check());
    }

    /**
     * The same for an endless source, where timing decided the turns. So the window has its rows
     * split by split, as {@link #rankOf} orders them.
     */
    public static Refill bySplit(Bookmark before, Bookmark after, long seed, long rows) {
      Map<Integer, Long> ends = new HashMap<>();
      after.tour().open().forEach(one -> ends.put(one.split(), one.from()));
      List<Stretch> read =
          before.tour().open().stream()
              .map(one -> one.upTo(ends.get(one.split())))
              .sorted(Comparator.comparingInt(one -> rankOf(one.split(), after)))
              .toList();
      long inputs = after.inputs() - before.inputs();
      return new Refill(Tour.of(read), inputs, seed, rows, 0, after.check() - before.check());
    }

    /** The last row's split comes last, so that the window still ends with its last input. */
    public static int rankOf(int split, Bookmark end) {
      return split == end.split() ? Integer.MAX_VALUE : split;
    }

    /** Whether it has been filled as before, by so many rows up to a point of that task. */
    public boolean endsAt(Bookmark after, int task, long found) {
      return found == rows
          && after.task() == task
          && after.inputs() == inputs
          && after.check() == check;
    }
  }

  /**
   * All of a tour, window by window.
   *
   * @param start the rows of the worker's earlier windows with this seed
   * @param span the rows of a window, or 0 if the first rows are to show that
   */
  record Rest(Tour tour, long seed, long start, long span) implements Task {
    public Rest(Tour tour, long seed) {
      this(tour, seed, 0, 0);
    }

    @Override
    public long inputs() {
      return Long.MAX_VALUE;
    }
  }

  /**
   * What a worker has left after a batch.
   *
   * @param out if the first task is a window, how many of its rows have been given by now
   */
  record Left(List<Task> tasks, long out) {
    public List<Task> remaining() {
      if (!(tasks.get(0) instanceof Refill one)) {
        return tasks;
      }
      List<Task> rest = new ArrayList<>(tasks.subList(1, tasks.size()));
      if (out < one.rows) {
        rest.add(0, new Refill(one.tour, one.inputs, one.seed, one.rows, out, one.check));
      }
      return rest;
    }
  }
}
