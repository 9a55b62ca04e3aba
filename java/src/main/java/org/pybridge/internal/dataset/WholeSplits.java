package org.pybridge.internal.dataset;

import java.util.List;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.place.Bookmark;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/**
 * Reads splits of columns whose rows are not counted, in the order of a walk. To start within one,
 * it passes over the rows before, and compares their hashes with a state's.
 */
@SuppressWarnings("try")
final class WholeSplits implements ChunkReader {
  // A row's hash reads so many columns, and so many bytes of a text.
  private static final int HASHED_COLUMNS = 8;
  private static final int HASHED_BYTES = 64;

  private final Dataset.Reader reader;
  private final Walk walk;
  private final OpenSplits<ChunkReader> open;
  private final int batchRows;
  private final boolean marks;

  /** The rows that the head's new reader has passed over, and their sum; -1 once it is in place. */
  private long passed = -1;

  private long check;

  /** The split that has just had no rows, if all are quiet; else null. */
  private ChunkReader quiet;

  WholeSplits(Dataset.Reader reader, Walk walk, int batchRows, boolean marks) {
    this.reader = reader;
    this.walk = walk;
    this.batchRows = batchRows;
    this.marks = marks;
    open = new OpenSplits<>(walk, Integer.MAX_VALUE);
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    quiet = null;
    for (Stretch head; (head = walk.head()) != null; ) {
      ChunkReader split = open.take(this::open);
      open.keep(head.split(), head.from());
      if (passed >= 0 && passOver(split, head)) {
        return Chunk.none(); // The caller can now see whether the epoch was abandoned.
      }
      String position = head.from() > walk.at().head().since() ? split.position() : null;
      if (position != null) {
        walk.notePosition(head.split(), position);
      }
      Chunk chunk = split.next((int) Math.min(wanted, walk.room()));
      if (chunk != null && chunk.isNone() && split.isQuiet()) {
        if (!(walk.isRefilling() && split.isCaughtUp())) {
          quiet = walk.passTurn() ? split : null;
          return chunk;
        }
        chunk.close();
      } else if (chunk != null) {
        return placed(chunk, head);
      }
      open.drop();
      walk.endSplit();
    }
    return null;
  }

  @Override
  public boolean isQuiet() {
    return quiet != null;
  }

  @Override
  public boolean isCaughtUp() throws Exception {
    return quiet.isCaughtUp();
  }

  @Override
  public int batchRows() {
    return batchRows;
  }

  @Override
  public void close() throws Exception {
    try (reader) {
      reader.cancel(); // All of them at once, since each close may wait.
      open.close();
    }
  }

  private ChunkReader open(Stretch head) throws Exception {
    passed = head.since();
    check = 0;
    return reader.open(head);
  }

  /** Reads one chunk of the rows before the head. Returns false once there are no more. */
  private boolean passOver(ChunkReader split, Stretch head) throws Exception {
    int most = (int) Math.min(head.from() - passed, batchRows);
    try (Chunk chunk = most == 0 ? null : split.next(most)) {
      boolean waits = chunk != null && chunk.isNone() && split.isQuiet();
      if (chunk != null && !(waits && split.isCaughtUp())) {
        if (waits) {
          Walk.nap();
        }
        long[] sums = sums(chunk, head.split(), passed);
        passed += sums.length - 1;
        check += sums[sums.length - 1];
        return true;
      }
    }
    walk.verify(passed, check, "the partition or split " + head.split());
    passed = -1;
    return false;
  }

  private Chunk placed(Chunk chunk, Stretch head) {
    Bookmark before = walk.at();
    int rows = (int) chunk.rows();
    long[] sums = marks ? sums(chunk, head.split(), head.from()) : new long[rows + 1];
    walk.pass(rows, sums[rows]);
    open.keep(head.split(), head.from() + rows);
    return chunk.placed(head::placeOf).marked(row -> before.after(row + 1, sums[(int) row + 1]));
  }

  /** The sum of the rows' hashes before each row, and after the last. */
  private static long[] sums(Chunk chunk, int split, long first) {
    List<Column> columns =
        chunk.inputs.stream().flatMap(one -> one.columns().stream()).limit(HASHED_COLUMNS).toList();
    long[] sums = new long[(int) chunk.rows() + 1];
    for (int row = 0; row + 1 < sums.length; row++) {
      long hash = Permutation.derive(split, first + row);
      for (Column column : columns) {
        hash = 31 * hash + hash(column, row);
      }
      sums[row + 1] = sums[row] + Permutation.derive(hash, 0);
    }
    return sums;
  }

  private static long hash(Column column, long row) {
    if (column.isNull(row)) {
      return 0;
    } else if (column instanceof Column.Numbers numbers) {
      return RowSum.hash(numbers.at(row), Casts.width(numbers.dtype()));
    } else if (column instanceof Column.Textual text) {
      return RowSum.hash(text.at(row), Math.min(text.bytes(row), HASHED_BYTES));
    }
    Column.Lists lists = (Column.Lists) column;
    long length = lists.lengthOf(row);
    return length == 0 ? 1 : length + hash(lists.items(), lists.start(row));
  }
}
