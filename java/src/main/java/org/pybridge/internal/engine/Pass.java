package org.pybridge.internal.engine;

import static org.pybridge.internal.Access.INSIDES;

import java.util.concurrent.CancellationException;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.internal.Inspection;
import org.pybridge.internal.dataset.Replayable;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.pipeline.Fingerprint;
import org.pybridge.internal.pipeline.Stage;

/** One worker's iterator of one epoch, and what the {@link Trail} needs to know of its batches. */
final class Pass implements Resume.Skipper {
  private final BatchIterator iterator;
  private final Epoch epoch;
  private final int index;
  private final Pool pool;

  /** Null under a stage, which inspects what it reads. */
  private final Inspection inspection;

  /** Whether the batches are pybridge's own work, and not what a source's code has filled. */
  private final boolean counted;

  private final boolean fingerprinted;
  private long replayed;

  Pass(BatchIterator iterator, Epoch epoch, int index, Pool pool, Inspection inspection)
      throws Exception {
    this.iterator = iterator;
    this.epoch = epoch;
    this.index = index;
    this.pool = pool;
    this.inspection = iterator instanceof Stage ? null : inspection;
    // A RowSource resumes by row, and its ranks are even from the start.
    boolean byBatch = epoch.plan.rows() == null;
    counted = byBatch && iterator instanceof Replayable;
    fingerprinted =
        counted ? ((Replayable) iterator).replays() : byBatch && !Stage.overridesSkip(iterator);
    if (counted || fingerprinted) {
      epoch.trail.start(counted, fingerprinted);
    }
  }

  /** Unless the worker was interrupted meanwhile, {@link #inspect} follows. */
  boolean nextBatch(Batch batch) throws Exception {
    if (inspection != null) {
      inspection.before();
    }
    boolean filled = iterator.nextBatch(batch);
    if (iterator instanceof Stage stage) {
      epoch.trail.noteOpening(stage.opening());
    }
    return filled;
  }

  void inspect(Batch batch, boolean filled) {
    if (inspection != null) {
      inspection.after(batch, filled);
    }
  }

  long fingerprintOf(Batch batch, long ticket) {
    if (!fingerprinted) {
      return 0;
    }
    return counted ? Fingerprint.of(batch, ticket) : Fingerprint.ofSample(batch, ticket);
  }

  long rowsOf(Batch batch) {
    return counted ? INSIDES.rows(batch) : 0;
  }

  @Override
  public boolean lacksSkip() {
    return fingerprinted && !counted;
  }

  @Override
  public long skip(long batches) throws Exception {
    if (!fingerprinted) {
      return iterator.skip(batches);
    }
    long count = 0;
    while (count < batches && replayOne()) {
      count++;
    }
    return count;
  }

  private boolean replayOne() throws Exception {
    BatchAllocator allocator =
        new BatchAllocator(epoch, epoch.lanes[index], pool, BatchAllocator.REPLAYED);
    try (Batch batch = INSIDES.newBatch(allocator)) {
      boolean filled = !epoch.isCancelled() && nextBatch(batch);
      if (!Quarantine.returnedHere() || epoch.isCancelled()) {
        throw new CancellationException("The epoch ended before its place was found");
      }
      inspect(batch, filled);
      if (filled) {
        epoch.trail.addReplayed(fingerprintOf(batch, replayed++ * epoch.lanes.length + index));
      }
      return filled;
    } finally {
      allocator.end();
    }
  }
}
