package org.pybridge.internal.pipeline;

import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.dataset.ChunkReader;

/** What a loader asks of the stage, in one epoch. Its workers share one. */
public final class Staging {
  final String source;
  public final int batchSize;
  public final boolean dropLast;
  public final boolean shuffle;
  final long shuffleBuffer;

  /** The forms that the first worker found, which the others must find too. */
  final AtomicReference<List<Form>> forms = new AtomicReference<>();

  /** Likewise the type that was noted for each column. */
  final Map<String, Element> types = new ConcurrentHashMap<>();

  /** The rows that {@code drop_last} has left out. Python reads it. */
  public final AtomicLong dropped = new AtomicLong();

  /**
   * Python has checked the arguments.
   *
   * @param source names the source in errors
   * @param batchSize 0 to keep the source's own batches
   * @param shuffleBuffer the rows of a window, or 0 for the default
   */
  public Staging(
      String source, int batchSize, boolean dropLast, boolean shuffle, long shuffleBuffer) {
    this.source = source;
    this.batchSize = batchSize;
    this.dropLast = dropLast;
    this.shuffle = shuffle;
    this.shuffleBuffer = shuffleBuffer;
  }

  /** Opens a reader, and names the source in an error about its columns. */
  public ChunkReader naming(Callable<ChunkReader> opening) throws Exception {
    try {
      return opening.call();
    } catch (DataException bad) {
      throw refusal(bad);
    }
  }

  LoaderException refusal(DataException bad) {
    return new LoaderException(LoaderException.Kind.DATA, source + ": " + bad.getMessage());
  }
}
