package org.pybridge.internal.place;

import java.util.List;
import java.util.stream.IntStream;

/**
 * How a worker interleaves: it reads so many places in turn, so many rows at a time. A state holds
 * these numbers, so the rule that chooses them may change.
 *
 * @param permuted whether a table's splits are put in a random order. Otherwise they keep the
 *     stored one, over which the places are then evenly spaced
 */
public record Spread(boolean permuted, int places, long turn) {
  /** That of {@code interleave=1}, and of states of formats 1 and 2. */
  public static final Spread NONE = new Spread(true, 1, Long.MAX_VALUE);

  /** A worker has all its splits of an endless source open. */
  public static final Spread ALL = new Spread(true, Integer.MAX_VALUE, 1024);

  /** A shuffle window's default size. */
  public static final long WINDOW_BYTES = 128L << 20;

  /** What a worker's places may hold by default. */
  public static final long OPEN_BYTES = 1L << 30;

  /** Over all shards. With half as many, a model learns less from sorted data. */
  private static final int PLACES = 32;

  /** A shard of a table keeps its places if fewer workers finish the epoch. */
  private static final int FEWEST_IN_A_TABLE = 4;

  /** Each open split that is not counted may hold a connection, a thread or a whole file. */
  private static final int MOST_OPEN_SPLITS = 4;

  /** Shorter turns would cost more than their rows. */
  private static final int SHORTEST_TURN = 128;

  /**
   * For a loader that shuffles in windows.
   *
   * @param asked the loader's {@code interleave}, or 0
   * @param window its {@code shuffle_buffer}, or 0
   */
  public static Spread of(int asked, long window, int shards, Extent extent) {
    if (asked == 1 || extent.kind() == Extent.Kind.ROWS) {
      return NONE;
    }
    long most = extent.kind() == Extent.Kind.SPLITS ? MOST_OPEN_SPLITS : PLACES;
    most = window == 0 ? most : Math.min(most, Math.max(window / SHORTEST_TURN, 1));
    most = Math.min(most, Math.max(OPEN_BYTES / Math.max(extent.openBytes(), 1), 1));
    int least = extent.kind() == Extent.Kind.TABLE ? FEWEST_IN_A_TABLE : 1;
    int aim = Math.max((PLACES + shards - 1) / shards, least);
    int places = asked > 0 ? asked : (int) Math.min(aim, most);
    // A turn finds its dictionaries out of the cache, so a window has about one of each place.
    long fitting = WINDOW_BYTES / extent.rowBytes() / places;
    fitting &= -Math.max(Long.highestOneBit(fitting) / 8, 1);
    long turn = window > 0 ? window / places : fitting;
    return new Spread(false, places, places == 1 ? Long.MAX_VALUE : Math.max(turn, 1));
  }

  /** The same places, in the order of rows that an earlier leg of the epoch had. */
  public Spread inOrderOf(Spread earlier) {
    return new Spread(earlier.permuted, places, turn);
  }

  public Tour tour(List<Stretch> stretches) {
    return Tour.of(stretches, places, turn);
  }

  /**
   * The tour of a shard that has a range of so many rows. They are cut into a part for each place,
   * and the shard takes the same fraction of each. Shards begin at different places, so that
   * neighbours do not both load the dictionaries that they could share.
   *
   * <p>A resume computes this again, so unlike {@link #of} it is part of the state's format.
   */
  Tour tour(Share share, long rows) {
    int first = (int) ((double) share.start() / (double) Math.max(rows, 1) * places);
    return tour(
        IntStream.range(0, places)
            .map(turns -> (first + turns) % places)
            .mapToObj(
                place -> {
                  long start = place * (rows / places) + Math.min(place, rows % places);
                  long from = start + (share.start() + places - 1 - place) / places;
                  long to = start + (share.end() + places - 1 - place) / places;
                  return Stretch.of(Stretch.ALL, from, to);
                })
            .toList());
  }
}
