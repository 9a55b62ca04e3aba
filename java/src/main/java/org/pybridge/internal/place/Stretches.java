package org.pybridge.internal.place;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/** Arithmetic on lists of counted stretches. */
public final class Stretches {
  private Stretches() {}

  public static long rows(List<Stretch> stretches) {
    return stretches.stream().mapToLong(Stretch::rows).sum();
  }

  /** The rows from {@code from} up to {@code to} of the stretches laid end to end. */
  static List<Stretch> range(List<Stretch> stretches, long from, long to) {
    List<Stretch> range = new ArrayList<>();
    long before = 0;
    for (Stretch one : stretches) {
      long start = Math.max(from - before, 0);
      long end = Math.min(to - before, one.rows());
      if (start < end) {
        range.add(Stretch.of(one.split(), one.from() + start, one.from() + end));
      }
      before += one.rows();
    }
    return range;
  }

  /** The same rows in order, in as few stretches as can be. */
  static List<Stretch> joined(List<Stretch> stretches) {
    List<Stretch> joined = new ArrayList<>();
    stretches.stream()
        .filter(one -> one.rows() > 0)
        .sorted(Comparator.comparingInt(Stretch::split).thenComparingLong(Stretch::from))
        .forEach(
            one -> {
              Stretch last = joined.isEmpty() ? null : joined.get(joined.size() - 1);
              boolean joins =
                  last != null && last.split() == one.split() && last.to() == one.from();
              long from = joins ? joined.remove(joined.size() - 1).from() : one.from();
              joined.add(Stretch.of(one.split(), from, one.to()));
            });
    return joined;
  }

  /**
   * Gives each of some takers its quota of rows. One more list has the rows that are over.
   *
   * <p>Each taker starts at the start of a stretch, as far as there are enough, and those are
   * evenly spaced. Starting within one would split it in two, and a state would grow with each
   * resume.
   */
  static List<List<Stretch>> deal(List<Stretch> stretches, int takers, IntToLongFunction quota) {
    List<List<Stretch>> dealt = new ArrayList<>();
    IntStream.range(0, takers).forEach(taker -> dealt.add(new ArrayList<>()));
    long[] wanted = IntStream.range(0, takers).mapToLong(quota).toArray();
    Deque<Stretch> over = new ArrayDeque<>();
    int previous = -1;
    for (int i = 0; i < stretches.size(); i++) {
      int taker = (int) ((long) i * takers / stretches.size());
      over.addLast(stretches.get(i));
      if (taker != previous) {
        wanted[taker] -= take(over.removeLast(), wanted[taker], dealt.get(taker), over::addLast);
      }
      previous = taker;
    }
    for (int taker = 0; taker < takers; taker++) {
      while (wanted[taker] > 0) {
        wanted[taker] -= take(over.removeFirst(), wanted[taker], dealt.get(taker), over::addFirst);
      }
    }
    dealt.add(List.copyOf(over));
    return dealt;
  }

  /** Adds up to so many rows to a list, and returns how many. */
  private static long take(Stretch one, long most, List<Stretch> own, Consumer<Stretch> rest) {
    long cut = one.from() + Math.min(most, one.rows());
    if (cut > one.from()) {
      own.add(Stretch.of(one.split(), one.from(), cut));
    }
    if (cut < one.to()) {
      rest.accept(Stretch.of(one.split(), cut, one.to()));
    }
    return cut - one.from();
  }
}
