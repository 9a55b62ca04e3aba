package org.pybridge.internal.schema;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.schema.Choice.Input;

/** Estimates the bytes that a row takes in a shuffle window, from a sample of a table's splits. */
public final class RowBytes {
  /** For text, of which a dictionary may hide the length. */
  private static final int SHORT_TEXT = 16;

  private final Choice choice;
  private final IdentityHashMap<Input, Double> values = new IdentityHashMap<>();
  private final IdentityHashMap<Input, Double> stored = new IdentityHashMap<>();

  public RowBytes(Choice choice) {
    this.choice = choice;
  }

  /** At most so many of some splits, evenly spaced. */
  public static <T> List<T> sample(List<T> splits, int most) {
    int count = Math.min(splits.size(), most);
    return IntStream.range(0, count)
        .mapToObj(i -> splits.get((int) ((long) i * splits.size() / count)))
        .toList();
  }

  /** Counts a column's innermost values in one split, and its uncompressed bytes there. */
  public void add(Input input, long count, long bytes) {
    values.merge(input, (double) count, Double::sum);
    stored.merge(input, (double) Math.max(bytes, 0), Double::sum);
  }

  /** {@code rows} are those of the sample. */
  public long mean(long rows) {
    double bytes = 0;
    for (Map.Entry<Field, List<Input>> entry : choice.fields.entrySet()) {
      Field field = entry.getKey();
      DType dtype = field.ids() == null ? field.dtype() : field.ids().dtype();
      for (Input input : entry.getValue()) {
        double count = Math.max(values.getOrDefault(input, 0.0), (double) rows);
        bytes +=
            dtype == null
                ? count * SHORT_TEXT + stored.getOrDefault(input, 0.0) * Character.BYTES
                : count * Casts.width(dtype);
      }
    }
    return (long) Math.ceil(bytes / (double) Math.max(rows, 1));
  }
}
