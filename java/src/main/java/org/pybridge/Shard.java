package org.pybridge;

import java.util.ArrayList;
import java.util.List;

/** One worker's part of one epoch, among all workers of all ranks. */
public final class Shard {
  private final int index;
  private final int count;
  private final int epoch;
  private final long seed;
  private final boolean shuffled;
  private volatile boolean consulted;

  private Shard(int index, int count, int epoch, long seed, boolean shuffled) {
    this.index = index;
    this.count = count;
    this.epoch = epoch;
    this.seed = seed;
    this.shuffled = shuffled;
  }

  /**
   * Makes a shard that is not {@link #shuffled}, to test a source without a loader.
   *
   * @param index from 0 to {@code count - 1}
   * @param count the number of shards
   * @param epoch from 0 up
   * @param seed what {@link #seed} returns
   * @return the shard
   */
  public static Shard of(int index, int count, int epoch, long seed) {
    return of(index, count, epoch, seed, false);
  }

  /**
   * Makes a shard, to test a source without a loader.
   *
   * @param index from 0 to {@code count - 1}
   * @param count the number of shards
   * @param epoch from 0 up
   * @param seed what {@link #seed} returns
   * @param shuffled what {@link #shuffled} returns
   * @return the shard
   */
  public static Shard of(int index, int count, int epoch, long seed, boolean shuffled) {
    if (index < 0 || index >= count || epoch < 0) {
      throw new IllegalArgumentException(
          "There is no shard %d of %d in epoch %d. Pass 0 <= index < count and epoch >= 0."
              .formatted(index, count, epoch));
    }
    return new Shard(index, count, epoch, seed, shuffled);
  }

  /**
   * Returns which shard this is. With several shards, a loader refuses a source that has called
   * neither this nor {@link #select} by its first batch, since every shard would give all the data.
   *
   * @return from 0 to {@code count() - 1}
   */
  public int index() {
    consulted = true;
    return index;
  }

  /**
   * Returns the number of shards.
   *
   * @return ranks times workers
   */
  public int count() {
    return count;
  }

  /**
   * Returns the epoch's number.
   *
   * @return from 0 up
   */
  public int epoch() {
    return epoch;
  }

  /**
   * Returns the epoch's seed. A loader gives the same one to all shards and another in each epoch,
   * so it is right to shuffle with it and then {@link #select}.
   *
   * @return the seed
   */
  public long seed() {
    return seed;
  }

  /**
   * Returns whether the loader was asked to shuffle. It mixes rows only within a window, so a
   * source should then also reorder its files or partitions by {@link #seed}.
   *
   * @return the loader's {@code shuffle}
   */
  public boolean shuffled() {
    return shuffled;
  }

  /**
   * Returns this shard's share of a list.
   *
   * @param <T> the items' type
   * @param items the same list on every shard
   * @return a new list of the items at positions {@code i % count() == index()}
   */
  public <T> List<T> select(List<T> items) {
    int first = index();
    List<T> share = new ArrayList<>();
    int position = 0;
    for (T item : items) {
      if (position++ % count == first) {
        share.add(item);
      }
    }
    return share;
  }

  @Override
  public String toString() {
    return "Shard(" + index + " of " + count + ", epoch " + epoch + ")";
  }

  /**
   * Whether there are several shards and the source never asked which this is, so that all of them
   * would give the same data.
   */
  boolean wasIgnored() {
    return count > 1 && !consulted;
  }
}
