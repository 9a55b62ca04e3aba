package org.pybridge.internal.dataset;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.pybridge.Shard;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.place.Deal;
import org.pybridge.internal.place.Extent;
import org.pybridge.internal.place.Geometry;
import org.pybridge.internal.place.Leftovers;
import org.pybridge.internal.place.Leg;
import org.pybridge.internal.place.Leg.Remainder;
import org.pybridge.internal.place.Leg.Standing;
import org.pybridge.internal.place.Saved;
import org.pybridge.internal.place.Spread;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Stretches;
import org.pybridge.internal.place.Task;

/** What one rank reads in one epoch. Any thread may call it. */
public final class Plan {
  /**
   * Where a rank starts.
   *
   * @param position the rows that all ranks have had if they are read by row, else this rank's
   *     batches
   * @param order what the engine noted of the batches before that position, or null
   * @param leg the text of a {@link Saved}, null for the first leg, or {@link #RELEASED}
   * @param exact whether data that ends before that position is an error
   */
  public record Start(int epoch, long position, String order, String leg, boolean exact) {
    /** In place of a leg: the epoch has the order of formats 1 and 2. */
    static final String RELEASED = "released";

    public static Start of(int epoch) {
      return new Start(epoch, 0, null, null, false);
    }

    /** Whether the user has not waived the checks of the data before the position. */
    public boolean isChecked() {
      return !"any".equals(order);
    }
  }

  public final Settings settings;
  public final Traits traits;
  public final Start start;
  public final int rank;
  public final Geometry geometry;

  /** Null unless the workers go on from where this rank's own state says. */
  public final Standing standing;

  /** Those of the whole dataset, if they are counted and cut to a {@code batch_size}. */
  final long rows;

  private final int workers;

  // Guarded by this. The first worker to open the data completes the leg.
  private Leg leg;
  private Deal deal;

  /** The start's leg has this geometry: see {@link #following}. */
  public Plan(
      Settings settings, Traits traits, long rows, int rank, int ranks, int workers, Start start) {
    this.settings = settings;
    this.traits = traits;
    this.rows = rows;
    this.rank = rank;
    this.workers = workers;
    this.start = start;
    boolean counted = traits.counted();
    geometry =
        new Geometry(
            ranks,
            traits.byRow() ? 1 : workers,
            settings.batchSize(),
            counted && settings.even() && ranks > 1,
            counted && settings.dropLast());
    boolean released = Start.RELEASED.equals(start.leg);
    Saved saved = start.leg == null || released ? null : Saved.parse(start.leg);
    leg = saved == null ? Leg.starting(geometry, released ? Spread.NONE : null) : saved.leg();
    leg = leg.readBy(geometry);
    Standing found = saved == null ? null : saved.standing();
    standing =
        found != null && found.rank() == rank && found.position() == start.position ? found : null;
    if (standing == null && !leg.isDealable() && !isSpent()) {
      throw new LoaderException(
          LoaderException.Kind.SHARDING,
          "Rank %d has a state that is not its own, from an epoch that was resumed with other ranks, workers or batch size. From then on only rank 0's serves all. Load that, each rank's own, or a list of them all."
              .formatted(rank));
    }
  }

  /** For all of a source that is read outside a loader, in order. */
  public static Plan plain(String label, int batchSize, Traits traits, long rows) {
    Settings settings =
        new Settings(label, Selection.ALL, batchSize, false, 0, 0, false, false, 0, false, false);
    return new Plan(settings, traits, rows, 0, 1, 1, Start.of(0));
  }

  /** Whether a place in this epoch can go on with other ranks, workers and batch size. */
  public boolean isElastic() {
    return traits.isPlanned() && settings.batchSize() > 0;
  }

  /**
   * Returns the text of the leg in which this geometry goes on from some states, or null if it is
   * theirs. The arguments are as for {@link Leftovers}.
   */
  public String following(String[] legs, long[] positions) {
    List<Saved> states = Stream.of(legs).map(one -> one == null ? null : Saved.parse(one)).toList();
    Leftovers left = new Leftovers(states, positions);
    Leg was = left.leg;
    boolean inStep = was.geometry().even() || was.geometry().ranks() == 1;
    if (was.geometry().equals(geometry) || (traits.byRow() && inStep)) {
      return null;
    }
    Extent extent = was.extent();
    if (extent == null && traits.counted()) {
      extent = new Extent(traits.byRow() ? Extent.Kind.ROWS : Extent.Kind.TABLE, rows, 0, 0, 0);
    }
    Leg known = was.with(extent, was.spread());
    Remainder remainder =
        traits.byRow()
            ? left.ofRows(rows, geometry)
            : traits.counted()
                ? left.ofTable(dealOf(known), geometry)
                : left.ofUncounted(
                    extent != null && was.isDealable() ? dealOf(was) : null, geometry);
    Spread spread = traits.counted() ? was.spread() : spreadOf(extent).inOrderOf(was.spread());
    Leg next = new Leg(was.first(), geometry, left.base(), was.extent(), spread, remainder, 0);
    return new Saved(next.identified(), null).text();
  }

