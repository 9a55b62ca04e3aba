package org.pybridge.internal.adapters.objects;

import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import org.pybridge.SplitReader;
import org.pybridge.SplitSource;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Planner;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.place.Roster;
import org.pybridge.internal.place.Walk;

/**
 * Examples in splits: a {@code SplitSource}, or a method with {@code splits=}.
 *
 * @param names gives a split's name, for errors
 * @param roster null for {@code splits=}, which Python compares
 * @param method the user's, whose result declares the examples' type
 * @param calls the maps and filters, in order
 */
@SuppressWarnings("try")
public record ExampleSplits(
    int count,
    IntFunction<String> names,
    Roster roster,
    Method method,
    SplitOpener opening,
    List<RowMethod.Call> calls)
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
    List<Roster.Entry> entries = new ArrayList<>();
    for (String name : names) {
      entries.add(new Roster.Entry(name, source.start(name)));
    }
    Method method = source.getClass().getMethod("open", String.class, String.class);
    Roster roster = new Roster(entries, source.endless());
    SplitOpener opening =
        (split, position) ->
            Objects.<SplitReader<?>>requireNonNull(
                source.open(roster.name(split), position),
                "open() returned null. Return a reader.");
    return new ExampleSplits(roster.size(), roster::name, roster, method, opening, calls);
  }

  @Override
  public Traits traits() {
    return Traits.SPLITS_OF_EXAMPLES;
  }

  @Override
  public long identity() {
    return roster == null ? 0 : roster.identity();
  }

  @Override
  public long[] splits() {
    return LongStream.generate(() -> UNKNOWN).limit(count).toArray();
  }

  @Override
  public ChunkReader open(Scan scan, Plan plan) throws Exception {
    ExampleSplits own = plan.isForTypes() && roster != null ? lenient() : this;
    ExampleReader reader = (ExampleReader) Planner.open(own, scan, own.reader(scan), plan);
    Type example =
        method.getGenericReturnType() instanceof ParameterizedType of
                && of.getActualTypeArguments().length == 1
            ? of.getActualTypeArguments()[0]
            : Object.class;
    if (plan.startsLate() && !plan.isEndless() && Columns.dependOnValues(example, calls)) {
      reader.learnFrom((ExampleReader) open(scan, plan.fromStart()));
    }
    return reader;
  }

  @Override
  public Reader reader(Scan scan) {
    return new Reader() {
      @Override
      public ChunkReader follow(Walk walk, int batchRows, boolean marks) {
        SplitFeed feed = new SplitFeed(ExampleSplits.this, walk, scan);
        return new ExampleReader(feed, false, scan, calls);
      }
    };
  }

  /**
   * The same, where a split ends at its first failure. A log may have deleted the start of the
   * epoch, which a resume can do without. Any other failure recurs in the resume's own reader.
   */
  private ExampleSplits lenient() {
    SplitOpener opener =
        (split, position) -> {
          SplitReader<?> reader = (SplitReader<?>) orNull(() -> opening.open(split, position));
          return reader == null ? List.of() : new Lenient(reader);
        };
    return new ExampleSplits(count, names, roster, method, opener, calls);
  }

  private record Lenient(SplitReader<?> reader) implements SplitReader<Object> {
    @Override
    public Object next() throws Exception {
      return orNull(reader::next);
    }

    @Override
    public String position() {
      return null;
    }

    @Override
    public void close() throws Exception {
      reader.close();
    }
  }

  private static Object orNull(Callable<?> read) throws Exception {
    try {
      return read.call();
    } catch (Exception gone) {
      Quarantine.threwHere();
      if (!Quarantine.returnedHere()) {
        throw gone;
      }
      return null;
    }
  }

  String nameOf(int split) {
    return "the split \"" + names.apply(split) + "\"";
  }
}
