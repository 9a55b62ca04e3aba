package org.pybridge.internal.parquet;

import java.util.BitSet;
import org.apache.parquet.column.values.ValuesReader;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.column.Element;

/** The innermost values of a column or of a dictionary, as they are added. It owns their memory. */
abstract class Items implements AutoCloseable {
  long size;
  boolean isDictionary;

  /** Values below this are of another calendar. */
  long earliest = Long.MIN_VALUE;

  /** Null while there are none. */
  BitSet nulls;

  /** The item for which {@link #finish} threw a {@link DataException}. */
  long misfitAt;

  /** Allocates nothing. Call {@link #reserve} first. */
  static Items of(Element type, Workspace space) {
    return switch (type.kind()) {
      case TEXT -> new TextItems();
      case BINARY -> new BinaryItems(space);
      case WHOLE_DECIMAL -> new WholeDecimalItems(type, space);
      default -> new NumberItems(type, space);
    };
  }

  /** Makes room for that many more. */
  abstract void reserve(long more);

  /** Adds values from one of parquet-java's decoders. */
  abstract void read(ValuesReader reader, ParquetLeaf leaf, int count);

  /** Adds values of a dictionary of this same type. */
  final void gather(Items dictionary, int[] ids, int count) {
    int last = (int) dictionary.size - 1;
    int signs = 0;
    for (int i = 0; i < count; i++) {
      signs |= ids[i] | (last - ids[i]);
    }
    if (signs < 0) {
      throw new Damage("a page refers to a value beyond its dictionary of %d", dictionary.size);
    }
    gatherChecked(dictionary, ids, count);
  }

  /** Adds a partition's value, which is of this type. */
  abstract void repeat(String value, int count);

  /** Moves the last values apart, so that they and {@code count} nulls fill {@code places}. */
  final void insertNulls(int[] nullAt, int count, int places) {
    long from = size - 1;
    extend(count);
    long first = size - places;
    nulls = nulls == null ? new BitSet() : nulls;
    for (int place = places - 1, next = count - 1; next >= 0; place--) {
      if (nullAt[next] == place) {
        nulls.set(Math.toIntExact(first + place));
        blank(first + place, from);
        next--;
      } else {
        move(from--, first + place);
      }
    }
  }

  abstract Column finish();

  @Override
  public abstract void close();

  abstract void gatherChecked(Items dictionary, int[] ids, int count);

  /** Adds items with no value yet. */
  abstract void extend(int count);

  abstract void move(long from, long to);

  /** Makes an item null. {@code before} is where the nearest value before it still is, or -1. */
  abstract void blank(long index, long before);
}
