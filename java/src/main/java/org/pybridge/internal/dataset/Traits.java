package org.pybridge.internal.dataset;

import org.pybridge.internal.place.Extent.Kind;

/**
 * What a dataset states about itself. The engine and Python decide by these alone.
 *
 * @param kind how a reader gets to a place
 * @param batched whether it has batches of its own, and so needs no {@code batch_size}
 */
public record Traits(Kind kind, Sharing sharing, boolean batched) {
  /** Who gives each shard its part. */
  public enum Sharing {
    /** The {@link Planner}. */
    PLANNED,
    /** The dataset itself, by the scan's shard. */
    OWN,
    /** Each rank reads all, and keeps its share. A rank has one worker. */
    RANKS,
    /** There can be only one shard. */
    NONE
  }

  public static final Traits ROWS = new Traits(Kind.ROWS, Sharing.PLANNED, false);
  public static final Traits TABLE = new Traits(Kind.TABLE, Sharing.PLANNED, true);
  public static final Traits SPLITS = uncounted(Sharing.PLANNED, true);
  public static final Traits SHARDS = uncounted(Sharing.OWN, true);
  public static final Traits SPLITS_OF_EXAMPLES = uncounted(Sharing.PLANNED, false);

  /** Those of data whose rows are not counted, and so are read from the start of a split. */
  public static Traits uncounted(Sharing sharing, boolean batched) {
    return new Traits(Kind.SPLITS, sharing, batched);
  }

  public boolean byRow() {
    return kind == Kind.ROWS;
  }

  /** Whether the rows of its splits are known before they are read. */
  public boolean counted() {
    return kind != Kind.SPLITS;
  }

  public boolean isPlanned() {
    return sharing == Sharing.PLANNED;
  }

  public boolean takesRanks() {
    return sharing != Sharing.NONE;
  }

  public boolean takesWorkers() {
    return takesRanks() && sharing != Sharing.RANKS;
  }
}
