package org.pybridge.internal.methods;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.pybridge.internal.adapters.objects.Backlog;
import org.pybridge.internal.adapters.objects.Collector;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Picks;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.RowMethod;
import org.pybridge.internal.dataset.RowRandom;
import org.pybridge.internal.dataset.Scan;

/**
 * Runs a method on each row of another reader. It seeks and skips as that does, unless it drops.
 */
@SuppressWarnings("try")
final class MethodReader implements ChunkReader {
  /** The rows of a chunk that is read only for its types. */
  private static final int SAMPLE_ROWS = 32;

  private final ChunkReader parent;
  private final RowMethod method;
  private final RowMethod.Call call;

  /** Null unless the method takes one. */
  private final RowRandom random;

  private final Routes routes;
  private final Workspace space;
  private final boolean shuffled;

  /** Null until it is needed, and if no column of the results is. */
  private Collector collector;

  private Selection collected;
  private int mostWanted;
  private final Backlog backlog = new Backlog();
  private boolean ended;

  /** Whether a chunk has shown the results' types. */
  private boolean typed;

  /** Null unless it is still read in the parent's place: see {@link #learnFrom}. */
  private ChunkReader teacher;

  /** What the chunks that were passed over have noted, which no later chunk notes again. */
  private final List<Chunk.Noted> untold = new ArrayList<>();

  /** Takes over the parent. {@code shuffled} is as {@link #isShuffled}. */
  MethodReader(
      ChunkReader parent, RowMethod.Call call, Routes routes, Scan scan, boolean shuffled) {
    this.parent = parent;
    this.routes = routes;
    this.shuffled = shuffled;
    method = call.method();
    this.call = call;
    random = method.random() ? new RowRandom(scan.shard().seed(), call) : null;
    space = scan.space();
  }

  /** Takes over the parent's rows from the epoch's start, to give a resume the same types. */
  void learnFrom(ChunkReader start) {
    teacher = start;
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    if (teacher != null) {
      if (!sample(wanted)) {
        try (ChunkReader used = teacher;
            backlog) {
          teacher = null;
          ended = false;
        }
      }
      return Chunk.none();
    }
    Chunk chunk = read(wanted);
    if (chunk != null && !chunk.isNone()) {
      chunk.types.addAll(0, untold);
      untold.clear();
      typed = true;
    }
    return chunk;
  }

  private Chunk read(int wanted) throws Exception {
    // A filter that read only what a batch still lacks would need ever smaller chunks to fill it.
    mostWanted = method.drops() ? Math.max(mostWanted, wanted) : wanted;
    if (!ended && !backlog.isReady()) {
      Chunk read = (teacher == null ? parent : teacher).next(mostWanted);
      ended = read == null;
      if (!ended) {
        Chunk chunk = read.isNone() ? null : apply(read, wanted > 0 || method.drops());
        // With none, the caller can see whether the epoch was abandoned.
        return chunk == null || backlog.takes(chunk, collector) ? Chunk.none() : chunk;
      }
    }
    return backlog.poll();
  }

  @Override
  public void mayReadAhead(long rows) {
    parent.mayReadAhead(rows);
  }

  @Override
  public long rows() throws Exception {
    return method.drops() ? -1 : parent.rows();
  }

  @Override
  public void seek(long row) throws Exception {
    // The rows after a resume may have only nulls, so they get the types of an unbroken run.
    for (boolean more = routes.isOpen() && !typed; more; ) {
      more = sample(SAMPLE_ROWS);
    }
    backlog.close();
    ended = false;
    parent.seek(row);
  }

  @Override
  public int batchRows() {
    return parent.batchRows();
  }

  @Override
  public boolean skips() throws Exception {
    return !method.drops() && parent.skips();
  }

  @Override
  public long skip(long chunks) throws Exception {
    return parent.skip(chunks);
  }

  @Override
  public boolean isQuiet() {
    return teacher == null && !backlog.isReady() && parent.isQuiet();
  }

  @Override
  public boolean isCaughtUp() throws Exception {
    return parent.isCaughtUp();
  }

  @Override
  public boolean isInspected() {
    return parent.isInspected();
  }

  @Override
  public boolean isShuffled() {
    return shuffled || parent.isShuffled();
  }

  @Override
  public void close() throws Exception {
    try (parent;
        ChunkReader unused = teacher;
        backlog) {
      if (collector != null) {
        collector.close();
      }
    }
  }

  /** Reads a chunk only for its types. Returns whether more must be read for those. */
  private boolean sample(int wanted) throws Exception {
    try (Chunk chunk = read(wanted)) {
      if (chunk != null) {
        untold.addAll(chunk.types);
      }
      typed = chunk == null || !chunk.isNone();
      return !typed;
    }
  }

