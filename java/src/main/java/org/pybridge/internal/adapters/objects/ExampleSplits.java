package org.pybridge.internal.adapters.objects;

import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.pybridge.SplitReader;
import org.pybridge.SplitSource;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.place.Walk;

/**
 * Examples in splits: a {@code SplitSource}, or a method with {@code splits=}.
 *
 * @param names one for each split, for errors
 * @param identity a hash of them, or 0 if Python compares them
 * @param calls the maps and filters, in order
 */
@SuppressWarnings("try")
public record ExampleSplits(
    List<String> names, long identity, SplitOpener opening, List<RowMethod.Call> calls)
    implements Dataset {

  /** Calls the user's code. */
  public interface SplitOpener {
    /** Returns a {@code SplitReader}, or any kind of stream. The position is null for the start. */
    Object open(int split, String position) throws Exception;
  }

  public static ExampleSplits of(SplitSource<?> source, List<RowMethod.Call> calls)
      throws Exception {
    List<String> names = source.splits();
    if (names == null || names.stream().anyMatch(Objects::isNull)) {
      throw new NullPointerException("splits() gave null. Return a name for each split.");
    }
    List<String> own = List.copyOf(names);
    long identity = own.stream().mapToLong(String::hashCode).reduce(1, Permutation::derive);
    SplitOpener opening =
        (split, position) ->
            Objects.<SplitReader<?>>requireNonNull(
                source.open(own.get(split), position), "open() returned null. Return a reader.");
    return new ExampleSplits(own, identity, opening, calls);
  }

  @Override
  public Traits traits() {
    return Traits.SPLITS_OF_EXAMPLES;
  }

  @Override
  public long[] splits() {
    return LongStream.generate(() -> UNKNOWN).limit(names.size()).toArray();
  }

  @Override
  public ChunkReader open(Scan scan, Plan plan) throws Exception {
    ExampleReader reader = (ExampleReader) Dataset.super.open(scan, plan);
    if (plan.startsLate()) {
      reader.learnFrom((ExampleReader) Dataset.super.open(scan, plan.fromStart()));
    }
    return reader;
  }

  @Override
  public Reader reader(Scan scan) {
    return new Reader() {
      @Override
      public ChunkReader follow(Walk walk, int batchRows, boolean marks) {
        SplitFeed feed = new SplitFeed(ExampleSplits.this, walk, scan.selection());
        return new ExampleReader(feed, false, scan, calls);
      }
    };
  }

  String nameOf(int split) {
    return "the split \"" + names.get(split) + "\"";
  }
}
