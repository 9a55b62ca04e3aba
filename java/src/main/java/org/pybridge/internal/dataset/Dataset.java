package org.pybridge.internal.dataset;

import java.util.stream.Stream;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.place.Roster;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/**
 * Data that a loader can read. It consists of <em>splits</em>: parts that one reader can open
 * alone, such as a row group or a SQL partition. Several threads may call it.
 */
@SuppressWarnings("try") // close() may throw whatever the data's resources throw.
public interface Dataset extends AutoCloseable {
  /** In place of a split's number of rows. */
  long UNKNOWN = -1;

  Traits traits();

  /** The rows of each split, if it is {@link Traits#counted}. No caller changes the array. */
  default long[] splits() {
    return new long[] {UNKNOWN};
  }

  /** A hash of its files that is the same for a copy of them, or 0. Saved states hold it. */
  default long identity() {
    return 0;
  }

  /** The rows of a batch where no loader says; 0 for a batch from each chunk. */
  default int batchRows() {
    return 0;
  }

  /** Its columns, or null if only reading shows them. */
  default Schema schema() {
    return null;
  }

  /** If it is a part of other data, the number that its first row has there. */
  default long origin() {
    return 0;
  }

  /**
   * A dataset with the same columns, of which {@link Reader#read} reads any, and whose rows are
   * numbered as the places of this one's; or null.
   */
  default Dataset stored() {
    return traits().byRow() && schema() != null ? this : null;
  }

  /** The splits of a {@code SplitSource}, in the order of their numbers; or null. */
  default Roster roster() {
    return null;
  }

  /** Whether opening a counted split at any row costs as much as reading all of it. */
  default boolean opensWhole() {
    return false;
  }

  /** The dataset beneath any maps and filters. */
  default Dataset base() {
    return this;
  }

  /** The rows from {@code start} up to {@code stop}, if it is counted. It stays the caller's. */
  default Dataset slice(long start, long stop) {
    return new Slice(this, start, stop);
  }

  /**
   * Opens the scan's shard.
   *
   * @param plan as for {@link Planner#open}
   */
  default ChunkReader open(Scan scan, Plan plan) throws Exception {
    return Planner.open(this, scan, reader(scan.resolved(schema())), plan);
  }

  /**
   * Checks the chosen columns against those that it has. The result is for one thread. A dataset
   * over another needs the plan to read that, and so has only {@link #open}.
   */
  default Reader reader(Scan scan) throws Exception {
    throw new UnsupportedOperationException("It is read by shard");
  }

  @Override
  default void close() throws Exception {}

  /** Reads splits, and keeps what outlasts one: a connection, or dictionaries. */
  interface Reader extends AutoCloseable {
    /**
     * Starts at a row of a split, which is 0 unless the dataset seeks. Several results may be open
     * at once, and each chunk is closed before any of them is asked for more. If the split is
     * counted, it is asked only for rows that it has, and gives just as many.
     *
     * <p>Unless the {@link Planner} shares the dataset out, it has one split, whose reader gives
     * the shard's rows and owns all that must be closed.
     */
    default ChunkReader open(int split, long row) throws Exception {
      throw new UnsupportedOperationException("It is read by row");
    }

    /** For splits that are not counted, starts at a stretch's {@link Stretch#since}. */
    default ChunkReader open(Stretch head) throws Exception {
      return open(head.split(), 0);
    }

    /**
     * Tells which counted splits will be opened from now on, in order, so that their bytes can be
     * fetched ahead. None is open at this call.
     *
     * @param places how many will be open at once
     */
    default void expect(Stream<Opening> openings, int places) {}

    /** For a dataset that is read by row: those rows, in that order. The caller closes them. */
    default Chunk read(long[] rows) throws Exception {
      throw new UnsupportedOperationException("It is read by split");
    }

    /** For such a dataset, a chunk for each step. Closing the result closes this. */
    default ChunkReader gather(RowSteps steps) {
      return new ChunkReader() {
        @Override
        public Chunk next(int wanted) throws Exception {
          long[] rows = steps.next();
          return rows == null ? null : read(rows).placed(steps.places());
        }

        @Override
        public void close() throws Exception {
          Reader.this.close();
        }
      };
    }

    /**
     * For splits that are not counted, the rows of a walk. Closing the result closes this.
     *
     * @param marks whether a state may be saved from its chunks' bookmarks
     */
    default ChunkReader follow(Walk walk, int batchRows, boolean marks) {
      return new WholeSplits(this, walk, batchRows, marks);
    }

    /** An estimate of a row's bytes from the metadata alone, or 0. It is the same on every rank. */
    default long rowBytes() throws Exception {
      return 0;
    }

    /** Likewise, what an open split holds. It is asked only of a table that has rows. */
    default long openBytes() throws Exception {
      return 0;
    }

    /** Ends a read that waits, for a {@link #close} to follow. Any thread may call it. */
    default void cancel() {}

    @Override
    default void close() throws Exception {}
  }
}
