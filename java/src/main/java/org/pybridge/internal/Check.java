package org.pybridge.internal;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Arrays;
import java.util.Map;
import org.pybridge.Batch;
import org.pybridge.Ragged;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Writes;

/** Looks for a source's mistakes in its batches, for one epoch of a loader with check=True. */
public final class Check {
  private final String source;
  private volatile String warning;

  /** {@code source} names the source in messages. */
  public Check(String source) {
    this.source = source;
  }

  /**
   * Called on a worker when its source has returned, with what it returned. It throws if an element
   * of a filled batch was never written.
   */
  public void verify(Batch batch, boolean filled) {
    synchronized (batch) {
      if (filled) {
        INSIDES.contents(batch).forEach(this::requireWritten);
      } else {
        noteLostRows(batch);
      }
    }
  }

  /** What Python should warn of at the end of the epoch, or null. */
  public String warning() {
    return warning;
  }

  private void requireWritten(String name, Object field) {
    if (!(field instanceof Tensor tensor)) {
      return;
    }
    Writes.Missing missing = INSIDES.unwritten(tensor);
    if (missing != null) {
      throw new Refusal(
          Refusal.Kind.DATA,
          "%s: The field \"%s\", a %s, has %d element%s never written. The first is element %d, at %s. Write all that you keep, truncate a short batch, or use zeros in place of empty."
              .formatted(
                  source,
                  name,
                  tensor,
                  missing.count(),
                  missing.count() == 1 ? " that was" : "s that were",
                  missing.first(),
                  position(missing.first(), tensor.shape())));
    }
  }

  private void noteLostRows(Batch batch) {
    try {
      for (Map.Entry<String, Object> field : INSIDES.contents(batch).entrySet()) {
        if (hasRows(field.getValue())) {
          warning =
              "%s: nextBatch wrote rows to the field \"%s\" and then returned false, so they were dropped. Return true for every batch that has rows, also the last: `return it.hasNext()` loses that one."
                  .formatted(source, field.getKey());
          return;
        }
      }
    } catch (IllegalStateException e) {
      // The source has closed the batch or moved its fields, which it may do with one it discards.
    }
  }

  private static boolean hasRows(Object field) {
    if (field instanceof Tensor tensor) {
      return INSIDES.sizes(tensor).length > 0 && INSIDES.wasWritten(tensor);
    }
    return field instanceof Ragged ragged
        ? ragged.rows() > 0
        : !((Strings) field).values().isEmpty();
  }

  private static String position(long flat, long[] shape) {
    long[] indices = new long[shape.length];
    long rest = flat;
    for (int i = shape.length - 1; i >= 0; i--) {
      indices[i] = rest % shape[i];
      rest /= shape[i];
    }
    return Arrays.toString(indices);
  }
}
