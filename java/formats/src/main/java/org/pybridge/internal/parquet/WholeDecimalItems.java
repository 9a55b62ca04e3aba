package org.pybridge.internal.parquet;

import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.parquet.column.values.ValuesReader;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.column.Element;

/** Decimals as exact int64. One that does not fit is an error only once its row is known. */
final class WholeDecimalItems extends NumberItems {
  /** By item: all of a dictionary's, since a row may need any, and only a column's first. */
  private final NavigableMap<Long, DataException> misfits = new TreeMap<>();

  WholeDecimalItems(Element type, Workspace space) {
    super(type, space);
  }

  @Override
  void read(ValuesReader reader, ParquetLeaf leaf, int count) {
    for (int i = 0; i < count; i++) {
      long value = 0;
      try {
        value = Casts.whole(decimal(reader, leaf));
      } catch (DataException misfit) {
        if (isDictionary || misfits.isEmpty()) {
          misfits.put(size, misfit);
        }
      }
      RawMemory.putLong(append(1), value);
    }
  }

  @Override
  void gatherChecked(Items dictionary, int[] ids, int count) {
    NavigableMap<Long, DataException> known = ((WholeDecimalItems) dictionary).misfits;
    for (int i = 0; i < count && misfits.isEmpty() && !known.isEmpty(); i++) {
      DataException misfit = known.get((long) ids[i]);
      if (misfit != null) {
        misfits.put(size + i, misfit);
      }
    }
    super.gatherChecked(dictionary, ids, count);
  }

  @Override
  void move(long from, long to) {
    if (!misfits.isEmpty() && misfits.firstKey() == from) {
      misfits.put(to, misfits.remove(from));
    }
    super.move(from, to);
  }

  @Override
  Column finish() {
    if (!misfits.isEmpty()) {
      misfitAt = misfits.firstKey();
      throw misfits.get(misfitAt);
    }
    return super.finish();
  }
}
