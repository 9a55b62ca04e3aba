package org.pybridge.internal.pipeline;

import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Element;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Settings;

/** What a loader asks of the stage, in one epoch. Its workers share one. */
public final class Staging {
  private final String source;

  /** The rows to cut a batch to; 0 to keep the reader's own batches. */
  public final int batchSize;

  final boolean dropLast;
  final boolean shuffle;

  /** The rows of a window, or 0 for the default. */
  final long shuffleBuffer;

  /** Whether a state says what each worker has left, since the rows are not counted. */
  public final boolean marks;

  /** Whether a window that is filled again must be as it was. */
  final boolean checks;

  /** Whether the source never ends, once it is open. */
  final BooleanSupplier endless;

  /** Whether the epoch has been abandoned. */
  final BooleanSupplier cancelled;

  /** The forms that the first worker found, which the others must find too. */
  final AtomicReference<List<Form>> forms = new AtomicReference<>();

  /** Likewise the type that was noted for each column. */
  public final Map<String, Element> types = new ConcurrentHashMap<>();

  /** The rows that {@code drop_last} has left out. Python reads it. */
  public final AtomicLong dropped = new AtomicLong();

  /** Rows that are read by row come in whole batches, and in their final order. */
  public Staging(Plan plan, BooleanSupplier cancelled) {
    Settings asked = plan.settings;
    boolean byRow = plan.traits.byRow();
    marks = plan.isElastic() && !plan.traits.counted();
    endless = plan::isEndless;
    checks = plan.start.isChecked();
    this.cancelled = cancelled;
    source = asked.label();
    batchSize = byRow ? 0 : asked.batchSize();
    dropLast = batchSize > 0 && asked.dropLast();
    shuffle = !byRow && asked.shuffle();
    shuffleBuffer = asked.shuffleBuffer();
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