  /** The text of its leg, for a state. {@code reached} is null where the rows are counted. */
  public synchronized String text(Standing reached) {
    boolean inStep = geometry.even() || geometry.ranks() == 1;
    boolean positionSaysAll = traits.byRow() && leg.base() == 0 && inStep;
    return isElastic() && !positionSaysAll ? new Saved(leg, reached).text() : null;
  }

  /** The plan of the same epoch with no resume. */
  public Plan fromStart() {
    return new Plan(settings, traits, rows, rank, geometry.ranks(), workers, Start.of(start.epoch));
  }

  /** Whether readers start elsewhere than in an unbroken run, with no seek or replay. */
  public boolean startsLate() {
    return traits.byRow() ? start.position > 0 : standing != null || leg().base() > 0;
  }

  /** Whether this rank has finished the epoch, though others have not. */
  public boolean isSpent() {
    return start.position == Leftovers.FINISHED;
  }

  /** How far one batch moves the position. */
  public long stride() {
    return traits.byRow() ? stepRows() : 1;
  }

  public long stepRows() {
    return geometry.stepRows();
  }

  /** For rows that are read by row, the position after the last. */
  public long end() {
    return leg().base() + legRows();
  }

  /** The counted rows of a short last step that no rank reads. */
  public long dropped() {
    return geometry.dropped(traits.byRow() ? Math.max(legRows() - passed(), 0) : legRows());
  }

  /** This rank's batches of counted rows, from the position on. */
  public long batches() {
    return traits.byRow()
        ? geometry.batches(Math.max(legRows() - passed(), 0), rank)
        : Math.max(geometry.batches(legRows(), rank) - passed(), 0);
  }

  /** How far the position is from the leg's start. */
  public long passed() {
    return start.position - leg().base();
  }

  /** That of the first batch that the workers make. */
  public long firstTicket() {
    return standing == null ? 0 : standing.ticket();
  }

  /** The batches that a resume must pass over. */
  public long batchesToSkip() {
    return traits.byRow() || standing != null || isSpent() ? 0 : passed();
  }

  /** Whether rows are shuffled within windows, as they are unless they can be read by row. */
  public boolean hasWindows() {
    return settings.shuffle() && !traits.byRow();
  }

  public Shard shard(int worker, int workers) {
    int ranks = geometry.ranks();
    return Shard.of(worker * ranks + rank, workers * ranks, start.epoch, epochSeed(), hasWindows());
  }

  /** A worker's tasks. If the plan {@link #isElastic}, some worker must have opened the data. */
  public synchronized List<Task> tasks(int worker) {
    int shard = worker * geometry.ranks() + rank;
    if (standing != null) {
      return standing.lanes().get(worker);
    } else if (!isElastic() || traits.byRow()) {
      return List.of(new Task.Rest(null, Permutation.derive(epochSeed(), shard)));
    }
    deal = deal == null ? dealOf(leg) : deal;
    return deal.tasks(shard);
  }

  /** Each worker's tasks, or null if none has opened the data. */
  public synchronized List<List<Task>> tasks() {
    return leg.extent() == null ? null : IntStream.range(0, workers).mapToObj(this::tasks).toList();
  }

  /** Takes what a worker has found, and returns the leg, which is now complete. */
  synchronized Leg open(Extent found) {
    Extent known = Objects.requireNonNullElse(leg.extent(), found);
    boolean same =
        known.identity() == found.identity()
            || known.identity() == 0
            || found.identity() == 0
            || !start.isChecked();
    if (known.kind() != found.kind() || known.size() != found.size() || !same) {
      throw start.position == 0 ? found.differsFromWorkers(known) : found.differsFromState(known);
    }
    Spread spread = leg.spread() == null ? spreadOf(found) : leg.spread();
    leg =
        leg.with(
            new Extent(
                known.kind(), known.size(), found.identity(), known.rowBytes(), known.openBytes()),
            spread);
    return leg;
  }

  long epochSeed() {
    return Permutation.derive(settings.seed(), start.epoch);
  }

  /** For rows that are read by row, the ranges of the epoch's order that this leg reads. */
  List<Stretch> ranges() {
    Leg now = leg();
    return now.base() == 0
        ? List.of(Stretch.of(Stretch.ALL, 0, rows))
        : now.remainder().stretches();
  }

  private synchronized Leg leg() {
    return leg;
  }

  private long legRows() {
    return Stretches.rows(ranges());
  }

  private Spread spreadOf(Extent extent) {
    return settings.shuffle()
        ? Spread.of(settings.interleave(), settings.shuffleBuffer(), geometry.shards(), extent)
        : Spread.NONE;
  }

  private Deal dealOf(Leg known) {
    return new Deal(known, traits.counted(), settings.shuffle(), epochSeed());
  }
}
