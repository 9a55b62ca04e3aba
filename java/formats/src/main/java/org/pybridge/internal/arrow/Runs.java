package org.pybridge.internal.arrow;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.IdentityHashMap;
import java.util.List;
import org.pybridge.internal.arrow.ArrayLayout.Kind;
import org.pybridge.internal.arrow.ArrowArray.Entries;
import org.pybridge.internal.column.DataException;

/**
 * Which values to take, in order: runs of neighbours, each from one of several arrays. A slice of a
 * record batch is one run, and shuffled rows are a run each.
 *
 * <p>A run names its array by a place in a table. So all columns share one set of runs, each with a
 * table of its own, and what holds for a whole column is found without looking at each row.
 *
 * @param arrays the table, in which a null is an array of nothing but nulls
 * @param scale multiplies starts and lengths, for the items of fixed-size lists
 * @param total the number of values
 */
@SuppressWarnings("ArrayRecordComponent") // Runs are never compared.
public record Runs(
    ArrowArray[] arrays,
    int count,
    int[] sources,
    long[] starts,
    long[] lengths,
    long scale,
    long total) {
  /** Consecutive rows of the array 0. */
  public static Runs range(long start, long length) {
    Builder runs = new Builder(1);
    runs.add(0, start, length);
    return runs.build(null);
  }

  /** The same runs of a column's arrays, which must be long enough. */
  public Runs over(ArrowArray... table) {
    return new Runs(table, count, sources, starts, lengths, scale, total);
  }

  /**
   * The same rows, each in a run of its own if most runs are short, as a filter leaves them. Single
   * values are copied in a tight loop, and runs of any length are not.
   */
  public Runs singlyIfShort() {
    // A shuffle leaves only a few rows side by side, and is not worth the pass.
    if (total - count < total / 16 || total > 8L * count || total == 0) {
      return this;
    }
    int[] ownSources = new int[(int) total];
    long[] ownStarts = new long[ownSources.length];
    long[] ones = new long[ownSources.length];
    Arrays.fill(ones, 1);
    for (int run = 0, row = 0; run < count; run++) {
      for (long i = 0; i < length(run); i++, row++) {
        ownSources[row] = sources[run];
        ownStarts[row] = start(run) + i;
      }
    }
    return new Runs(arrays, ones.length, ownSources, ownStarts, ones, 1, total);
  }

  long start(int run) {
    return starts[run] * scale;
  }

  long length(int run) {
    return lengths[run] * scale;
  }

  ArrowArray array(int run) {
    return arrays[sources[run]];
  }

  /** The items of these values, which are lists of one size. */
  Runs items(long size) {
    long items = Math.multiplyExact(total, size);
    return new Runs(children(), count, sources, starts, lengths, scale * size, items);
  }

  ArrowArray[] children() {
    ArrowArray[] children = new ArrowArray[arrays.length];
    Arrays.setAll(children, i -> arrays[i] == null ? null : arrays[i].child);
    return children;
  }

  /** Some of the values. */
  Runs slice(long from, long to) {
    Builder slice = new Builder(count);
    long at = 0;
    for (int run = 0; run < count && at < to; at += length(run++)) {
      long first = Math.max(from, at);
      slice.add(sources[run], start(run) + first - at, Math.min(to, at + length(run)) - first);
    }
    return slice.build(arrays);
  }

  /**
   * The same values, found behind structs and dictionaries, with each null in a run of no array.
   */
  Runs resolved() {
    ArrowArray[] table = new ArrowArray[arrays.length];
    boolean plain = true;
    for (int i = 0; i < table.length; i++) {
      ArrowArray array = arrays[i];
      while (array != null && array.layout.kind() == Kind.STRUCT && array.validity == 0) {
        array = array.child;
      }
      array = array != null && array.layout.kind() == Kind.NULLS ? null : array;
      table[i] = array;
      plain &= array == null || (array.isDirect() && array.validity == 0);
    }
    return plain ? over(table) : over(table).resolveEach();
  }

  /** Of resolved runs, a bit for each null; or null if there is none. */
  BitSet nulls() {
    boolean possible = false;
    for (ArrowArray array : arrays) {
      possible |= array == null;
    }
    BitSet nulls = null;
    long at = 0;
    for (int run = 0; possible && run < count; at += length(run++)) {
      if (array(run) == null && length(run) > 0) {
        nulls = nulls == null ? new BitSet() : nulls;
        nulls.set(Math.toIntExact(at), Math.toIntExact(at + length(run)));
      }
    }
    return nulls;
  }

  private Runs resolveEach() {
    Builder found = new Builder(count);
    List<ArrowArray> table = new ArrayList<>();
    IdentityHashMap<ArrowArray, Integer> places = new IdentityHashMap<>();
    table.add(null);
    // For each source, the array that its last value was in, and that array's place.
    ArrowArray[] last = new ArrowArray[arrays.length];
    int[] lastPlace = new int[arrays.length];
    for (int run = 0; run < count; run++) {
      int source = sources[run];
      for (long i = start(run), end = i + length(run); i < end; i++) {
        ArrowArray array = arrays[source];
        long index = i;
        while (array != null && !array.isDirect() && !array.isNull(index)) {
          if (array.dictionary == null) {
            array = array.child;
          } else {
            index = indexAt(array, index);
            Entries part = array.dictionary.partOf(index);
            array = part.values;
            index -= part.start;
          }
        }
        if (array == null || array.isNull(index) || array.layout.kind() == Kind.NULLS) {
          found.add(0, i, 1);
          continue;
        } else if (array != last[source]) {
          last[source] = array;
          lastPlace[source] = places.computeIfAbsent(array, absent -> table.size());
          if (lastPlace[source] == table.size()) {
            table.add(array);
          }
        }
        found.add(lastPlace[source], index, 1);
      }
    }
    return found.build(table.toArray(ArrowArray[]::new));
  }

  private static long indexAt(ArrowArray indices, long element) {
    boolean signed = indices.layout.kind() == Kind.SIGNED_INDICES;
    long index = signed ? indices.whole(element) : indices.unsigned(element);
    long size = indices.dictionary.size();
    if (index < 0 || index >= size) {
      throw DataException.malformed(
          row -> "the index %d is outside its dictionary of %d, in %s".formatted(index, size, row));
    }
    return index;
  }

  /** Collects runs, and joins those that continue each other. */
  public static final class Builder {
    private int[] sources;
    private long[] starts;
    private long[] lengths;
    private int count;
    private long total;

    public Builder(int expected) {
      sources = new int[Math.max(expected, 1)];
      starts = new long[sources.length];
      lengths = new long[sources.length];
    }

    public void add(int source, long start, long length) {
      if (length <= 0) {
        return;
      }
      total += length;
      int last = count - 1;
      if (last >= 0 && starts[last] + lengths[last] == start && sources[last] == source) {
        lengths[last] += length;
        return;
      } else if (count == sources.length) {
        sources = Arrays.copyOf(sources, 2 * count);
        starts = Arrays.copyOf(starts, 2 * count);
        lengths = Arrays.copyOf(lengths, 2 * count);
      }
      sources[count] = source;
      starts[count] = start;
      lengths[count++] = length;
    }

    /** The table may be null, for {@link Runs#over} to give. */
    public Runs build(ArrowArray[] table) {
      return new Runs(table, count, sources, starts, lengths, 1, total);
    }
  }
}
