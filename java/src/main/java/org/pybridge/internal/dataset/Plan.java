package org.pybridge.internal.dataset;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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
import org.pybridge.internal.place.Roster;
import org.pybridge.internal.place.Saved;
import org.pybridge.internal.place.Spread;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Stretches;
import org.pybridge.internal.place.Task;
import org.pybridge.internal.place.Tour;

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

  /** Those of the whole dataset, if they are counted and cut to a {@code batch_size}. */
  final long rows;

  /** The splits of an endless source that had no row when they were last asked. */
  final Set<Integer> quiet = ConcurrentHashMap.newKeySet();

  private final int workers;

  // These two are set before the plan is shared.

  /** Null unless the workers go on from where this rank's own state says. */
  private Standing standing;

  /** See {@link #isForTypes}. */
  private boolean forTypes;

  // Guarded by this. The first worker to open the data completes the leg.
  private Leg leg;
  private List<List<Task>> tasks;
  private Extent first;
  private Roster roster;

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
    leg =
        saved == null ? Leg.starting(geometry, released ? 1 : settings.interleave()) : saved.leg();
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

  /**
   * The plan by which a {@code pack} reads a stretch of the data beneath it, in its stored order.
   */
  public Plan only(Stretch stretch) {
    Start begin = new Start(start.epoch, 0, start.order, null, false);
    Plan part = new Plan(settings.inOrder(), traits, rows, 0, 1, 1, begin);
    Task task = new Task.Rest(Tour.of(List.of(stretch)), 0);
    part.standing = new Standing(0, 0, 0, 0, List.of(List.of(task)));
    part.forTypes = forTypes;
    return part;
  }

  /** Whether a place in this epoch can go on with other ranks, workers and batch size. */
  public boolean isElastic() {
    return traits.isPlanned() && settings.batchSize() > 0;
  }

  /**
   * Returns the text of the leg in which this geometry goes on from some states, or null if it is
   * theirs. The first arguments are as for {@link Leftovers}.
   *
   * @param anew whether to start a leg even for the same geometry
   */
  public String following(String[] legs, long[] positions, boolean anew) {
    List<Saved> states = Stream.of(legs).map(one -> one == null ? null : Saved.parse(one)).toList();
    Leftovers left = new Leftovers(states, positions);
    Leg was = left.leg;
    if ((was.geometry().equals(geometry) && !anew)
        || (traits.byRow() && was.geometry().isInStep())) {
      return null;
    }
    Extent extent = was.extent();
    if (extent == null && traits.counted()) {
      extent = new Extent(traits.kind(), rows, 0, 0, 0, false, List.of());
    }
    Leg known = was.with(extent, was.spread());
    Remainder remainder =
        traits.byRow()
            ? left.ofRows(rows, geometry)
            : traits.counted()
                ? left.ofTable(dealOf(known), geometry)
                : left.ofUncounted(
                    extent != null && was.isDealable() ? dealOf(was) : null, geometry);
    Spread spread = traits.counted() ? was.spread() : spreadOf(extent, was).inOrderOf(was.spread());
    Leg next =
        new Leg(
            was.first(),
            was.interleave(),
            geometry,
            left.base(),
            was.extent() == null ? null : was.extent().withAllSplits(),
            spread,
            remainder,
            0);
    return new Saved(next.identified(), null).text();
  }

  /** The text of its leg, for a state. {@code reached} is null where the rows are counted. */
  public synchronized String text(Standing reached) {
    boolean positionSaysAll = traits.byRow() && leg.base() == 0 && geometry.isInStep();
    return isElastic() && !positionSaysAll ? new Saved(leg, reached).text() : null;
  }

  /** The plan of the same epoch with no resume, whose first rows show the columns' types. */
  public Plan fromStart() {
    Plan plan =
        new Plan(settings, traits, rows, rank, geometry.ranks(), workers, Start.of(start.epoch));
    plan.forTypes = true;
    return plan;
  }

  /** Whether it comes from {@link #fromStart}, so that none of its rows reaches a batch. */
  public boolean isForTypes() {
    return forTypes;
  }

  /** Whether readers start elsewhere than in an unbroken run, with no seek or replay. */
  public boolean startsLate() {
    return start.position > 0 && (traits.byRow() || standing != null || leg().base() > 0);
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

  /**
   * The sum of the fingerprints of this leg's batches before that one, unless they are replayed.
   */
  public long firstSum() {
    return standing == null ? 0 : standing.sum();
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
    long seed = Permutation.derive(epochSeed(), worker * geometry.ranks() + rank);
    return tasks == null ? List.of(new Task.Rest(null, seed)) : tasks.get(worker);
  }

  /** Each worker's tasks, or null if they are not known until one has opened the data. */
  public synchronized List<List<Task>> tasks() {
    return tasks == null && standing != null ? standing.lanes() : tasks;
  }

  /** The loader's {@code interleave} when the epoch began, or 0. */
  public int interleave() {
    return leg().interleave();
  }

  /** Whether a worker has found a source whose splits may be others at a resume. */
  public synchronized boolean hasRoster() {
    return roster != null;
  }

  /** Whether the source never ends, once a worker has opened it. */
  public synchronized boolean isEndless() {
    return leg.extent() != null && leg.extent().endless();
  }

  /** The names of the endless splits that have no rows for now. */
  public synchronized String[] quietSplits() {
    return quiet.stream().sorted().map(split -> roster.name(split)).toArray(String[]::new);
  }

  /**
   * Takes what a worker has found, and returns the leg, which is now complete.
   *
   * @param own its splits, which this arranges; or null
   */
  synchronized Leg open(Extent found, Roster own) {
    if (first != null && !first.matches(found, true)) {
      throw found.differsFromWorkers(first);
    }
    Extent saved = leg.extent();
    boolean byName =
        own != null && saved != null && !saved.names().isEmpty() && own.arrange(saved.names());
    if (first == null) {
      if (saved != null && !byName && !saved.matches(found, start.isChecked())) {
        throw found.differsFromState(saved);
      }
      Extent extent =
          saved == null ? found : saved.updatedBy(found, byName ? own.allHashes() : found.names());
      checkEndless(extent);
      leg = leg.with(extent, leg.spread() == null ? spreadOf(extent, leg) : leg.spread());
      roster = own;
      tasks = dealTasks(standing == null || saved == null ? extent.size() : saved.known());
      first = found;
    }
    return leg;
  }

  /** Splits from the number {@code known} on are new. */
  private List<List<Task>> dealTasks(long known) {
    Deal deal = standing == null ? dealOf(leg) : null;
    List<List<Task>> all = new ArrayList<>();
    for (int worker = 0; worker < workers; worker++) {
      int shard = worker * geometry.ranks() + rank;
      List<Task> own =
          new ArrayList<>(deal == null ? standing.lanes().get(worker) : deal.tasks(shard));
      if (roster != null && own.remove(own.size() - 1) instanceof Task.Rest rest) {
        List<Stretch> added = leg.extent().newSplits(known, shard, geometry.shards());
        List<Stretch> stretches =
            Stream.concat(rest.tour().stretches(), added.stream()).map(roster::started).toList();
        own.add(
            new Task.Rest(leg.spread().tour(stretches), rest.seed(), rest.start(), rest.span()));
      }
      all.add(own);
    }
    return all;
  }

  private void checkEndless(Extent extent) {
    if (extent.endless() && extent.known() < geometry.ranks()) {
      throw new LoaderException(
          LoaderException.Kind.SHARDING,
          "The source never ends, and has %d split(s), such as partitions, for %d ranks. Some would never get a row. Add splits, or use fewer ranks."
              .formatted(extent.known(), geometry.ranks()));
    } else if (extent.endless() && batchesToSkip() > 0) {
      throw new LoaderException(
          LoaderException.Kind.SHARDING,
          "Rank %d has a state that is not its own, and the batches of a source that never ends cannot be replayed. Load each rank's own state, or a list of them all."
              .formatted(rank));
    }
  }

  long epochSeed() {
    return Permutation.derive(settings.seed(), start.epoch);
  }

  /** For rows that are read by row, the ranges of the epoch's order that this leg reads. */
  List<Stretch> ranges() {
    return leg().ranges(rows);
  }

  private synchronized Leg leg() {
    return leg;
  }

  private long legRows() {
    return Stretches.rows(ranges());
  }

  /** Counted rows keep the order of their first leg. */
  private Spread spreadOf(Extent extent, Leg of) {
    int shards = (traits.counted() ? of.first() : geometry).shards();
    if (extent.endless()) {
      return Spread.ALL;
    }
    return settings.shuffle()
        ? Spread.of(of.interleave(), settings.shuffleBuffer(), shards, extent)
        : Spread.NONE;
  }

  private Deal dealOf(Leg known) {
    return new Deal(known, traits.counted(), settings.shuffle(), epochSeed());
  }
}
