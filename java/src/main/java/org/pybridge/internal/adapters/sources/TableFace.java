package org.pybridge.internal.adapters.sources;

import org.pybridge.BatchIterator;
import org.pybridge.BatchSource;
import org.pybridge.Shard;
import org.pybridge.internal.dataset.Dataset;

/** A public source over a dataset that is counted and seeks. A loader reads the dataset itself. */
@SuppressWarnings("try")
public abstract class TableFace implements BatchSource {
  final Dataset dataset;
  private final String name;

  /** {@code name} names the source in errors. */
  protected TableFace(String name, Dataset dataset) {
    this.name = name;
    this.dataset = dataset;
  }

  @Override
  public BatchIterator open(Shard shard) throws Exception {
    return new DatasetIterator(name, dataset, shard);
  }

  @Override
  public void close() throws Exception {
    dataset.close();
  }
}
