package org.pybridge.internal.place;

import java.util.List;

/**
 * A point between two rows of a worker's tasks, before any filter.
 *
 * @param task the number of the task that it is in
 * @param inputs that task's rows before it
 * @param check the sum of their hashes
 * @param tour what is left of the task's
 * @param split that of the row before it
 */
public record Bookmark(int task, long inputs, long check, Tour tour, int split) {
  public static Bookmark startOf(List<Task> tasks, int task) {
    return new Bookmark(task, 0, 0, tasks.get(task).tour(), 0);
  }

  /** The stretch that has the next row. */
  public Stretch head() {
    return tour.open().get(0);
  }

  /** In a tour of one stretch, what is left of that. */
  public Stretch rest() {
    return tour.open().isEmpty() ? Stretch.of(Stretch.ALL, 0, 0) : head();
  }

  /** After some rows of one turn, whose hashes have that sum. */
  public Bookmark after(long rows, long hash) {
    return new Bookmark(task, inputs + rows, check + hash, tour.after(rows, hash), head().split());
  }

  /** Whether all the rows from here to a later point are of the same split as the last one. */
  public boolean staysUpTo(Bookmark later) {
    return task == later.task && later.nextRowOf(split) - nextRowOf(split) == later.inputs - inputs;
  }

  private long nextRowOf(int open) {
    for (Stretch one : tour.open()) {
      if (one.split() == open) {
        return one.from();
      }
    }
    return -1;
  }

  Bookmark with(Tour other) {
    return new Bookmark(task, inputs, check, other, split);
  }
}
