package org.pybridge.internal.dataset;

import java.util.List;
import java.util.stream.IntStream;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Picks;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.place.Bookmark;
import org.pybridge.internal.place.Share;
import org.pybridge.internal.place.Stretch;
import org.pybridge.internal.place.Walk;

/**
 * Reads ranges of the epoch's order, for a filter over data that is read by row.
 *
 * <p>A {@code RowSource} gets a seed for each call, so a resume makes the calls of an unbroken run,
 * and leaves out those rows of the first that were given already.
 */
@SuppressWarnings("try")
final class PickedRows implements ChunkReader {
  private final ChunkReader steps;
  private final Walk walk;
  private final Workspace space;
  private final int batchSize;

  /** Before the first row that is wanted of the latest step, and that step's rows before it. */
  private Bookmark before;

  private int given;

  PickedRows(Dataset.Reader reader, Walk walk, Plan plan, long rows, Workspace space) {
    this.walk = walk;
    this.space = space;
    batchSize = plan.settings.batchSize();
    List<Stretch> all = List.of(Stretch.of(Stretch.ALL, 0, rows));
    steps = reader.gather(new RowSteps(plan, rows, all, this::nextStep));
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    Chunk read = steps.next(wanted);
    if (read == null) {
      return null;
    }
    Bookmark start = before;
    return (given == 0 ? read : withoutFirst(read, given)).marked(row -> start.after(row + 1, 0));
  }

  @Override
  public boolean isInspected() {
    return steps.isInspected();
  }

  @Override
  public void close() throws Exception {
    steps.close();
  }

  private Share nextStep() {
    Stretch head = walk.head();
    if (head == null) {
      return null;
    }
    before = walk.at();
    given = (int) ((head.from() - head.since()) % batchSize);
    long rows = Math.min(batchSize - given, walk.room());
    walk.pass(rows, 0);
    return new Share(head.from() - given, given + rows);
  }

  private Chunk withoutFirst(Chunk read, int first) {
    Chunk chunk =
        new Chunk(row -> read.rowName(first + row)).placed(row -> read.place(first + row));
    try (read) {
      int[] rows = IntStream.range(first, (int) read.rows()).toArray();
      Picks picks = new Picks(chunk, space);
      for (Chunk.Input input : read.inputs) {
        chunk.add(
            input.field(),
            input.columns().stream().map(column -> picks.of(column, rows, rows.length)).toList());
      }
      chunk.types.addAll(read.types);
      return chunk.counted(rows.length);
    } catch (RuntimeException | Error e) {
      chunk.close();
      throw e;
    }
  }
}
