package org.pybridge.internal;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * A batch's field with a list of strings in each row. It takes over its arguments.
 *
 * @param items the strings of all rows, in an unmodifiable list
 * @param offsets where each row starts among them, and the last one ends. A null row has none
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record StringLists(List<String> items, int[] offsets, BitSet nulls) implements TextRows {
  public static StringLists copyOf(List<? extends List<String>> rows) {
    if (rows instanceof StringLists.Rows same) {
      return same.field();
    }
    List<String> items = new ArrayList<>();
    int[] offsets = new int[rows.size() + 1];
    BitSet nulls = new BitSet();
    int next = 0;
    for (List<String> row : rows) {
      nulls.set(next, row == null);
      items.addAll(row == null ? List.of() : row);
      offsets[++next] = items.size();
    }
    return new StringLists(Collections.unmodifiableList(items), offsets, nulls);
  }

  /** The number of strings in a row, or -1 for a null. */
  public int length(int row) {
    return nulls.get(row) ? -1 : offsets[row + 1] - offsets[row];
  }

  @Override
  public List<List<String>> values() {
    return new Rows();
  }

  @Override
  public StringLists head(int rows) {
    return new StringLists(
        items.subList(0, offsets[rows]), Arrays.copyOf(offsets, rows + 1), nulls);
  }

  @Override
  public String toString() {
    return values().size() + " lists of strings";
  }

  private final class Rows extends AbstractList<List<String>> implements RandomAccess {
    @Override
    public int size() {
      return offsets.length - 1;
    }

    @Override
    public List<String> get(int row) {
      Objects.checkIndex(row, size());
      return nulls.get(row) ? null : items.subList(offsets[row], offsets[row + 1]);
    }

    StringLists field() {
      return StringLists.this;
    }
  }
}
