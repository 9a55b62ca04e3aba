package org.pybridge.internal.adapters.sources;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.RowSource;
import org.pybridge.Shard;
import org.pybridge.internal.adapters.objects.Examples;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.RowSteps;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;

/**
 * How the instances of one type become datasets.
 *
 * @param onePass whether an instance gives one epoch, and is closed with that epoch's reader
 */
@SuppressWarnings("try")
public record Adapter(Traits traits, boolean onePass, Function<Object, Dataset> adapt) {
  private static final Traits ITERATOR = new Traits(Traits.Reads.REPLAY, Traits.Sharing.NONE, true);
  private static final Traits STREAM = new Traits(Traits.Reads.REPLAY, Traits.Sharing.RANKS, false);
  private static final Traits SHARDED = new Traits(Traits.Reads.REPLAY, Traits.Sharing.OWN, false);

  /** Opens one shard. */
  public interface Opener {
    ChunkReader open(Scan scan) throws Exception;
  }

  /** A dataset that the planner does not share out. */
  public record Unplanned(Traits traits, Opener opener) implements Dataset {
    @Override
    public Reader reader(Scan scan) {
      return new Reader() {
        @Override
        public ChunkReader open(int split, long row) throws Exception {
          return opener.open(scan);
        }
      };
    }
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
          rows -> rows instanceof RowFace face ? face.dataset : new Indexed((RowSource) rows));
    } else if (TableFace.class.isAssignableFrom(type)) {
      return new Adapter(Traits.TABLE, false, face -> ((TableFace) face).dataset);
    } else if (BatchSource.class.isAssignableFrom(type)) {
      return batches(Traits.SHARDS, false, BatchSource.class::cast);
    } else if (BatchIterator.class.isAssignableFrom(type)) {
      return batches(ITERATOR, true, iterator -> shard -> (BatchIterator) iterator);
    } else if (PointerIterator.nextMethod(type) != null) {
      return batches(ITERATOR, true, pointers -> shard -> new PointerIterator(pointers, trusted));
    } else if (!Examples.areGivenBy(type)) {
      return null;
    }
    boolean once = Examples.givesOnePass(type);
    return new Adapter(
        STREAM, once, all -> new Unplanned(STREAM, scan -> Examples.read(all, once, true, scan)));
  }

  public boolean givesExamples() {
    return traits.equals(STREAM);
  }

  /** Gives one epoch's examples, from an object that lasts. */
  public interface Generator {
    Object call(Object receiver, Shard shard) throws Exception;
  }

  /** For the objects on which a method is called. If it takes a shard, it gives only that part. */
  public static Adapter of(Generator method, boolean takesShard) {
    Traits traits = takesShard ? SHARDED : STREAM;
    return new Adapter(
        traits,
        false,
        receiver ->
            new Unplanned(
                traits,
                scan -> {
                  Object made = method.call(receiver, scan.shard());
                  return Examples.read(made, made != receiver, !takesShard, scan);
                }));
  }

  private static Adapter batches(Traits traits, boolean once, Function<Object, BatchSource> as) {
    return new Adapter(traits, once, one -> new Unplanned(traits, s -> read(as.apply(one), s)));
  }

  /** An iterator of ours gives its columns, which keeps their nulls and leaves others unread. */
  private static ChunkReader read(BatchSource source, Scan scan) throws Exception {
    BatchIterator iterator = source.open(scan.shard());
    Objects.requireNonNull(iterator, "open() returned null. Return an iterator.");
    return iterator instanceof DatasetIterator ours && !ours.hasBegun()
        ? ours.chunks(scan)
        : new BatchReader(iterator, scan);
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
          return new BatchReader(batch -> fill(steps, batch), scan);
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
