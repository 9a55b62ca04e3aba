package org.pybridge.internal.packing;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Planner;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.place.Roster;
import org.pybridge.internal.place.Saved;
import org.pybridge.internal.place.Stretch;

/**
 * A dataset after {@code pack}. Each split of the data beneath is packed by itself, with readers of
 * its own, so the rows are the same for any ranks and workers.
 */
@SuppressWarnings("try")
public final class Packed implements Dataset {
  /** What Python has asked for. {@code pad} is a {@code Long} or a {@code Double}. */
  public record Packing(String column, int length, Number pad) {}

  /** Counted rows make splits of at most this many. Saved states depend on it. */
  private static final int MOST_ROWS = 8192;

  /** To reach a row, a resume reads so many at a time. */
  private static final int SKIPPED_ROWS = 16;

  private final Dataset parent;
  private final Packing packing;

  /** What each split has of the data beneath any filter. */
  private final List<Stretch> splits = new ArrayList<>();

  public Packed(Dataset parent, Packing packing) {
    this.parent = parent;
    this.packing = packing;
    long first = 0;
    for (long rows : parent.base().splits()) {
      if (rows == UNKNOWN) {
        splits.add(Stretch.whole(splits.size()));
      }
      long most = parent.base().opensWhole() ? rows : MOST_ROWS;
      for (long end = first + rows; first < end; first = Math.min(first + most, end)) {
        splits.add(Stretch.of(Stretch.ALL, first, Math.min(first + most, end)));
      }
    }
  }

  public static Traits traits(Traits parent) {
    return Traits.uncounted(parent.sharing(), false);
  }

  @Override
  public Traits traits() {
    return traits(parent.traits());
  }

  @Override
  public long[] splits() {
    return LongStream.generate(() -> UNKNOWN).limit(splits.size()).toArray();
  }

  @Override
  public long identity() {
    return parent.identity();
  }

  @Override
  public Roster roster() {
    Roster own = parent.roster();
    return own == null
        ? null
        : own.withStarts(
            (split, start) -> new Saved.Within(Stretch.whole(split).at(start), 0).text());
  }

  @Override
  public int batchRows() {
    return SKIPPED_ROWS;
  }

  @Override
  public ChunkReader open(Scan scan, Plan plan) throws Exception {
    Scan beneath = scan.ofSomeRows().of(new Selection(List.of(Field.of(packing.column))));
    if (!traits().isPlanned()) { // A source that shares itself out has one split: the shard.
      return new Packer(parent.open(beneath, plan), packing, scan, null, 0, false);
    }
    return Planner.open(this, scan, reader(scan, beneath, plan), plan);
  }

  private Reader reader(Scan scan, Scan beneath, Plan plan) {
    return new Reader() {
      {
        scan.space().join(this); // The splits of one row group need the same fetched bytes.
      }

      @Override
      public ChunkReader open(Stretch head) throws Exception {
        Saved.Within start =
            head.position() == null
                ? new Saved.Within(splits.get(head.split()), 0)
                : Saved.Within.parse(head.position());
        Plan part = plan.only(start.stretch());
        ChunkReader lists = parent.open(beneath.in(part.shard(0, 1)), part);
        return new Packer(lists, packing, scan, start.stretch(), start.items(), part.isEndless());
      }

      @Override
      public long rowBytes() {
        return 2L * Long.BYTES * packing.length;
      }

      @Override
      public void close() {
        scan.space().leave(this);
      }
    };
  }
}
