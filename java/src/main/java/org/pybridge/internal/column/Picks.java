package org.pybridge.internal.column;

import java.util.BitSet;
import org.pybridge.internal.memory.RawMemory;

/** Copies chosen rows of columns, to memory that a chunk owns. The copies outlive the originals. */
public record Picks(Chunk owner, Workspace space) {
  /** Returns a column of the rows with the first {@code count} of these numbers, in that order. */
  public Column of(Column column, int[] rows, int count) {
    if (column instanceof Column.Numbers numbers) {
      return numbers(numbers, rows, count);
    } else if (column instanceof Column.Coded coded) {
      return new Column.Coded(
          numbers(coded.codes(), rows, count), owner.own(coded.dictionary().retain()));
    } else if (column instanceof Column.Text text) {
      return new Column.Text(lists(text.utf8(), rows, count));
    }
    return lists((Column.Lists) column, rows, count);
  }

  private Column.Numbers numbers(Column.Numbers column, int[] rows, int count) {
    int width = Casts.width(column.dtype());
    Buffer out = owner.own(space.allocate((long) count * width));
    Copies.lookUp(column.address(), column.stride(), rows, count, out.address(), width);
    return Column.Numbers.in(out, column.dtype(), count, nulls(column.nulls(), rows, count));
  }

  private Column.Lists lists(Column.Lists column, int[] rows, int count) {
    BitSet nulls = nulls(column.nulls(), rows, count);
    if (column.length() >= 0) {
      Column items = items(column, rows, count, count * column.length());
      return Column.Lists.fixed(items, count, column.length(), nulls);
    }
    Buffer offsets = owner.own(space.allocate((count + 1L) * Long.BYTES));
    long at = offsets.address();
    long total = 0;
    RawMemory.putLong(at, 0);
    for (int i = 0; i < count; i++) {
      total += column.lengthOf(rows[i]);
      RawMemory.putLong(at + (i + 1L) * Long.BYTES, total);
    }
    return Column.Lists.varying(items(column, rows, count, total), count, offsets, nulls);
  }

  private Column items(Column.Lists column, int[] rows, int count, long total) {
    if (column.items() instanceof Column.Numbers numbers) {
      return runs(column, numbers, rows, count, total);
    }
    int[] items = new int[Math.toIntExact(total)];
    for (int i = 0, next = 0; i < count; i++) {
      int end = Math.toIntExact(column.start(rows[i] + 1L));
      for (int item = (int) column.start(rows[i]); item < end; item++) {
        items[next++] = item;
      }
    }
    return of(column.items(), items, items.length);
  }

  private Column runs(
      Column.Lists column, Column.Numbers items, int[] rows, int count, long total) {
    int width = Casts.width(items.dtype());
    Buffer out = owner.own(space.allocate(total * width));
    BitSet nulls = null;
    long done = 0;
    for (int i = 0; i < count; i++) {
      long start = column.start(rows[i]);
      long end = column.start(rows[i] + 1L);
      long to = out.address() + done * width;
      Copies.strided(items.at(start), items.stride(), to, width, end - start, width);
      for (long at = start; (at = Column.nextNull(items.nulls(), at, end)) < end; at++) {
        nulls = nulls == null ? new BitSet() : nulls;
        nulls.set(Math.toIntExact(done + at - start));
      }
      done += end - start;
    }
    return Column.Numbers.in(out, items.dtype(), total, nulls);
  }

  private static BitSet nulls(BitSet all, int[] rows, int count) {
    if (all == null) {
      return null;
    }
    long[] words = new long[(count + Long.SIZE - 1) / Long.SIZE];
    for (int i = 0; i < count; i++) {
      words[i / Long.SIZE] |= (all.get(rows[i]) ? 1L : 0L) << i;
    }
    BitSet chosen = BitSet.valueOf(words);
    return chosen.isEmpty() ? null : chosen;
  }
}