  /** Takes over a chunk. Returns null if no row is left, and {@code mayVanish}. */
  private Chunk apply(Chunk read, boolean mayVanish) {
    Chunk chunk = null;
    try {
      Map<String, Chunk.Input> given = Routes.byName(read);
      int rows = rowsOf(read, routes.bind(read, given));
      int[] kept = method.drops() ? new int[rows] : null;
      LongFunction<String> names =
          row -> read.rowName(kept == null || row >= rows ? row : kept[(int) row]);
      int count = rows == 0 && mayVanish ? 0 : run(read, rows, kept, names);
      if (count == 0 && mayVanish) {
        read.close();
        return null;
      }
      chunk =
          new Chunk(names)
              .counted(count)
              .placed(row -> read.place(kept == null ? row : kept[(int) row]))
              .marked(row -> read.after(kept == null ? row : kept[(int) row]));
      // A chunk that waits is a copy, as the parent's must be closed before it gives another.
      boolean waits = collector != null && collector.awaitsTypes() && hasRows(read, rows);
      Chunk results =
          collector == null
              ? Chunk.none()
              : chunk.own(waits ? collector.finishUntyped() : collector.finish());
      routes.assemble(given, results, chunk);
      passTypes(read, results, chunk);
      if (count == rows && !waits) {
        chunk.own(read);
      } else {
        pick(chunk, results, kept == null ? IntStream.range(0, rows).toArray() : kept, count);
        read.close();
      }
      return chunk;
    } catch (RuntimeException | Error e) {
      try (read;
          Chunk unfinished = chunk) {
        throw e;
      }
    }
  }

  private static boolean hasRows(Chunk read, int rows) {
    return read.inputs.stream()
        .allMatch(one -> !one.rowless() && one.columns().stream().allMatch(c -> c.size() == rows));
  }

  /** Throws unless the fields that the method reads have the same rows; if it drops, all must. */
  private int rowsOf(Chunk read, List<Chunk.Input> counted) {
    Chunk.Input first = counted.get(0);
    for (Chunk.Input input : method.drops() ? read.inputs : counted) {
      for (Column column : input.columns()) {
        if (input.rowless() || column.size() != first.rows()) {
          throw new DataException(
              "%s runs on rows, and the column \"%s\" has %s from %s on. Give each column a value for every row, or leave it out of the method's row and of fields."
                  .formatted(
                      method.title(),
                      input.field().columns().get(input.columns().indexOf(column)),
                      input.rowless()
                          ? "none, as it is 0-d,"
                          : "%d where \"%s\" has %d,"
                              .formatted(
                                  column.size(), first.field().columns().get(0), first.rows()),
                      read.rowName(0)));
        }
      }
    }
    return Math.toIntExact(first.rows());
  }

  /** Returns how many rows are left, whose numbers it puts in {@code kept} if that is not null. */
  private int run(Chunk read, int rows, int[] kept, LongFunction<String> names) {
    Loop loop = Loop.of(method, routes.row.maker);
    Loop.Run run = new Loop.Run(call, routes.row.parts, random, read, rows, kept);
    if (method.filter()) {
      return loop.filter(run);
    }
    Selection asked = routes.ofResults;
    if (!asked.equals(collected)) {
      if (collector != null) {
        collector.close();
      }
      boolean needed = asked.declared() == null || !asked.declared().isEmpty();
      collector = needed ? new Collector(asked, method.result(), routes.keys, space) : null;
      collected = asked;
    }
    if (collector != null) {
      collector.begin(rows, names);
    }
    int count = loop.map(run, collector);
    if (collector != null && count == 0 && kept != null) {
      collector.close();
    }
    return count;
  }

  /** Replaces the parent's columns in a chunk by copies of the kept rows. */
  private void pick(Chunk chunk, Chunk results, int[] kept, int count) {
    Picks picks = new Picks(chunk, space);
    IdentityHashMap<Column, Column> picked = new IdentityHashMap<>();
    results.inputs.forEach(input -> input.columns().forEach(own -> picked.put(own, own)));
    chunk.inputs.replaceAll(
        input -> {
          if (Stacks.isPlain(input) && input.columns().stream().noneMatch(picked::containsKey)) {
            return new Chunk.Input(
                input.field(), Stacks.pick(input, kept, count, chunk, space), false);
          }
          List<Column> columns = new ArrayList<>(input.columns());
          columns.replaceAll(all -> picked.computeIfAbsent(all, own -> picks.of(own, kept, count)));
          return new Chunk.Input(input.field(), columns, false);
        });
  }

  /** Passes on what the numbers mean, but not for a column that the results replace. */
  private void passTypes(Chunk read, Chunk results, Chunk chunk) {
    Set<String> replaced = new HashSet<>();
    results.inputs.forEach(input -> replaced.addAll(input.field().columns()));
    read.types.stream().filter(own -> !replaced.contains(own.column())).forEach(chunk.types::add);
    chunk.types.addAll(results.types);
  }
}
