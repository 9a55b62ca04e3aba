package org.pybridge.internal.place;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.place.Leg.Remainder;
import org.pybridge.internal.place.Leg.Standing;

/** Finds what a leg has left, from the states of its ranks. */
public final class Leftovers {
  /** The position of a rank that has finished the epoch. */
  public static final long FINISHED = 1L << 62;

  /** That of the states which knows the most. */
  public final Leg leg;

  private final List<Saved> states;
  private final long[] positions;

  /**
   * Takes one state, or those of all the ranks in order. One is null if its rank has not begun the
   * epoch or has finished it, and at least one is not.
   */
  public Leftovers(List<Saved> states, long[] positions) {
    this.states = states;
    this.positions = positions;
    List<Leg> legs = states.stream().filter(Objects::nonNull).map(Saved::leg).toList();
    Leg most =
        legs.stream()
            .max(
                Comparator.comparing((Leg one) -> one.remainder() != null)
                    .thenComparing(one -> one.extent() != null))
            .orElseThrow();
    leg =
        most.with(
            legs.stream()
                .map(Leg::extent)
                .filter(Objects::nonNull)
                .max(Comparator.comparing(Extent::known))
                .orElse(null),
            most.spread());
    if (!legs.stream().allMatch(leg::isSameAs)
        || LongStream.of(positions).anyMatch(position -> position < leg.base())) {
      throw new LoaderException(
          LoaderException.Kind.STATE,
          "The list mixes states from different runs of the epoch. Pass those of one checkpoint.");
    } else if (!legs.stream()
        .allMatch(one -> one.extent() == null || leg.extent().numbersAs(one.extent()))) {
      throw new LoaderException(
          LoaderException.Kind.STATE,
          "The ranks found new splits in different runs, and their states number them differently."
              + " Pass those of an earlier checkpoint.");
    }
  }

  /** The position at which the next leg begins. */
  public long base() {
    return LongStream.of(positions).filter(position -> position != FINISHED).reduce(1, Math::max);
  }

  /** For so many rows that are read by row. Each rank reads its share of each step. */
  public Remainder ofRows(long rows, Geometry next) {
    Geometry was = leg.geometry();
    List<Stretch> before = leg.ranges(rows);
    long total = Stretches.rows(before);
    long[] done = LongStream.of(done(next)).map(own -> Math.min(own, total)).toArray();
    long furthest = LongStream.of(done).max().orElseThrow();
    List<Stretch> left = new ArrayList<>(Stretches.range(before, furthest, total));
    for (int rank = 0; rank < was.ranks(); rank++) {
      for (long step = done[rank]; step < furthest; step += was.stepRows()) {
        Share own = Share.of(Math.min(was.stepRows(), total - step), rank, was.ranks());
        left.addAll(Stretches.range(before, step + own.start(), step + own.end()));
      }
    }
    return new Remainder(List.of(), Stretches.joined(left));
  }

  /** For a table with no filter. */
  public Remainder ofTable(Deal deal, Geometry next) {
    return new Remainder(List.of(), deal.after(done(next)));
  }

  /** For rows that are not counted. {@code deal} is null if no state has what that needs. */
  public Remainder ofUncounted(Deal deal, Geometry next) {
    Geometry was = leg.geometry();
    Standing[] standings = new Standing[was.ranks()];
    states.stream()
        .filter(state -> state != null && state.standing() != null)
        .forEach(state -> standings[state.standing().rank()] = state.standing());
    List<Task.Refill> windows = new ArrayList<>();
    List<Stretch> stretches = new ArrayList<>();
    for (int shard = 0; shard < was.shards(); shard++) {
      int rank = shard % was.ranks();
      long position = positions[positions.length == 1 ? 0 : rank];
      List<Task> tasks = List.of();
      if (standings[rank] != null) {
        tasks = standings[rank].lanes().get(shard / was.ranks());
      } else if (position == leg.base() && deal != null) {
        tasks = deal.tasks(shard);
      } else if (position != FINISHED) {
        throw lacks(rank, next);
      }
      Saved own = states.get(positions.length == 1 ? 0 : rank);
      boolean hasBegun =
          own != null
              && own.leg().extent() != null
              && (standings[rank] != null || position == FINISHED);
      long known = hasBegun ? own.leg().extent().known() : leg.extent().size();
      stretches.addAll(leg.extent().newSplits(known, shard, was.shards()));
      for (Task task : tasks) {
        if (task instanceof Task.Refill window) {
          windows.add(window);
        } else {
          task.tour().stretches().forEach(stretches::add);
        }
      }
    }
    if (leg.extent().kind() != Extent.Kind.SPLITS) {
      return new Remainder(windows, Stretches.joined(stretches));
    }
    // Splits that are begun come first, or more and more would be.
    stretches.sort(Comparator.comparing(one -> one.from() == 0));
    return new Remainder(windows, stretches);
  }

  /** How far each rank has come in this leg. Even ranks have all come as far. */
  private long[] done(Geometry next) {
    Geometry was = leg.geometry();
    if (positions.length < was.ranks() && !was.even() && positions[0] > leg.base()) {
      throw lacks(-1, next);
    }
    long[] done = new long[was.ranks()];
    Arrays.setAll(done, rank -> positions[rank % positions.length] - leg.base());
    return done;
  }

  private LoaderException lacks(int rank, Geometry next) {
    String problem =
        positions.length > 1
            ? "The list lacks the state that rank %d saved itself".formatted(rank)
            : "The state was saved in mid-epoch with %s, this loader has %s, and one rank's state does not say what the others had read"
                .formatted(leg.geometry(), next.describedBeside(leg.geometry()));
    return new LoaderException(
        LoaderException.Kind.SHARDING,
        problem
            + ": samples would be repeated and lost. Pass load_state_dict() a list of the states of all %d ranks, or resume with the same settings."
                .formatted(leg.geometry().ranks()));
  }
}
