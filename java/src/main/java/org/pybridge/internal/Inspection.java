package org.pybridge.internal;

import static org.pybridge.internal.Access.INSIDES;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.pybridge.Batch;
import org.pybridge.Ragged;
import org.pybridge.Shard;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Claim;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.Sample;
import org.pybridge.internal.memory.Writes;

/**
 * Looks for a source's mistakes in the batches that it gives one worker in one epoch. That worker
 * calls it around each call of the source, and closes it.
 */
public final class Inspection implements AutoCloseable {
  private static final int MOST_CLAIMS = 256;

  /** Null unless the shard's rows are compared with the others'. */
  public final RowSum rows;

  private final Check check;

  /** The claims of the latest batches, oldest first. */
  private final Deque<Claim> claims = new ArrayDeque<>();

  /** The {@link #wrapped} fields of the last batch that had any. */
  private Map<String, Long> lastWrapped = Map.of();

  private boolean gaveBatch;

  /** {@code shard} is null unless the source itself shares out the rows. */
  public Inspection(Check check, Shard shard) {
    this.check = check;
    boolean compares = check.thorough && shard != null && shard.count() > 1;
    rows = compares ? new RowSum(check, shard.toString()) : null;
  }

  /**
   * Comes before each call. What Python holds now stays claimed until the call has returned, since
   * the source may overwrite it before Python lets go.
   */
  public void before() {
    if (!claims.isEmpty()) {
      Leases.sweep();
      claims.removeIf(claim -> !claim.keep());
    }
  }

  /** Comes after the source has returned {@code filled}. It throws if the batch is wrong. */
  public void after(Batch batch, boolean filled) {
    synchronized (batch) {
      if (filled) {
        accept(batch);
      } else {
        requireNoRows(batch);
      }
    }
    gaveBatch |= filled;
    if (rows != null && !filled) {
      rows.compare();
    }
  }

  @Override
  public void close() {
    for (Claim claim = claims.poll(); claim != null; claim = claims.poll()) {
      claim.letGo();
    }
  }

  private void accept(Batch batch) {
    Map<String, Object> fields = INSIDES.contents(batch);
    for (Map.Entry<String, Object> field : fields.entrySet()) {
      if (field.getValue() instanceof Tensor tensor) {
        requireWritten(field.getKey(), tensor);
      }
    }
    List<Claim> added = INSIDES.claim(batch, false);
    if (!claims.isEmpty() || !added.isEmpty()) {
      claims.forEach(Claim::letGo);
      added.forEach(Claim::seal);
      claims.addAll(added);
      while (claims.size() > MOST_CLAIMS) {
        claims.remove();
      }
    }
    if (!added.isEmpty()) {
      lastWrapped = wrapped(fields);
    }
    if (rows != null) {
      fields.forEach(this::addRows);
      rows.endRows(Math.max(INSIDES.rows(batch), 1));
    }
  }

  private void requireWritten(String name, Tensor tensor) {
    Writes.Missing missing = INSIDES.unwritten(tensor);
    if (missing == null) {
      return;
    }
    String found =
        !check.thorough
            ? "has a last element that was never written."
            : "has %d element%s never written. The first is element %d, at %s."
                .formatted(
                    missing.count(),
                    missing.count() == 1 ? " that was" : "s that were",
                    missing.first(),
                    position(missing.first(), tensor.shape()));
    throw refusal(
        "The field \"%s\", a %s, %s Write all that you keep, truncate a short batch, or use zeros in place of empty."
            .formatted(name, tensor, found));
  }

  private void requireNoRows(Batch batch) {
    String lost = null;
    try {
      Map<String, Object> fields = INSIDES.contents(batch);
      // A 0-d field is about the rows beside it, unless the source's batches consist of such.
      boolean scalars = gaveBatch && fields.values().stream().allMatch(Inspection::isScalar);
      Map<String, Long> constants = wrapped(fields);
      constants.entrySet().retainAll(lastWrapped.entrySet());
      for (Map.Entry<String, Object> field : fields.entrySet()) {
        Object value = field.getValue();
        boolean isData = (scalars || !isScalar(value)) && !constants.containsKey(field.getKey());
        if (lost == null && isData && isWritten(value)) {
          lost = field.getKey();
        }
      }
    } catch (IllegalStateException e) {
      // The source has closed the batch or moved its fields, which it may do with one it discards.
    }
    if (lost != null) {
      throw refusal(
          "nextBatch wrote rows to the field \"%s\" and then returned false, which would lose them. Return true for every batch that has rows, also the last: `return it.hasNext()` does not. To drop rows on purpose, call batch.truncate(0)."
              .formatted(lost));
    }
  }

  private LoaderException refusal(String problem) {
    return new LoaderException(LoaderException.Kind.DATA, check.source + ": " + problem);
  }

  private void addRows(String name, Object field) {
    if (field instanceof Tensor tensor) {
      long count = isScalar(tensor) ? 1 : INSIDES.sizes(tensor)[0];
      long width = INSIDES.bytes(tensor) / Math.max(count, 1);
      long address = INSIDES.address(tensor);
      for (long row = 0; row < count; row++) {
        rows.add(name, RowSum.hash(address + row * width, width));
      }
    } else if (field instanceof Ragged ragged) {
      INSIDES.checkWhole(ragged);
      long width = INSIDES.width(ragged.values().dtype());
      long address = INSIDES.address(ragged.values());
      for (long row = 0; row < ragged.rows(); row++) {
        long start = ragged.offsets().getLong(row);
        long end = ragged.offsets().getLong(row + 1);
        Objects.checkFromToIndex(start, end, ragged.values().numel());
        rows.add(name, RowSum.hash(address + start * width, (end - start) * width));
      }
    } else {
      ((TextRows) field).values().forEach(text -> rows.add(name, Objects.hashCode(text)));
    }
  }

  /** For each field over foreign memory, a hash of its address and contents. */
  private static Map<String, Long> wrapped(Map<String, Object> fields) {
    Map<String, Long> hashes = new HashMap<>();
    for (Map.Entry<String, Object> field : fields.entrySet()) {
      if (field.getValue() instanceof Tensor tensor && !INSIDES.block(tensor).isPooled()) {
        long address = INSIDES.address(tensor);
        hashes.put(field.getKey(), address + new Sample(address, INSIDES.bytes(tensor)).hash());
      }
    }
    return hashes;
  }

  private static boolean isScalar(Object field) {
    return field instanceof Tensor tensor && INSIDES.sizes(tensor).length == 0;
  }

  private static boolean isWritten(Object field) {
    if (field instanceof Tensor tensor) {
      return INSIDES.wasWritten(tensor);
    }
    return field instanceof Ragged ragged
        ? ragged.rows() > 0
        : !((TextRows) field).values().isEmpty();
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
