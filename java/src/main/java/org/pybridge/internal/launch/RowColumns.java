package org.pybridge.internal.launch;

import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Columnar;
import org.pybridge.internal.dataset.ColumnarRows;

/** {@link RowBatches} of a source that can give the stage its columns, a chunk for each batch. */
@SuppressWarnings("try")
record RowColumns(RowBatches batches, ColumnarRows source) implements BatchIterator, Columnar {
  @Override
  public boolean nextBatch(Batch batch) throws Exception {
    try {
      return batches.nextBatch(batch);
    } catch (DataException bad) {
      throw new LoaderException(LoaderException.Kind.DATA, bad.getMessage());
    }
  }

  @Override
  public ChunkReader columns(Selection selection, Workspace space) {
    return new ChunkReader() {
      @Override
      public Chunk next(int wanted) throws Exception {
        long[] rows = batches.nextRows();
        return rows == null ? null : source.read(rows, selection, space);
      }

      @Override
      public void close() {}
    };
  }
}
