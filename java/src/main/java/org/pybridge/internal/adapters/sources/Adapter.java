package org.pybridge.internal.adapters.sources;

import static org.pybridge.internal.Access.INSIDES;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.JdbcSource;
import org.pybridge.RowSource;
import org.pybridge.Shard;
import org.pybridge.SplitSource;
import org.pybridge.internal.adapters.objects.ExampleSplits;
import org.pybridge.internal.adapters.objects.Examples;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.RowSteps;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;

/**
 * How the instances of one type become datasets.
 *
 * @param onePass whether an instance gives one epoch, and is closed with that epoch's reader
 */
@SuppressWarnings("try")
public record Adapter(Traits traits, boolean onePass, Adapting adapt) {
  private static final Traits ITERATOR = Traits.uncounted(Traits.Sharing.NONE, true);
  private static final Traits STREAM = Traits.uncounted(Traits.Sharing.RANKS, false);
  private static final Traits SHARDED = Traits.uncounted(Traits.Sharing.OWN, false);

  /** Makes the dataset of an instance. */
  public interface Adapting {
    /**
     * {@code calls} are the maps and filters of a source that {@link #givesExamples}, else none.
     */
    Dataset apply(Object source, List<RowMethod.Call> calls) throws Exception;
  }

  /** Calls the method that gives an epoch's examples. */
  public interface Invoker {
    Object call(Object receiver, Shard shard) throws Exception;
  }

  /** Opens one shard of an instance. */
  public interface Opener {
    ChunkReader open(Object source, Scan scan) throws Exception;
  }

  /**
   * Returns null unless the type is a source's.
   *
   * @param trusted see {@link PointerIterator}
   */
  public static Adapter of(Class<?> type, AtomicBoolean trusted) {
    if (RowSource.class.isAssignableFrom(type)) {
      return new Adapter(
          Traits.ROWS,
          false,
          (rows, none) ->
              rows instanceof RowFace face ? face.dataset : new Indexed((RowSource) rows));
    } else if (TableFace.class.isAssignableFrom(type)) {
      return new Adapter(Traits.TABLE, false, (face, none) -> ((TableFace) face).dataset);
    } else if (type == JdbcSource.class) {
      return new Adapter(
          Traits.SPLITS, false, (sql, none) -> (Dataset) INSIDES.dataset((JdbcSource) sql));
    } else if (SplitSource.class.isAssignableFrom(type)) {
      return new Adapter(
          Traits.SPLITS_OF_EXAMPLES,
          false,
          (source, calls) -> ExampleSplits.of((SplitSource<?>) source, calls));
    } else if (BatchSource.class.isAssignableFrom(type)) {
      return unplanned(
          Traits.SHARDS, false, (s, scan) -> read(((BatchSource) s).open(scan.shard()), scan));
    } else if (BatchIterator.class.isAssignableFrom(type)) {
      return unplanned(ITERATOR, true, (iterator, scan) -> read((BatchIterator) iterator, scan));
    } else if (PointerIterator.nextMethod(type) != null) {
      return unplanned(ITERATOR, true, (s, scan) -> read(new PointerIterator(s, trusted), scan));
    } else if (!Examples.areGivenBy(type)) {
      return null;
    }
    return ofExamples(false, Examples.givesOnePass(type), (itself, shard) -> itself);
  }

  /**
   * For the objects on which a method gives examples: all, or else those of its shard. The reader
   * closes the method's result, but the object itself only if it gives one pass.
   */
  public static Adapter ofExamples(boolean takesShard, boolean once, Invoker method) {
    Traits traits = takesShard ? SHARDED : STREAM;
    Adapting adapt =
        (source, calls) ->
            new Unplanned(
                traits,
                source,
                (receiver, scan) -> {
                  Object made = method.call(receiver, scan.shard());
                  return Examples.read(made, once || made != receiver, !takesShard, scan, calls);
                });
    return new Adapter(traits, once, adapt);
  }

  /** Whether its rows are objects, and not columns. */
  public boolean givesExamples() {
    return !traits.batched() && !traits.counted();
  }

  private static Adapter unplanned(Traits traits, boolean once, Opener opener) {
    return new Adapter(traits, once, (source, none) -> new Unplanned(traits, source, opener));
  }

  /** An iterator of ours gives its columns, which keeps their nulls and leaves others unread. */
  private static ChunkReader read(BatchIterator iterator, Scan scan) throws Exception {
    Objects.requireNonNull(iterator, "open() returned null. Return an iterator.");
    return iterator instanceof DatasetIterator ours && !ours.hasBegun()
        ? ours.chunks(scan)
        : new BatchReader(iterator, scan, null);
  }

  /** A dataset that the planner does not share out. */
  public record Unplanned(Traits traits, Object source, Opener opener) implements Dataset {
    @Override
    public Reader reader(Scan scan) {
      return new Reader() {
        @Override
        public ChunkReader open(int split, long row) throws Exception {
          return opener.open(source, scan);
        }
      };
    }
  }

  /** A user's {@code RowSource}. */
  private record Indexed(RowSource source) implements Dataset {
    @Override
    public Traits traits() {
      return Traits.ROWS;
    }

    @Override
    public long[] splits() {
      long size = source.size();
      if (size < 0) {
        throw new IllegalStateException("size() returned " + size + ". Return the number of rows.");
      }
      return new long[] {size};
    }

    @Override
    public Reader reader(Scan scan) {
      return new Reader() {
        @Override
        public ChunkReader gather(RowSteps steps) {
          return new BatchReader(batch -> fill(steps, batch), scan, steps);
        }
      };
    }

    private boolean fill(RowSteps steps, Batch batch) throws Exception {
      long[] rows = steps.next();
      if (rows != null) {
        source.fill(rows, steps.seed(), batch);
      }
      return rows != null;
    }
  }
}
