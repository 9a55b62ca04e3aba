package org.pybridge.internal.place;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * An order in which to read stretches. A few are open at once, and take turns: the first gives rows
 * up to the next multiple of {@code turn}, and then goes to the back. When one ends, the first of
 * those that wait opens in its place, also at the back. It is immutable.
 *
 * <p>Toward a stretch's end its turns halve. The last window may be far shorter than a round of
 * whole turns, and a model would otherwise end its epoch on the rows of a few places.
 */
public record Tour(List<Stretch> open, List<Stretch> waiting, long turn) {
  /** Turns halve so many times at most, and to no fewer rows than this. */
  private static final int HALVINGS = 5;

  private static final long LAST_TURN = 128;

  /** {@code places} is how many are open at once. */
  public static Tour of(List<Stretch> stretches, int places, long turn) {
    List<Stretch> all = stretches.stream().filter(stretch -> stretch.rows() > 0).toList();
    int open = Math.min(places, all.size());
    return new Tour(all.subList(0, open), all.subList(open, all.size()), turn);
  }

  /** One after another. */
  public static Tour of(List<Stretch> stretches) {
    return of(stretches, 1, Long.MAX_VALUE);
  }

  public Stream<Stretch> stretches() {
    return Stream.concat(open.stream(), waiting.stream());
  }

  /** The rows that are left of the first stretch's turn. */
  long room() {
    Stretch head = open.get(0);
    long kept = Long.highestOneBit(Math.min(head.rows() - 1, turn));
    return Math.min(head.rows() - (pausesWith(kept) ? kept : 0), turn - head.from() % turn);
  }

  /** After at most {@link #room} rows, whose hashes have that sum. */
  Tour after(long rows, long hash) {
    Stretch head = open.get(0).after(rows, hash);
    boolean ends = head.from() % turn == 0 || pausesWith(head.rows());
    return head.rows() == 0 ? withoutHead() : withHead(head, rows > 0 && ends);
  }

  /** Whether a turn ends where its stretch has so many rows left. */
  private boolean pausesWith(long left) {
    long least = Math.max(turn >> HALVINGS, LAST_TURN);
    return open.size() > 1 && left >= least && left <= turn && Long.bitCount(left) == 1;
  }

  Tour withHead(Stretch head, boolean toTheBack) {
    List<Stretch> next = new ArrayList<>(open);
    next.set(0, head);
    Collections.rotate(next, toTheBack ? -1 : 0);
    return new Tour(next, waiting, turn);
  }

  Tour withoutHead() {
    int opening = Math.min(waiting.size(), 1);
    List<Stretch> next = new ArrayList<>(open.subList(1, open.size()));
    next.addAll(waiting.subList(0, opening));
    return new Tour(next, waiting.subList(opening, waiting.size()), turn);
  }

  /** Without the stretches that still wait at a later point. Up to there its order is the same. */
  Tour upTo(Tour later) {
    int opened = Math.max(waiting.size() - later.waiting.size(), 0);
    return new Tour(open, waiting.subList(0, opened), turn);
  }
}
