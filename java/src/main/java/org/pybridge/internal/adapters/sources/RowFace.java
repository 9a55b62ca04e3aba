package org.pybridge.internal.adapters.sources;

import org.pybridge.Batch;
import org.pybridge.RowSource;
import org.pybridge.Shard;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Planner;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.pipeline.Filler;

/** A public source over a dataset that is read by row. A loader reads the dataset itself. */
@SuppressWarnings("try")
public abstract class RowFace implements RowSource {
  final Dataset dataset;

  protected RowFace(Dataset dataset) {
    this.dataset = dataset;
  }

  @Override
  public long size() {
    return Planner.rowsOf(dataset);
  }

  @Override
  public void fill(long[] rows, long seed, Batch batch) throws Exception {
    Filler filler = new Filler(batch);
    Scan scan = new Scan(Shard.of(0, 1, 0, seed), Selection.ALL, false, filler.space(), null);
    try (Dataset.Reader reader = dataset.reader(scan);
        Chunk chunk = reader.read(rows)) {
      filler.add(chunk);
    }
  }

  @Override
  public void close() throws Exception {
    dataset.close();
  }
}
