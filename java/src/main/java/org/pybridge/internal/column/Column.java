package org.pybridge.internal.column;

import java.util.BitSet;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.memory.RawMemory;

/**
 * A view of one column of a {@link Chunk}, valid while that is open. Its maker vouches for the
 * addresses. A {@code nulls} set has a bit for each null, or is itself null if there are none.
 * Whatever lies under a null is ignored.
 *
 * <p>A {@code home} is the buffer that holds the memory, if a batch may take it over, and so write
 * to it. It is null for memory that must be copied, such as a mapped file's.
 */
// Without the clause, javac would order them by how it met the files, and builds would differ.
public sealed interface Column permits Column.Numbers, Column.Lists, Column.Textual {
  /** The number of values, which for a chunk's own column is its rows. */
  long size();

  BitSet nulls();

  /** The numbers or text, however deep within lists. */
  default Column innermost() {
    return this instanceof Lists lists ? lists.items().innermost() : this;
  }

  default boolean isNull(long index) {
    return nextNull(nulls(), index, index + 1) == index;
  }

  /** Numbers or booleans in native byte order, {@code stride} bytes apart. A boolean is 0 or 1. */
  record Numbers(DType dtype, long size, long address, long stride, BitSet nulls, Buffer home)
      implements Column {

    /** Values that lie side by side from the buffer's start. */
    public static Numbers in(Buffer home, DType dtype, long size, BitSet nulls) {
      return new Numbers(dtype, size, home.address(), Casts.width(dtype), nulls, home);
    }

    public long at(long index) {
      return address + index * stride;
    }
  }

  /** Text, however it is stored. One source may give either kind, from chunk to chunk. */
  sealed interface Textual extends Column permits Text, Coded {
    /** The address of the {@link Utf8} bytes of a value that is not null. */
    long at(long index);

    /** The number of those bytes. */
    long bytes(long index);
  }

  /**
   * Text, as the number of each value's entry in a dictionary. The chunk has a hold on that.
   *
   * @param codes of the type {@code INT32}, and with the column's nulls
   */
  record Coded(Numbers codes, Dictionary dictionary) implements Textual {
    @Override
    public long size() {
      return codes.size();
    }

    @Override
    public BitSet nulls() {
      return codes.nulls();
    }

    public int code(long index) {
      return RawMemory.getInt(codes.at(index));
    }

    @Override
    public long at(long index) {
      return dictionary.entries().at(code(index));
    }

    @Override
    public long bytes(long index) {
      return dictionary.entries().bytes(code(index));
    }
  }

  /** Text, as lists of {@link Utf8} bytes that lie side by side. */
  record Text(Lists utf8) implements Textual {
    /** For bytes from a file. */
    public static Text checked(Lists bytes) {
      Text text = new Text(bytes);
      Utf8.check(text);
      return text;
    }

    /** Copies strings, of which any may be null, to memory that the chunk owns. */
    public static Text of(List<String> strings, Chunk chunk, Workspace space) {
      try (ColumnBuilder builder = new ColumnBuilder(space).holdText()) {
        builder.reserve(strings.size());
        strings.forEach(builder::add);
        return (Text) builder.finish(chunk);
      }
    }

    @Override
    public long size() {
      return utf8.size();
    }

    @Override
    public BitSet nulls() {
      return utf8.nulls();
    }

    @Override
    public long bytes(long index) {
      return utf8.lengthOf(index);
    }

    /** The address at which a value starts, and the one before it ends. */
    @Override
    public long at(long index) {
      return ((Numbers) utf8.items()).at(utf8.start(index));
    }
  }

  /**
   * Lists of items, which may be lists too.
   *
   * @param length every list's length if its type fixes that, else -1
   * @param offsets unless it is fixed, the address of {@code size + 1} longs: where each list
   *     starts among the items, and where the last one ends
   */
  record Lists(Column items, long size, long length, long offsets, BitSet nulls, Buffer home)
      implements Column {

    /** Checks the offsets, which may come from a file or from a source's own code. */
    public Lists {
      long end = length < 0 ? 0 : Math.multiplyExact(size, length);
      for (long i = 0; length < 0 && i <= size; i++) {
        long next = RawMemory.getLong(offsets + i * Long.BYTES);
        if (next < end) {
          throw new DataException("The offsets of a list column go backwards, at list " + i + ".");
        }
        end = next;
      }
      if (end > items.size()) {
        throw new DataException(
            "A list column ends at item %d, and has only %d.".formatted(end, items.size()));
      }
    }

    /** Copies lists of strings, of which any may be null, to memory that the chunk owns. */
    public static Lists ofText(List<List<String>> rows, Chunk chunk, Workspace space) {
      try (ColumnBuilder builder = new ColumnBuilder(space).holdLists(ColumnType.ANY)) {
        ColumnBuilder items = builder.items().holdText();
        builder.reserve(rows.size());
        for (List<String> row : rows) {
          if (row == null) {
            builder.addNull();
          } else {
            builder.startList();
            row.forEach(items::add);
          }
        }
        return (Lists) builder.finish(chunk);
      }
    }

    public static Lists fixed(Column items, long size, long length, BitSet nulls) {
      return new Lists(items, size, length, 0, nulls, null);
    }

    public static Lists varying(Column items, long size, Buffer offsets, BitSet nulls) {
      return new Lists(items, size, -1, offsets.address(), nulls, offsets);
    }

    /** Where a list starts among the items. */
    public long start(long index) {
      return length >= 0 ? index * length : RawMemory.getLong(offsets + index * Long.BYTES);
    }

    public long lengthOf(long index) {
      return start(index + 1) - start(index);
    }

    /** The list that has this item. It is for errors, and searches from the first. */
    public long listOf(long item) {
      long list = 0;
      while (list < size - 1 && start(list + 1) <= item) {
        list++;
      }
      return list;
    }
  }

  /** The first null from {@code from} on, or {@code end} if there is none before that. */
  static long nextNull(BitSet nulls, long from, long end) {
    if (nulls == null || from >= nulls.length()) {
      return end;
    } else if (end - from > Long.SIZE) {
      return Math.min(nulls.nextSetBit((int) from), end);
    }
    // For a short list, a search to a distant null would make the column quadratic.
    long index = from;
    while (index < end && !nulls.get((int) index)) {
      index++;
    }
    return index;
  }
}
