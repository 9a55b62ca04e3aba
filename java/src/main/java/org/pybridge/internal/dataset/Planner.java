package org.pybridge.internal.dataset;

import java.util.List;
import java.util.stream.LongStream;
import org.pybridge.Shard;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.place.Deal;
import org.pybridge.internal.place.Extent;
import org.pybridge.internal.place.Leg;
import org.pybridge.internal.place.Roster;
import org.pybridge.internal.place.Share;
import org.pybridge.internal.place.Spread;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Task;
import org.pybridge.internal.place.Tour;
import org.pybridge.internal.place.Walk;

/** Opens a shard's share of a dataset's rows, by its traits. */
@SuppressWarnings("try")
public final class Planner {
  /** Rows of an unknown size get turns that are short enough for most. */
  private static final long GUESSED_ROW_BYTES = 32 << 10;

  private Planner() {}

  /** The rows of a counted dataset. */
  public static long rowsOf(Dataset dataset) {
    return LongStream.of(dataset.splits()).sum();
  }

  /**
   * Opens the scan's shard. Closing the result closes the reader.
   *
   * @param plan a loader's, or null
   */
  public static ChunkReader open(Dataset dataset, Scan scan, Dataset.Reader reader, Plan plan)
      throws Exception {
    if (!dataset.traits().isPlanned()) {
      return reader.open(0, 0);
    }
    try {
      return plan == null || !plan.isElastic()
          ? alone(dataset, scan, reader)
          : planned(dataset, scan, reader, plan);
    } catch (Exception | Error e) {
      try (reader) {
        throw e;
      }
    }
  }

  /** The rows before each of some splits, and then the total. */
  static long[] startsOf(long[] sizes) {
    long[] starts = new long[sizes.length + 1];
    for (int i = 0; i < sizes.length; i++) {
      starts[i + 1] = Math.addExact(starts[i], sizes[i]);
    }
    return starts;
  }

  private static ChunkReader planned(Dataset dataset, Scan scan, Dataset.Reader reader, Plan plan)
      throws Exception {
    Traits traits = dataset.traits();
    long size = traits.counted() ? rowsOf(dataset) : dataset.splits().length;
    if (plan.traits.counted() && size != plan.rows) {
      throw new IllegalStateException(
          "size() was %d and is now %d. It must not change or differ among workers: make a new Loader for new data."
              .formatted(plan.rows, size));
    } else if (plan.traits.byRow()) {
      return reader.gather(RowSteps.inRotation(plan, scan.shard()));
    }
    Extent.Kind kind = traits.kind();
    long identity = plan.settings.described() ? 0 : dataset.identity();
    boolean mixes = plan.settings.shuffle() && plan.interleave() != 1;
    long rowBytes = mixes ? rowBytes(reader, plan.settings) : GUESSED_ROW_BYTES;
    // Places share what they hold, so together they hold about the whole table at most.
    long openBytes = mixes && size > Spread.OPEN_BYTES / rowBytes ? reader.openBytes() : 0;
    Roster roster = dataset.roster();
    boolean endless = roster != null && roster.endless;
    List<Long> names = roster == null ? List.of() : roster.hashes();
    Leg leg =
        plan.open(new Extent(kind, size, identity, rowBytes, openBytes, endless, names), roster);
    List<Task> tasks = plan.tasks(scan.shard().index() / plan.geometry.ranks());
    Walk walk = new Walk(tasks, plan.start.isChecked(), endless ? plan.quiet : null);
    return switch (kind) {
      case ROWS -> new PickedRows(reader, walk, plan, size, scan.space());
      case TABLE ->
          new RangeReader(
              dataset, scan, reader, walk, leg.spread().permuted(), leg.first().shards());
      case SPLITS -> reader.follow(walk, dataset.batchRows(), true);
    };
  }

  /** For a source that is read outside a loader, or in batches of its own. */
  private static ChunkReader alone(Dataset dataset, Scan scan, Dataset.Reader reader) {
    Shard shard = scan.shard();
    if (dataset.traits().counted()) {
      Share share = Share.of(rowsOf(dataset), shard.index(), shard.count());
      Walk walk = walkOver(List.of(Stretch.of(Stretch.ALL, share.start(), share.end())));
      return new RangeReader(dataset, scan, reader, walk, true, shard.count());
    }
    List<Stretch> splits =
        Deal.order(dataset.splits().length, shard.shuffled(), shard.seed())
            .mapToObj(Stretch::whole)
            .toList();
    return reader.follow(walkOver(shard.select(splits)), dataset.batchRows(), false);
  }

  private static Walk walkOver(List<Stretch> stretches) {
    return new Walk(List.of(new Task.Rest(Tour.of(stretches), 0)), false, null);
  }

  /** A field's shape shows where a map or a pad makes rows much larger than they are stored. */
  private static long rowBytes(Dataset.Reader reader, Settings settings) throws Exception {
    List<Field> fields = settings.selection().declared();
    double shaped = 0;
    for (Field field : fields == null ? List.<Field>of() : fields) {
      List<Long> shape = field.shape() == null ? List.of() : field.shape();
      shaped += shape.stream().mapToDouble(size -> size).reduce(Float.BYTES, (a, b) -> a * b);
    }
    long stored = reader.rowBytes();
    return Math.max(stored == 0 ? GUESSED_ROW_BYTES : stored, (long) shaped);
  }
}
