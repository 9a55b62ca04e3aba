package org.pybridge.internal.dataset;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.pybridge.Shard;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.place.Bookmark;
import org.pybridge.internal.place.Deal;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/**
 * Reads ranges of a table's rows, in the order of a walk.
 *
 * <p>An epoch puts the splits in an order, and so numbers all rows alike on every shard. A range of
 * those numbers may start and end within a split. All this is part of the state's format.
 */
@SuppressWarnings("try")
final class RangeReader implements ChunkReader {
  /**
   * The reader of a split.
   *
   * @param end where the split ends, by the epoch's numbers
   * @param shift what turns those into the numbers of the stored data
   */
  private record Opened(ChunkReader rows, long end, long shift) implements AutoCloseable {
    @Override
    public void close() throws Exception {
      rows.close();
    }
  }

  /** Each open split may hold a file. */
  private static final int MOST_WAITING = 63;

  private final Dataset.Reader reader;
  private final Workspace space;
  private final Walk walk;
  private final OpenSplits<Opened> open;
  private final int batchRows;
  private final long rows;

  /** With chosen fields and no batch size, a batch ends where its split does. */
  private final boolean joins;

  /** The splits that have rows, in this epoch's order. */
  private final int[] splits;

  /** The rows before each of them, and then the total. */
  private final long[] starts;

  /** The rows before each split in the stored order, and before the whole dataset. */
  private final long[] stored;

  private final long origin;

  /** The order starts this far in and wraps round, so that even one large split is dealt anew. */
  private final long rotation;

  /** The next of the walk's rows. */
  private long position;

  private boolean foretold;

  /**
   * @param permuted whether a shuffled epoch reorders the splits
   * @param shards how many began the epoch
   */
  RangeReader(
      Dataset dataset, Scan scan, Dataset.Reader reader, Walk walk, boolean permuted, int shards) {
    this.reader = reader;
    this.walk = walk;
    rows = walk.rows();
    space = scan.space();
    open = new OpenSplits<>(walk, MOST_WAITING);
    batchRows = dataset.batchRows();
    joins = scan.selection().declared() == null;
    Shard shard = scan.shard();
    long[] sizes = dataset.splits();
    int[] filled = IntStream.range(0, sizes.length).filter(i -> sizes[i] > 0).toArray();
    splits =
        Deal.order(filled.length, shard.shuffled() && permuted, shard.seed())
            .map(i -> filled[i])
            .toArray();
    starts = Planner.startsOf(IntStream.of(splits).mapToLong(i -> sizes[i]).toArray());
    stored = Planner.startsOf(sizes);
    origin = dataset.origin();
    boolean rotates = shard.shuffled() && (!permuted || shards > 1) && splits.length > 0;
    rotation =
        rotates ? Math.floorMod(Permutation.derive(shard.seed(), -1), starts[splits.length]) : 0;
    space.spares.add(open);
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    Stretch head = walk.head();
    if (head == null) {
      open.close();
      return null;
    }
    if (!foretold) {
      foretold = true;
      reader.expect(forecast(), walk.at().tour().open().size());
    }
    Opened split = open.take(this::open);
    long most = Math.min(wanted == 0 ? batchRows : wanted, walk.room());
    int count = (int) Math.min(most, split.end - head.from());
    Chunk chunk = split.rows.next(count);
    if (head.from() + count < split.end) {
      open.keep(Stretch.ALL, head.from() + count);
    }
    Bookmark before = walk.at();
    walk.pass(count, 0);
    position += count;
    long first = head.from() + split.shift;
    return chunk.placed(row -> first + row).marked(row -> before.after(row + 1, 0));
  }

  @Override
  public int batchRows() {
    return joins ? batchRows : 0;
  }

  @Override
  public long rows() {
    return rows;
  }

  @Override
  public void seek(long row) throws Exception {
    if (row != position) {
      open.close();
      walk.seek(row);
      position = row;
      foretold = false;
    }
  }

  @Override
  public void close() throws Exception {
    space.spares.remove(open);
    try (reader) {
      open.close();
    }
  }

  /** The number of a row in the epoch's order of splits. */
  private long rotated(long row) {
    return (row + rotation) % starts[splits.length];
  }

  /** The place in that order of the split that has such a row. */
  private int indexOf(long row) {
    int found = Arrays.binarySearch(starts, row);
    return found >= 0 ? found : -found - 2;
  }

  private Opened open(Stretch head) throws Exception {
    long row = rotated(head.from());
    int index = indexOf(row);
    long within = row - starts[index];
    return new Opened(
        reader.open(splits[index], within),
        head.from() + starts[index + 1] - row,
        origin + stored[splits[index]] + within - head.from());
  }

  /** The splits that {@link #next} will open, unless one has to give way and is opened again. */
  private Stream<Opening> forecast() {
    Walk scout = walk.scout();
    Set<Long> waiting = new HashSet<>();
    return Stream.iterate(
        nextOpening(scout, waiting), Objects::nonNull, last -> nextOpening(scout, waiting));
  }

  /** Returns null at the end. {@code waiting} has the row that each open split gives next. */
  private Opening nextOpening(Walk scout, Set<Long> waiting) {
    for (Stretch head; (head = scout.head()) != null; ) {
      boolean opens = !waiting.remove(head.from());
      long row = rotated(head.from());
      int index = indexOf(row);
      long left = starts[index + 1] - row;
      long count = Math.min(scout.room(), left);
      if (count < Math.min(left, head.rows())) {
        waiting.add(head.from() + count);
      }
      scout.pass(count, 0);
      if (opens) {
        boolean whole = row == starts[index] && head.rows() >= left;
        return new Opening(splits[index], row - starts[index], whole);
      }
    }
    return null;
  }
}
