package org.pybridge.internal.parquet;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.column.Element;

/**
 * Builds one column of a chunk, and owns its memory. Level 0 has a list for each row, level 1 has
 * their items, and so on down to {@link #items}.
 */
final class ColumnBuilder implements AutoCloseable {
  final Items items;

  private final int[] sizes;
  private final Offsets[] lists;
  private final BitSet[] nulls;

  /** The items that are announced and not yet settled, and the places of the nulls among them. */
  private int pending;

  private int[] nullAt = {};
  private int nullCount;

  /** {@code sizes} has, for each level of lists, their fixed length or -1. */
  ColumnBuilder(Element type, List<Integer> sizes, Workspace space) {
    items = Items.of(type, space);
    this.sizes = new int[sizes.size()];
    lists = new Offsets[sizes.size()];
    nulls = new BitSet[sizes.size()];
    for (int level = 0; level < lists.length; level++) {
      this.sizes[level] = sizes.get(level);
      lists[level] = new Offsets(space);
      nulls[level] = new BitSet();
    }
  }

  void reserve(int rows, long expectedItems) {
    items.reserve(expectedItems);
    for (Offsets level : lists) {
      level.reserve(rows);
    }
  }

  /** Starts a list, whose first item comes after {@code ahead} more items. */
  void startList(int level, int ahead) {
    lists[level].add(countAt(level + 1) + ahead);
  }

  /** Announces an item whose value is added before {@link #settle}. */
  void expectValue() {
    pending++;
  }

  /** Adds a null list, or at the last level a null item. */
  void addNull(int level) {
    if (level == lists.length) {
      if (nullCount == nullAt.length) {
        nullAt = Arrays.copyOf(nullAt, 2 * nullCount + 16);
      }
      nullAt[nullCount++] = pending++;
      return;
    }
    nulls[level].set(Math.toIntExact(lists[level].size()));
    startList(level, 0);
    // Parquet stores nothing for a null, and a column of a fixed size has room for it.
    for (int i = 0; i < sizes[level]; i++) {
      addNull(level + 1);
    }
  }

  /** Puts the announced nulls among the values that have been added since. */
  void settle() {
    if (nullCount > 0) {
      items.insertNulls(nullAt, nullCount, pending);
    }
    pending = nullCount = 0;
  }

  void addNullRows(int rows) {
    for (int row = 0; row < rows; row++) {
      addNull(0);
      if (pending >= PageValues.BLOCK) {
        settle();
      }
    }
    settle();
  }

  Column finish() {
    Column column = items.finish();
    for (int level = lists.length - 1; level >= 0; level--) {
      Offsets offsets = lists[level];
      long count = offsets.size();
      offsets.add(column.size());
      BitSet own = nulls[level].isEmpty() ? null : nulls[level];
      for (long i = 0; sizes[level] >= 0 && i < count; i++) {
        if (offsets.get(i + 1) - offsets.get(i) != sizes[level]) {
          throw new Damage("a list does not have the %d items that its type fixes", sizes[level]);
        }
      }
      column =
          sizes[level] < 0
              ? Column.Lists.varying(column, count, offsets.buffer(), own)
              : Column.Lists.fixed(column, count, sizes[level], own);
    }
    return column;
  }

  /** The row of the item for which {@link #finish} threw a {@code DataException}. */
  long rowOfMisfit() {
    long index = items.misfitAt;
    for (int level = lists.length - 1; level >= 0; level--) {
      long list = lists[level].size() - 1;
      while (lists[level].get(list) > index) {
        list--;
      }
      index = list;
    }
    return index;
  }

  @Override
  public void close() {
    items.close();
    for (Offsets level : lists) {
      level.close();
    }
  }

  private long countAt(int level) {
    return level == lists.length ? items.size + pending : lists[level].size();
  }
}
