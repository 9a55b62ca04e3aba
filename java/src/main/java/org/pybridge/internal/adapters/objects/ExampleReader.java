package org.pybridge.internal.adapters.objects;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.LongFunction;
import java.util.function.Predicate;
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
import org.pybridge.internal.place.Walk;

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

  private final Feed examples;

  /** The same, or null unless they are in splits. */
  private final SplitFeed splits;

  /** Null unless it may still be read for types: see {@link #learnFrom}. */
  private ExampleReader teacher;

  private final List<Chunk.Noted> learnt = new ArrayList<>();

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
  private FirstExamples opening;

  /** Null unless other ranks read the same examples. */
  private final RunningHash all;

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
  ExampleReader(Feed examples, boolean whole, Scan scan, List<RowMethod.Call> calls) {
    Shard shard = scan.shard();
    this.examples = examples;
    splits = examples instanceof SplitFeed own ? own : null;
    // Otherwise, asking the shard for its index would hide that the source never did.
    rank = whole ? shard.index() : 0;
    ranks = whole ? shard.count() : 1;
    suffix = whole || shard.count() == 1 ? "" : " of " + shard;
    space = scan.space();
    passing = rank;
    collector = new Collector(scan.selection(), space);
    part = suffix.isEmpty() ? null : shard;
    chain = calls.isEmpty() ? null : new Chain(calls, shard.seed(), () -> nameOf(given - 1, run()));
    this.calls = calls;
    selection = scan.selection();
    all = ranks > 1 ? new RunningHash(scan, calls) : null;
  }

  /**
   * Takes over a reader from the epoch's start, whose first examples then decide the columns'
   * types, as in an unbroken run.
   */
  void learnFrom(ExampleReader start) {
    teacher = start;
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    if (failure != null) {
      throw failure;
    } else if (ended) {
      return null;
    }
    if (teacher != null) {
      learn();
    }
    plan(wanted);
    if (kept == 0 && ranks > 1) {
      opening = new FirstExamples(selection, calls, (long) Math.max(wanted, FIRST_ROWS) * ranks);
    }
    long first = kept;
    Origins own = chain == null && splits == null ? null : new Origins(splits != null);
    origins = own;
    LongFunction<String> names =
        row -> own == null ? nameOf(first + row, null) : nameOf(own.index(row), own.run(row));
    collector.begin(mostRows, names);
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
    if (ended && all != null) {
      all.end();
    }
    if (opening != null) {
      try (FirstExamples closing = opening) {
        opening = null;
        all.noteFirst(closing.hash());
      }
    }
    return finish();
  }

  @Override
  public void mayReadAhead(long rows) {
    ahead = rows;
  }

  @Override
  public boolean isQuiet() {
    return splits != null && splits.isQuiet();
  }

  @Override
  public boolean isCaughtUp() throws Exception {
    return splits.isCaughtUp();
  }

  @Override
  public void close() throws Exception {
    try (Collector own = collector;
        ExampleReader unused = teacher;
        FirstExamples unfinished = opening) {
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
    Predicate<Object> describing =
        example -> {
          Object result = resultOf(example);
          return result == Chain.DROPPED || (columns.add(result) && ++kept < DESCRIBED_ROWS);
        };
    // An endless source may need a moment for its first example.
    for (int naps = 0; examples.giveTo(describing) && isQuiet() && given == 0; naps++) {
      Walk.napForSchema(naps);
    }
    return columns.types();
  }

  /** Returns whether the chunk takes more. */
  private boolean take(Object example) {
    if (all != null) {
      all.add(example);
    }
    if (passing > 0) {
      passing--;
      return true;
    }
    passing = ranks - 1;
    if (origins != null) {
      return takeResult(resultOf(example));
    }
    collector.add(example);
    return hasRoom();
  }

  private Object resultOf(Object example) {
    given++;
    return chain == null ? example : chain.apply(example, placeOf(given - 1));
  }

  private SplitFeed.Run run() {
    return splits == null ? null : splits.run();
  }

  private boolean takeResult(Object result) {
    if (result == Chain.DROPPED) {
      return true;
    }
    origins.add(given - 1, run());
    try {
      collector.add(result);
    } catch (DataException | LoaderException | CancellationException own) {
      throw own;
    } catch (RuntimeException fromGetter) {
      throw chain == null ? fromGetter : chain.blameResult(fromGetter);
    }
    return hasRoom();
  }

  /** {@code index} counts the examples that are this shard's. */
  private String nameOf(long index, SplitFeed.Run run) {
    return run != null ? splits.nameOf(run, index) : "example " + (index * ranks + rank) + suffix;
  }

  /** A source that shares itself out is taken to deal its examples in turn, as ranks do. */
  private long placeOf(long index) {
    if (splits != null) {
      return splits.run().placeOf(index);
    } else if (part == null) {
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

  private void learn() throws Exception {
    try (ExampleReader start = teacher) {
      teacher = null;
      collector.begin(FIRST_ROWS, row -> "an example at the start of the epoch");
      start.examples.giveTo(
          example -> {
            Object result = start.resultOf(example);
            if (result != Chain.DROPPED) {
              collector.add(result);
            }
            return collector.rows() < FIRST_ROWS || collector.awaitsTypes();
          });
      try (Chunk chunk = collector.rows() == 0 ? Chunk.none() : collector.finish()) {
        learnt.addAll(chunk.types);
      }
    }
  }

  private boolean hasRoom() {
    return collector.rows() < mostRows && collector.allocated() <= mostBytes;
  }

  private Chunk finish() throws Exception {
    long rows = collector.rows();
    if (rows == 0) {
      collector.close();
      return isQuiet() ? Chunk.none() : null;
    }
    kept += rows;
    rowBytes = collector.used() / rows + 1;
    try {
      Chunk chunk = collector.finish();
      chunk.types.addAll(learnt);
      learnt.clear();
      Origins own = origins;
      return splits == null ? chunk : chunk.marked(row -> own.run(row).after(own.index(row)));
    } catch (DataException unknownType) {
      throw failure == null ? unknownType : failure;
    }
  }
}
