package org.pybridge.internal.place;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.pybridge.internal.Permutation;

/**
 * The splits that one worker's {@code SplitSource} has named. A state knows splits by their
 * numbers, so a resume {@linkplain #arrange arranges} them as they were, with any new ones last.
 */
public final class Roster {
  /** {@code start} is the position at which an epoch starts it, or null. */
  public record Entry(String name, String start) {
    long hash() {
      return name.chars().asLongStream().reduce(0, Permutation::derive);
    }
  }

  /** A state of a source that ends has a hash for each of up to so many splits; else one of all. */
  private static final int MOST_NAMED = 1024;

  public final boolean endless;

  /** Shared with each {@link #withStarts}. */
  private final List<Entry> entries;

  private final BiFunction<Integer, String, String> starts;

  public Roster(List<Entry> entries, boolean endless) {
    this(new ArrayList<>(entries), endless, (split, start) -> start);
  }

  private Roster(List<Entry> entries, boolean endless, BiFunction<Integer, String, String> starts) {
    this.entries = entries;
    this.endless = endless;
    this.starts = starts;
  }

  /** The same splits, for a reader whose positions are made from their own. */
  public Roster withStarts(BiFunction<Integer, String, String> wrapping) {
    return new Roster(
        entries,
        endless,
        (split, start) -> start == null ? null : wrapping.apply(split, starts.apply(split, start)));
  }

  public int size() {
    return entries.size();
  }

  public String name(int split) {
    return entries.get(split).name;
  }

  /** The same stretch, with its split's start as its position if it has not begun. */
  public Stretch started(Stretch one) {
    boolean isNew = one.from() == 0 && one.position() == null && one.split() >= 0;
    return isNew ? one.at(starts.apply(one.split(), entries.get(one.split()).start)) : one;
  }

  /** A hash of all the names, in their order. */
  public long identity() {
    return entries.stream().mapToLong(Entry::hash).reduce(1, Permutation::derive);
  }

  /** A hash of each name, or none if they are too many for a state. */
  public List<Long> hashes() {
    return endless || size() <= MOST_NAMED ? allHashes() : List.of();
  }

  public List<Long> allHashes() {
    return entries.stream().map(Entry::hash).toList();
  }

  /**
   * Puts the splits with these hashes first. Returns false, and changes nothing, if one is gone.
   */
  public boolean arrange(List<Long> first) {
    Map<Long, List<Integer>> byHash = new HashMap<>();
    IntStream.range(0, size())
        .forEach(
            i -> byHash.computeIfAbsent(entries.get(i).hash(), key -> new ArrayList<>()).add(i));
    List<Integer> order = new ArrayList<>();
    for (long hash : first) {
      if (byHash.getOrDefault(hash, List.of()).isEmpty()) {
        return false;
      }
      order.add(byHash.get(hash).remove(0));
    }
    byHash.values().stream().flatMap(List::stream).sorted().forEach(order::add);
    List<Entry> arranged = order.stream().map(entries::get).toList();
    entries.clear();
    entries.addAll(arranged);
    return true;
  }
}
