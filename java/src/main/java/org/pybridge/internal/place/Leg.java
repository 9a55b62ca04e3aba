package org.pybridge.internal.place;

import java.util.List;

/**
 * The part of an epoch that one geometry reads. A resume with the same geometry goes on with the
 * leg. Any other starts a new one, from what the last has left.
 *
 * <p>Counted rows keep the order that the epoch's first leg gave them, so what is left is some
 * ranges of that order, which the number of steps is enough to compute. Of other rows only each
 * rank knows how far it has come: that is its {@link Standing}.
 *
 * @param first the geometry of the epoch's first leg
 * @param interleave the loader's at the epoch's start, or 0
 * @param base the position at which it began, which is 0 only for the first leg
 * @param extent null until a worker has opened the data; {@code spread} may be null until then
 * @param remainder what was left when it began; null for the first leg, and in a state that omits
 *     it
 * @param id tells legs apart whose remainders differ
 */
public record Leg(
    Geometry first,
    int interleave,
    Geometry geometry,
    long base,
    Extent extent,
    Spread spread,
    Remainder remainder,
    long id) {

  /**
   * What is left of an epoch.
   *
   * @param stretches the rows that are in no window. For a table with no filter, a stretch's split
   *     is a shard of the first leg, and its rows count in that shard's shuffled order
   */
  public record Remainder(List<Task.Refill> windows, List<Stretch> stretches) {}

  /**
   * How far one rank has come with rows that are not counted.
   *
   * @param position the batches that it has taken, the leg's base included
   * @param ticket that of its next batch
   * @param sum of the fingerprints of the batches that it has taken in this leg
   * @param lanes what each worker has left
   */
  public record Standing(int rank, long position, long ticket, long sum, List<List<Task>> lanes) {}

  public static Leg starting(Geometry geometry, int interleave) {
    return new Leg(geometry, interleave, geometry, 0, null, null, null, 0);
  }

  public Leg with(Extent found, Spread chosen) {
    return new Leg(first, interleave, geometry, base, found, chosen, remainder, id);
  }

  /** Whether it says what it began with, so that any rank can find its part from the start. */
  public boolean isDealable() {
    return base == 0 || remainder != null;
  }

  /** Rows that are read by row go on with any geometry, in the same leg. */
  public Leg readBy(Geometry readers) {
    return new Leg(first, interleave, readers, base, extent, spread, remainder, id);
  }

  /** The same, with a hash of its other parts as its id. */
  public Leg identified() {
    long hash = new Saved(this, null).checksum();
    return new Leg(first, interleave, geometry, base, extent, spread, remainder, hash);
  }

  /** Of so many rows that are read by row, the ranges of the epoch's order that it reads. */
  public List<Stretch> ranges(long rows) {
    return base == 0 ? List.of(Stretch.of(Stretch.ALL, 0, rows)) : remainder.stretches();
  }

  Leg withoutRemainder() {
    return new Leg(first, interleave, geometry, base, extent, spread, null, id);
  }

  /** Whether two ranks' states are of one leg. */
  boolean isSameAs(Leg other) {
    return geometry.equals(other.geometry)
        && base == other.base
        && id == other.id
        && interleave == other.interleave;
  }
}
