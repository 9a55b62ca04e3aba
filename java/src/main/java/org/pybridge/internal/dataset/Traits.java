package org.pybridge.internal.dataset;

/**
 * What a dataset states about itself. The engine and Python decide by these alone.
 *
 * @param batched whether it has batches of its own, and so needs no {@code batch_size}
 */
public record Traits(Reads reads, Sharing sharing, boolean batched) {
  /** How a reader gets to a place. */
  public enum Reads {
    /** It takes any rows in any order. */
    BY_ROW,
    /** It reads forwards from any row of a split. */
    SEEK,
    /** It reads forwards from the start of a split. */
    REPLAY
  }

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

  public static final Traits ROWS = new Traits(Reads.BY_ROW, Sharing.PLANNED, false);
  public static final Traits TABLE = new Traits(Reads.SEEK, Sharing.PLANNED, true);
  public static final Traits SPLITS = new Traits(Reads.REPLAY, Sharing.PLANNED, true);
  public static final Traits SHARDS = new Traits(Reads.REPLAY, Sharing.OWN, true);
  public static final Traits SPLITS_OF_EXAMPLES = new Traits(Reads.REPLAY, Sharing.PLANNED, false);

  public boolean byRow() {
    return reads == Reads.BY_ROW;
  }

  /** Whether the rows of its splits are known before they are read. */
  public boolean counted() {
    return reads != Reads.REPLAY;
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
