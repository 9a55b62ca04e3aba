package org.pybridge.internal.dataset;

import org.pybridge.internal.column.Selection;
import org.pybridge.internal.column.Workspace;

/**
 * An iterator that can give the stage its columns in place of batches. That keeps nulls for a field
 * to fill, and leaves the other columns unread.
 */
public interface Columnar {
  /**
   * Called at most once, before any batch. Closing the reader must close the iterator. If this
   * throws, the iterator is still the caller's to close.
   */
  ChunkReader columns(Selection selection, Workspace space) throws Exception;
}
