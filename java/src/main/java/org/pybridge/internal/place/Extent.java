package org.pybridge.internal.place;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.pybridge.internal.LoaderException;

/**
 * The data beneath any filter, as far as sharing it out depends on that.
 *
 * @param size its rows if they are counted, and else its splits
 * @param identity a hash of its files or of its splits' names, or 0
 * @param rowBytes an estimate of a row's size
 * @param openBytes an estimate of what each open place holds, or 0 if that sets no bound
 * @param names see {@link Roster#hashes}. Those beyond {@code size} are new since the leg began
 */
public record Extent(
    Kind kind,
    long size,
    long identity,
    long rowBytes,
    long openBytes,
    boolean endless,
    List<Long> names) {
  /** Its ordinal is saved. */
  public enum Kind {
    /** Counted rows, which are read in any order. */
    ROWS,
    /** Counted rows, which are read forwards from any one. */
    TABLE,
    /** Splits whose rows are not counted, which are read forwards from the start. */
    SPLITS
  }

  /** Whether another is the same data. Unless {@code byIdentity}, it only has to be as large. */
  public boolean matches(Extent other, boolean byIdentity) {
    boolean same = identity == other.identity || identity == 0 || other.identity == 0;
    return kind == other.kind
        && endless == other.endless
        && known() == other.known()
        && (same || !byIdentity);
  }

  /** The same, with what a worker has found that may rightly have changed. */
  public Extent updatedBy(Extent found, List<Long> arranged) {
    return new Extent(kind, size, found.identity, rowBytes, openBytes, endless, arranged);
  }

  /** For a leg that begins with all the splits that are known. */
  public Extent withAllSplits() {
    return new Extent(kind, known(), identity, rowBytes, openBytes, endless, names);
  }

  /** Whether it has the splits of another under the same numbers, and perhaps more after them. */
  boolean numbersAs(Extent other) {
    return Collections.indexOfSubList(names, other.names) == 0;
  }

  /** Its size, with any splits that are new since the leg began. */
  public long known() {
    return Math.max(size, names.size());
  }

  /** The splits from the number {@code first} on that go to one of so many shards. */
  public List<Stretch> newSplits(long first, int shard, int shards) {
    return IntStream.range((int) Math.min(first, names.size()), names.size())
        .filter(split -> split % shards == shard)
        .mapToObj(Stretch::whole)
        .toList();
  }

  /** The error for a worker that finds this, where another has found something else. */
  public LoaderException differsFromWorkers(Extent other) {
    return new LoaderException(
        LoaderException.Kind.SHARDING,
        "The workers' sources differ: one has %s, and another %s. Samples would be repeated and lost. Give each the same, in the same order."
            .formatted(other, size == other.size ? "as many others" : this));
  }

  /** Likewise where a state was saved with something else. */
  public LoaderException differsFromState(Extent saved) {
    if (identity != saved.identity && identity != 0 && saved.identity != 0) {
      return changed(kind);
    }
    return new LoaderException(
        LoaderException.Kind.STATE,
        "The state is from another data set: it was saved with %s, and this loader has %s. Load it into a loader with the data it was saved from."
            .formatted(saved, this));
  }

  /** The error for data of some kind whose identity is not a state's. */
  public static LoaderException changed(Kind kind) {
    return new LoaderException(
        LoaderException.Kind.ORDER,
        "The %s are not those that the state was saved with: one is new, gone or changed, so samples would be repeated and lost. Restore them. If the rows and their order are the same, set state['order'] = 'any' before loading it."
            .formatted(kind == Kind.SPLITS ? "splits" : "Parquet files"));
  }

  @Override
  public String toString() {
    return known() + (kind == Kind.SPLITS ? " splits" : " rows");
  }
}
