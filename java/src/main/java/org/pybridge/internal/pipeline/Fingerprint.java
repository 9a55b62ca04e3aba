package org.pybridge.internal.pipeline;

import static org.pybridge.internal.Access.INSIDES;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.pybridge.Batch;
import org.pybridge.Ragged;
import org.pybridge.Tensor;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.TextRows;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.memory.Sample;

/**
 * A hash that tells whether a batch has the same rows in the same order as before. Saved states
 * hold such hashes, so it is part of their format.
 *
 * <p>It must cost little beside making the batch. So it reads every row, but of a wide row only two
 * words, and of many fields only eight. The choice moves on from row to row and batch to batch.
 */
public final class Fingerprint {
  private static final int MOST_FIELDS = 8;

  /** The words or strings that a sample has of a field. */
  private static final int SAMPLED = 16;

  private static final long ODD = 0x9e3779b97f4a7c15L;

  private Fingerprint() {}

  /** {@code number} is the batch's place in its epoch. The order of the fields does not count. */
  public static long of(Batch batch, long number) {
    long sum = 0;
    synchronized (batch) {
      var contents = INSIDES.contents(batch);
      String[] sorted = contents.keySet().toArray(String[]::new);
      Arrays.sort(sorted);
      int count = Math.min(sorted.length, MOST_FIELDS);
      for (int i = 0; i < count; i++) {
        int chosen = (int) ((number + (long) i * sorted.length / count) % sorted.length);
        sum = Permutation.derive(sum, ofField(contents.get(sorted[chosen])));
      }
    }
    return Permutation.derive(sum, number);
  }

  /**
   * As {@link #of(Batch, long)}, for a source's own batch, which may cost no more than one copy to
   * make. It reads a {@link Sample} of about eight fields, however many rows they have.
   */
  public static long ofSample(Batch batch, long number) {
    long sum = 0;
    synchronized (batch) {
      Map<String, Object> fields = INSIDES.contents(batch);
      int mask = Integer.highestOneBit(fields.size() / MOST_FIELDS | 1) - 1;
      for (Map.Entry<String, Object> field : fields.entrySet()) {
        long name = (field.getKey().hashCode() * ODD) >>> 32;
        if (((name + number) & mask) == 0) {
          sum += Permutation.derive(name, sampleOf(field.getValue()));
        }
      }
    }
    return Permutation.derive(sum, number);
  }

  private static long sampleOf(Object field) {
    if (field instanceof Ragged ragged) {
      return Permutation.derive(sampleOf(ragged.offsets()), sampleOf(ragged.values()));
    } else if (field instanceof Tensor tensor) {
      INSIDES.checkUsable(tensor);
      return new Sample(INSIDES.address(tensor), INSIDES.bytes(tensor), SAMPLED).hash();
    }
    List<?> strings = ((TextRows) field).values();
    long hash = strings.size();
    for (int i = 0; i < strings.size(); i += strings.size() / SAMPLED + 1) {
      hash = hash * ODD + Objects.hashCode(strings.get(i));
    }
    return hash;
  }

  private static long ofField(Object field) {
    if (field instanceof Ragged ragged) {
      return Permutation.derive(
          ofRows(ragged.offsets(), ragged.rows() + 1), ofRows(ragged.values(), ragged.rows()));
    } else if (field instanceof Tensor tensor) {
      INSIDES.checkUsable(tensor);
      long[] shape = INSIDES.sizes(tensor);
      return ofRows(tensor, shape.length == 0 ? 1 : shape[0]);
    }
    long hash = 0;
    for (Object string : ((TextRows) field).values()) {
      hash = hash * ODD + Objects.hashCode(string) + 1;
    }
    return hash;
  }

  private static long ofRows(Tensor tensor, long rows) {
    long address = INSIDES.address(tensor);
    long bytes = INSIDES.bytes(tensor);
    long rowBytes = bytes / Math.max(rows, 1);
    if (rowBytes <= 2 * Long.BYTES) {
      return ofBytes(address, bytes);
    }
    long sum = bytes;
    long within = 0;
    for (long at = 0; at + rowBytes <= bytes; at += rowBytes) {
      within = within + 2 * Long.BYTES > rowBytes ? Long.BYTES : within + Long.BYTES;
      sum += mix(RawMemory.getLong(address + at), at);
      sum += mix(RawMemory.getLong(address + at + within), at + within);
    }
    return sum;
  }

  private static long ofBytes(long address, long bytes) {
    long sum = bytes;
    long at = 0;
    while (bytes - at >= Long.BYTES) {
      for (int left = Copies.slice((bytes - at) / Long.BYTES); left > 0; left--, at += Long.BYTES) {
        sum += mix(RawMemory.getLong(address + at), at);
      }
    }
    for (; at < bytes; at++) {
      sum += mix(RawMemory.getByte(address + at), at);
    }
    return sum;
  }

  /** No term of a sum of these waits for the one before it. */
  private static long mix(long word, long position) {
    long product = (word ^ (word >>> 32) ^ (position * ODD)) * ODD;
    return product ^ (product >>> 29);
  }
}
