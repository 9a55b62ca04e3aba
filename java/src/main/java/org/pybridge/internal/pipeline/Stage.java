package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Closing;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.place.Task;

/** One worker's batches of one epoch, made from the rows of its source. */
@SuppressWarnings("try")
public final class Stage implements BatchIterator {
  private final Staging staging;
  private final Workspace space;
  private final ChunkReader reader;
  private final Cursor cursor;
  private final boolean endless;

  /** The rows of a batch; 0 for a batch from each chunk. */
  private final int size;

  /** Null unless the rows are shuffled. */
  private final Shuffle shuffle;

  /** The rows that {@link #skip} has passed over, and the reader has not yet. */
  private long skipped;

  /** Null until a batch has been joined from several tables. */
  private Joiner joiner;

  /** The rows last taken from the cursor, where there is no shuffle. */
  private long taken;

  /**
   * Takes over the reader.
   *
   * @param tasks those that the reader follows. Only a shuffle needs any
   * @param sum null unless the rows are compared with other shards'
   */
  public Stage(ChunkReader reader, Staging staging, List<Task> tasks, Workspace space, RowSum sum) {
    this.staging = staging;
    this.space = space;
    this.reader = reader;
    endless = staging.endless.getAsBoolean();
    size = staging.batchSize > 0 ? staging.batchSize : reader.batchRows();
    cursor = new Cursor(reader, space, staging, sum);
    boolean shuffles = staging.shuffle && !reader.isShuffled();
    if (shuffles) {
      reader.mayReadAhead(staging.shuffleBuffer == 0 ? Long.MAX_VALUE : staging.shuffleBuffer);
    }
    shuffle = shuffles ? new Shuffle(cursor, staging, tasks, space) : null;
  }

  @Override
  public boolean nextBatch(Batch batch) throws Exception {
    space.beginBatch(INSIDES.allocator(batch));
    try {
      if (skipped > 0 && shuffle != null) {
        shuffle.seek(skipped);
      } else if (skipped > 0) {
        cursor.seek(skipped);
      }
      skipped = 0;
      boolean filled = shuffle == null ? fillInOrder(batch) : fillShuffled(batch);
      space.endBatch();
      return filled;
    } catch (DataException bad) {
      throw staging.refusal(bad);
    }
  }

  /** After a call that made no batch, whether an endless source may have rows later. */
  public boolean isQuiet() {
    return cursor.isQuiet();
  }

  /** Whether a resume must make and discard the batches before its place. */
  public boolean replays() throws Exception {
    return size > 0 ? reader.rows() < 0 : !reader.skips();
  }

  /** What is left after the last batch, where the planner deals rows that are not counted. */
  public Task.Left left() {
    return shuffle != null
        ? shuffle.left()
        : new Task.Left(List.of(new Task.Rest(cursor.after(taken - 1).tour(), 0)), 0);
  }

  /** Only for a stage that does not replay, and before its first batch. */
  @Override
  public long skip(long batches) throws Exception {
    if (size == 0) {
      return reader.skip(batches);
    }
    long left = reader.rows() - skipped;
    long count = Math.min(batches, (staging.dropLast ? left : left + size - 1) / size);
    skipped += Math.min(count * size, left);
    return count;
  }

  @Override
  public void close() throws Exception {
    List<AutoCloseable> all = new ArrayList<>(List.of(space::end, reader, cursor));
    if (shuffle != null) {
      all.add(shuffle);
    }
    if (joiner != null) {
      all.add(joiner);
    }
    Closing.all(all);
  }

  private boolean fillInOrder(Batch batch) throws Exception {
    Table rows = size == 0 ? cursor.takeChunk() : cursor.take(lacking());
    if (rows != null && joiner == null && endless) {
      makeJoiner(rows.forms());
    }
    if (rows != null && (size == 0 || rows.rows() == size)) {
      taken = size;
      Output.addAll(rows, batch);
      cursor.release();
      return true;
    }
    while (rows != null) {
      taken = rows.rows();
      joinerOf(rows.forms()).append(rows);
      rows = lacking() > 0 ? cursor.take(lacking()) : null;
    }
    cursor.release();
    return finish(batch);
  }

  private boolean fillShuffled(Batch batch) throws Exception {
    if (joiner != null) {
      shuffle.readAhead();
    }
    while (lacking() > 0 && shuffle.hasNext()) {
      shuffle.moveTo(joinerOf(shuffle.forms()), lacking());
    }
    return finish(batch);
  }

  /** The rows that the batch still needs. */
  private int lacking() {
    return joiner == null ? size : (int) (size - joiner.rows);
  }

  private Joiner joinerOf(List<Form> forms) {
    if (joiner == null) {
      makeJoiner(forms);
    }
    if (joiner.rows == 0) {
      joiner.begin();
    }
    return joiner;
  }

  private void makeJoiner(List<Form> forms) {
    joiner = new Joiner(forms, size, space);
    if (endless) { // Now, and not at the first lull, which may be hours away.
      long bytes = size * forms.stream().mapToLong(Form::fixedBytes).sum();
      space.checkShare(
          bytes,
          "A batch, which a worker keeps while its splits are quiet,",
          "Lower batch_size, use fewer workers");
    }
  }

  /** While an endless source is quiet, the rows of a short batch stay for the next call. */
  private boolean finish(Batch batch) {
    boolean isShort = lacking() > 0;
    boolean waits = isShort && (staging.dropLast ? cursor.isQuiet() : cursor.mayHaveMoreSoon());
    if (lacking() == size || waits) {
      return false;
    }
    try (Joiner out = joiner) {
      if (staging.dropLast && isShort) {
        staging.dropped.addAndGet(out.rows);
        return false;
      }
      out.finish(batch);
      return true;
    }
  }
}
