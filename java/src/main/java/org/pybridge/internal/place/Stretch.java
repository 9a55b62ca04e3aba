package org.pybridge.internal.place;

import org.pybridge.internal.Permutation;

/**
 * The rows of one split from {@code from} up to {@code to}.
 *
 * @param since the row at which a reader must start, and pass over those before {@code from}
 * @param position what a {@code SplitSource} takes to start there; else null
 * @param check the sum of the hashes of the rows that it passes over
 */
public record Stretch(int split, long from, long to, long since, String position, long check) {
  /** In place of a split: all the rows of counted data, in the epoch's order. */
  public static final int ALL = -1;

  public static Stretch of(int split, long from, long to) {
    return new Stretch(split, from, to, from, null, 0);
  }

  /** All of a split whose rows are not counted. */
  public static Stretch whole(int split) {
    return of(split, 0, Long.MAX_VALUE);
  }

  public long rows() {
    return to - from;
  }

  /** For a split that is not counted, a number that stands for one of these rows in the data. */
  public long placeOf(long row) {
    return Permutation.derive(0, split) + from + row;
  }

  /** The same, for a reader that starts at its first row by way of a position. */
  public Stretch at(String here) {
    return new Stretch(split, from, to, from, here, 0);
  }

  Stretch upTo(long end) {
    return new Stretch(split, from, end, since, position, check);
  }

  Stretch after(long rows, long hash) {
    return new Stretch(split, from + rows, to, since, position, check + hash);
  }
}
