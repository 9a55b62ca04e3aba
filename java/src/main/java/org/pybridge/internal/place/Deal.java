package org.pybridge.internal.place;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.pybridge.internal.Permutation;

/**
 * Gives each shard of a leg its tasks. Every rank computes the same, and any thread may call it.
 */
public final class Deal {
  private final Leg leg;
  private final Geometry geometry;
  private final boolean counted;
  private final boolean shuffled;
  private final long seed;
  private final long size;

  /** In a later leg, the counted stretches of each shard, or of each of its places. */
  private final List<List<Stretch>> dealt;

  /** In the first leg, the splits that are not counted, in the epoch's order; else null. */
  private final List<Stretch> splits;

  /**
   * @param leg one that has its extent and, unless it is the first, its remainder
   * @param counted whether the rows are counted, with no filter
   * @param seed the epoch's
   */
  public Deal(Leg leg, boolean counted, boolean shuffled, long seed) {
    this.leg = leg;
    this.counted = counted;
    this.shuffled = shuffled;
    this.seed = seed;
    geometry = leg.geometry();
    size = leg.extent().size();
    boolean inSplits = leg.extent().kind() == Extent.Kind.SPLITS;
    splits =
        inSplits && leg.base() == 0
            ? order((int) size, shuffled, seed).mapToObj(Stretch::whole).toList()
            : null;
    if (leg.base() == 0 || inSplits) {
      dealt = null;
    } else {
      List<Stretch> left = leg.remainder().stretches();
      long rows = Stretches.rows(left);
      int takers = geometry.shards() * (counted ? 1 : leg.spread().places());
      dealt =
          Stretches.deal(
              left,
              takers,
              i -> (counted ? geometry.share(rows, i) : Share.of(rows, i, takers)).rows());
    }
  }

  /** The epoch's order of so many splits. */
  public static IntStream order(int splits, boolean shuffled, long seed) {
    if (!shuffled) {
      return IntStream.range(0, splits);
    }
    long[] order = new long[splits];
    new Permutation(splits, seed).fill(0, order);
    return IntStream.range(0, splits).map(i -> (int) order[i]);
  }

  /** There is always at least one. */
  public List<Task> tasks(int shard) {
    long own = Permutation.derive(seed, shard);
    if (counted) {
      return countedTasks(shard);
    } else if (splits != null) {
      return List.of(new Task.Rest(leg.spread().tour(inTurn(splits, shard)), own));
    } else if (leg.base() == 0) {
      return List.of(new Task.Rest(leg.spread().tour(geometry.share(size, shard), size), own));
    }
    List<Task.Refill> windows = leg.remainder().windows();
    List<Task> tasks = new ArrayList<>(inTurn(windows, shard));
    // The turns go on from the windows, so that a worker with none is the first to get a split.
    // Endless splits keep the turns that new ones go on with, or a rank could be left with none.
    int turn = shard - (leg.extent().endless() ? 0 : windows.size());
    List<Stretch> stretches =
        dealt == null ? inTurn(leg.remainder().stretches(), turn) : stretchesOfPlaces(shard);
    tasks.add(new Task.Rest(leg.spread().tour(stretches), Permutation.derive(own, leg.base())));
    return tasks;
  }

  /** For counted rows, what is left once each rank has had so many batches of this leg. */
  List<Stretch> after(long[] batches) {
    List<Stretch> left = new ArrayList<>();
    int workers = geometry.workers();
    for (int shard = 0; shard < geometry.shards(); shard++) {
      long turns = (batches[shard % geometry.ranks()] + workers - 1 - shard / geometry.ranks());
      long rows = Math.min(turns / workers, size) * geometry.batchSize();
      left.addAll(Stretches.range(countedStretches(shard), rows, Long.MAX_VALUE));
    }
    for (int rank = 0; rank < (dealt == null ? geometry.ranks() : 1); rank++) {
      left.addAll(countedStretches(geometry.shards() + rank));
    }
    return Stretches.joined(left);
  }

  private List<Stretch> countedStretches(int shard) {
    return dealt != null
        ? dealt.get(shard)
        : List.of(Stretch.of(shard, 0, geometry.share(size, shard).rows()));
  }

  private List<Task> countedTasks(int shard) {
    List<Task> tasks = new ArrayList<>();
    List<Stretch> inOrder = new ArrayList<>();
    for (Stretch one : countedStretches(shard)) {
      Share share = leg.first().share(size, one.split());
      if (shuffled) {
        Tour tour = leg.spread().tour(share, size);
        long own = Permutation.derive(seed, one.split());
        tasks.add(new Task.Counted(tour, share.rows(), own, one.from(), one.to()));
      } else {
        inOrder.add(Stretch.of(Stretch.ALL, share.start() + one.from(), share.start() + one.to()));
      }
    }
    return tasks.isEmpty() ? List.of(new Task.Rest(Tour.of(inOrder), 0)) : tasks;
  }

  /** The first stretch of each of a shard's places, and then their others. */
  private List<Stretch> stretchesOfPlaces(int shard) {
    List<List<Stretch>> places = inTurn(dealt.subList(0, dealt.size() - 1), shard);
    return Stream.concat(
            places.stream().flatMap(own -> own.stream().limit(1)),
            places.stream().flatMap(own -> own.stream().skip(1)))
        .toList();
  }

  private <T> List<T> inTurn(List<T> items, int shard) {
    int shards = geometry.shards();
    return IntStream.iterate(Math.floorMod(shard, shards), i -> i < items.size(), i -> i + shards)
        .mapToObj(items::get)
        .toList();
  }
}
