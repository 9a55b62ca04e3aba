package org.pybridge.internal.adapters.objects;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CancellationException;
import org.pybridge.Shard;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.memory.Quarantine;

/**
 * Decides which examples this rank keeps, and how many make each chunk.
 *
 * <p>The first chunk is small, and shows the size of a row. A later one is as large as is wanted,
 * and so becomes a batch with no copy, unless that is much of the memory limit: growing such a
 * chunk would need room for two. Then the chunks are small, and the stage joins them.
 */
@SuppressWarnings("try")
final class ExampleReader implements ChunkReader {
  private static final int FIRST_ROWS = 16;

  /** A schema is that of so many examples, unless their class declares it all. */
  private static final int DESCRIBED_ROWS = 1_000;

  /** A shuffle asks for little at a time, which is not worth waking a thread for. */
  private static final long SWITCHED_BYTES = 2 << 20;

  private final Examples examples;
  private final Selection selection;
  private final List<RowMethod.Call> calls;
  private final Workspace space;
  private final Collector collector;
  private final int rank;
  private final int ranks;

  /** Follows "example 7" in an error. */
  private final String suffix;

  /** Null if there is no map or filter. */
  private final Chain chain;

  /** The shard whose examples these are, unless they are whole or it is the only one. */
  private final Shard part;

  /** The examples that the chain has had, and which of them each row of this chunk is. */
  private long given;

  private Origins origins;

  private long ahead;

  /** Null unless it is being collected. */
  private Opening opening;

  private OptionalLong openingHash = OptionalLong.empty();

  /** How many examples are other ranks' before the next one of this rank's. */
  private int passing;

  private long kept;
  private long rowBytes;
  private long mostWanted;

  // Where the current chunk ends.
  private long mostRows;
  private long mostBytes;

  private boolean ended;

  /** What went wrong after the last chunk's rows. */
  private Exception failure;

  /** If the examples are {@code whole}, this keeps only the shard's share of them. */
  ExampleReader(Examples examples, boolean whole, Scan scan, List<RowMethod.Call> calls) {
    Shard shard = scan.shard();
    this.examples = examples;
    // Otherwise, asking the shard for its index would hide that the source never did.
    rank = whole ? shard.index() : 0;
    ranks = whole ? shard.count() : 1;
    suffix = whole || shard.count() == 1 ? "" : " of " + shard;
    space = scan.space();
    passing = rank;
    collector = new Collector(scan.selection(), space);
    part = suffix.isEmpty() ? null : shard;
    chain = calls.isEmpty() ? null : new Chain(calls, shard.seed(), () -> nameOf(given - 1));
    this.calls = calls;
    selection = scan.selection();
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    if (failure != null) {
      throw failure;
    } else if (ended) {
      return null;
    }
    plan(wanted);
    if (kept == 0 && ranks > 1) {
      opening = new Opening(selection, calls, (long) Math.max(wanted, FIRST_ROWS) * ranks);
    }
    long first = kept;
    Origins own = chain == null ? null : new Origins();
    origins = own;
    collector.begin(mostRows, row -> nameOf(own == null ? first + row : own.of(row)));
    try {
      ended = !examples.giveTo(kept == 0 ? this::takeEarly : this::take);
    } catch (Exception e) {
      if (collector.rows() < wanted) {
        throw e;
      }
      Quarantine.threwHere();
      failure = e;
    }
    if (!Quarantine.returnedHere()) {
      throw new CancellationException("The worker was interrupted");
    }
    if (opening != null) {
      try (Opening closing = opening) {
        opening = null;
        openingHash = OptionalLong.of(closing.hash());
      }
    }
    return finish();
  }

  @Override
  public void mayReadAhead(long rows) {
    ahead = rows;
  }

  @Override
  public OptionalLong opening() {
    return openingHash;
  }

  @Override
  public void close() throws Exception {
    try (Collector own = collector;
        Opening unfinished = opening) {
      examples.close();
    }
  }

  private void plan(int wanted) {
    mostWanted = Math.max(mostWanted, wanted);
    long limit = space.limit();
    if (kept == 0) {
      mostRows = Math.min(wanted, FIRST_ROWS);
      mostBytes = limit / 32;
    } else if (mostWanted <= limit / 4 / rowBytes) {
      mostRows = wanted;
      mostBytes = limit / 3;
    } else {
      mostRows = Math.min(wanted, limit / 64 / rowBytes);
      mostBytes = limit / 32;
    }
    if (kept > 0 && examples.switchesThreads()) {
      long worthwhile = Math.min(SWITCHED_BYTES, space.share() / 64) / rowBytes;
      mostRows = Math.max(mostRows, Math.min(worthwhile, ahead));
    }
    mostRows = Math.max(mostRows, 1);
  }

  /** Reads the first examples, and returns the columns that they show. */
  Map<String, ColumnType> columns() throws Exception {
    Columns columns = new Columns(true);
    examples.giveTo(
        example -> {
          Object result = chain == null ? example : chain.apply(example, placeOf(given++));
          return result == Chain.DROPPED || (columns.add(result) && ++kept < DESCRIBED_ROWS);
        });
    return columns.types();
  }

  /** Returns whether the chunk takes more. */
  private boolean take(Object example) {
    if (passing > 0) {
      passing--;
      return true;
    }
    passing = ranks - 1;
    if (chain != null) {
      return takeResult(chain.apply(example, placeOf(given++)));
    }
    collector.add(example);
    return hasRoom();
  }

  private boolean takeResult(Object result) {
    if (result == Chain.DROPPED) {
      return true;
    }
    origins.add(given - 1);
    try {
      collector.add(result);
    } catch (DataException | LoaderException | CancellationException own) {
      throw own;
    } catch (RuntimeException fromGetter) {
      throw chain.blameResult(fromGetter);
    }
    return hasRoom();
  }

  /** {@code index} counts the examples that are this shard's. */
  private String nameOf(long index) {
    return "example " + (index * ranks + rank) + suffix;
  }

  /** A source that shares itself out is taken to deal its examples in turn, as ranks do. */
  private long placeOf(long index) {
    if (part == null) {
      return index * ranks + rank;
    }
    return index * part.count() + (INSIDES.wasIgnored(part) ? 0 : part.index());
  }

  /** As {@link #take}, for the first chunk. */
  private boolean takeEarly(Object example) {
    boolean hashesMore = opening != null && opening.offer(example);
    take(example);
    return collector.rows() == 0 || hasRoom() || hashesMore || collector.awaitsTypes();
  }

  private boolean hasRoom() {
    return collector.rows() < mostRows && collector.allocated() <= mostBytes;
  }

  private Chunk finish() throws Exception {
    long rows = collector.rows();
    if (rows == 0) {
      collector.close();
      return null;
    }
    kept += rows;
    rowBytes = collector.used() / rows + 1;
    try {
      return collector.finish();
    } catch (DataException unknownType) {
      throw failure == null ? unknownType : failure;
    }
  }

  /** Which of the shard's examples each row of a chunk was. */
  private static final class Origins {
    private long[] indices = new long[FIRST_ROWS];
    private int size;

    void add(long index) {
      if (size == indices.length) {
        indices = Arrays.copyOf(indices, 2 * size);
      }
      indices[size++] = index;
    }

    long of(long row) {
      return indices[(int) row];
    }
  }
}
