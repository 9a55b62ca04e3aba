package org.pybridge.internal.adapters.sources;

import java.util.List;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.Shard;
import org.pybridge.internal.Causes;
import org.pybridge.internal.Provenance;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Findings;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Planner;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.pipeline.Filler;
import org.pybridge.internal.pipeline.Stage;
import org.pybridge.internal.pipeline.Staging;

/**
 * One shard of a dataset as batches, with every column as it comes. It opens at the first batch,
 * and a loader that gets it before then takes its chunks instead. The dataset stays the caller's,
 * but for {@link #owningDataset}.
 *
 * <p>Any thread may close it. That waits for a call under way, which still uses its memory.
 */
@SuppressWarnings("try")
public final class DatasetIterator implements BatchIterator {
  private final String name;
  private final Dataset dataset;
  private final Shard shard;
  private volatile Dataset.Reader reader;
  private final Staging staging;
  private Stage stage;

  /** Null unless it closes the dataset. */
  private Dataset owned;

  private boolean gaveBatch;
  private volatile boolean closed;

  /** It is thrown again by every later call, which would lack the rows of the failed batch. */
  private Throwable failure;

  /** {@code name} names the source in errors. */
  public DatasetIterator(String name, Dataset dataset, Shard shard) {
    this.name = name;
    this.dataset = dataset;
    this.shard = shard;
    staging = new Staging(Plan.plain(name, 0, Traits.SHARDS, Dataset.UNKNOWN), () -> false);
    shard.index(); // It counts as asked from now on, though no row may ever be read.
    Provenance.noteFiles(dataset.identity());
    Findings.of(shard).noteShared(dataset);
  }

  /** Takes over a dataset that was made for this iterator, and whose chunks close it too. */
  public synchronized DatasetIterator owningDataset() {
    owned = dataset;
    return this;
  }

  @Override
  public synchronized boolean nextBatch(Batch batch) throws Exception {
    gaveBatch = true;
    Stage open = stage();
    try {
      boolean filled = open.nextBatch(batch);
      checkOpen(); // A read that was cancelled may look like the end of the data.
      if (filled) {
        staging.types.forEach((column, type) -> Filler.note(batch, column, type));
      }
      return filled;
    } catch (Exception | Error e) {
      failure = e;
      throw e;
    }
  }

  @Override
  public synchronized long skip(long batches) throws Exception {
    // A stage can seek only before its first batch.
    return (gaveBatch && dataset.batchRows() > 0) || stage().replays()
        ? BatchIterator.super.skip(batches)
        : stage().skip(Math.max(batches, 0));
  }

  @Override
  public void close() throws Exception {
    closed = true;
    if (reader != null) {
      reader.cancel();
    }
    synchronized (this) {
      try (Dataset own = owned;
          Stage open = stage) {
        stage = null;
      }
    }
  }

  synchronized boolean hasBegun() {
    return stage != null || closed;
  }

  /** The shard's chunks, for a loader's scan. Closing them is all that the loader must do. */
  ChunkReader chunks(Scan loader) throws Exception {
    try {
      return open(new Scan(shard, loader.selection(), loader.everyRow(), loader.space(), null));
    } catch (Exception | Error e) {
      try (this) {
        throw e;
      }
    }
  }

  private ChunkReader open(Scan scan) throws Exception {
    reader = dataset.reader(scan.resolved(dataset.schema()));
    return Planner.open(dataset, scan, reader, null);
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("This iterator of " + name + " is closed. Open another.");
    }
  }

  private Stage stage() throws Exception {
    checkOpen();
    if (failure != null) {
      throw Causes.unlessError(failure);
    } else if (stage == null) {
      Scan scan = new Scan(shard, Selection.ALL, false, new Workspace(), null);
      ChunkReader chunks = staging.naming(() -> open(scan));
      stage = new Stage(chunks, staging, List.of(), scan.space(), null);
    }
    checkOpen(); // A close() meanwhile may have found no reader to cancel.
    return stage;
  }
}
