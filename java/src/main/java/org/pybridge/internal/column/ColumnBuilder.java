package org.pybridge.internal.column;

import java.lang.reflect.Array;
import java.util.BitSet;
import java.util.Objects;
import java.util.function.Consumer;
import org.pybridge.DType;
import org.pybridge.internal.memory.RawMemory;

/**
 * A column that grows, off the heap: numbers, text, or lists whose items have a builder of their
 * own. One thread uses it at a time. It allocates nothing until it must.
 *
 * <p>A new one has no type, and takes only nulls until one of the {@code hold} methods gives it
 * one. Text is stored as lists of bytes. For lists the buffer has where each starts among the
 * items, and room for where the last one ends. Nothing checks that a method suits the type.
 *
 * <p>Text that all comes from one {@link Dictionary} is stored as codes instead, until any other is
 * added.
 */
public final class ColumnBuilder implements AutoCloseable {
  private final Workspace space;

  /** Null unless it holds numbers. */
  private DType dtype;

  /** Null unless it holds lists or text. */
  private ColumnBuilder items;

  private boolean text;

  /** Whether the buffer has codes of text. The items are then empty. */
  private boolean coded;

  /** A hold on what the codes refer to; null while there are only nulls. */
  private Dictionary dictionary;

  private long length = ColumnType.ANY;

  // The bytes of an entry, or 0 with no type; where the first is; and how far apart they are.
  private int width;
  private long offset;
  private long stride;

  private Buffer buffer;

  // Where the first entry is, and how many fit, as of the last call of makeRoom.
  private long address;
  private long capacity;

  private long size;
  private BitSet nulls;

  /** The items to expect in each list, by the last chunk. */
  private double usualLength;

  public ColumnBuilder(Workspace space) {
    this.space = space;
  }

  public static ColumnBuilder of(ColumnType type, Workspace space) {
    ColumnBuilder builder = new ColumnBuilder(space);
    ColumnBuilder inner = builder;
    for (int size : type.sizes()) {
      inner = inner.holdLists(size).items;
    }
    switch (type.element().kind()) {
      case TEXT -> inner.holdText();
      case BINARY -> inner.holdLists(ColumnType.ANY).items.holdNumbers(DType.UINT8);
      default -> inner.holdNumbers(type.element().dtype());
    }
    return builder;
  }

  public ColumnBuilder holdNumbers(DType type) {
    return hold(type, null, ColumnType.ANY);
  }

  public ColumnBuilder holdText() {
    holdLists(ColumnType.ANY).items.holdNumbers(DType.UINT8);
    text = true;
    return this;
  }

  /**
   * {@code fixed} is every list's length, or {@link ColumnType#ANY}. The items have no type yet.
   */
  public ColumnBuilder holdLists(long fixed) {
    return hold(null, new ColumnBuilder(space), fixed);
  }

  /**
   * Makes the next chunk's numbers one column of a stack, in a buffer that all of its columns
   * share. They may grow only by {@link #reserve}, which all must then be asked for, with one size.
   */
  public void interleave(Buffer shared, int column, int columns) {
    buffer = shared;
    offset = (long) column * width;
    stride = (long) columns * width;
  }

  public boolean isTyped() {
    return width > 0;
  }

  public DType dtype() {
    return dtype;
  }

  public ColumnBuilder items() {
    if (coded) {
      decode();
    }
    return items;
  }

  public long size() {
    return size;
  }

  /** The bytes that the values fill. */
  public long bytes() {
    return size * width + (items == null ? 0 : items.bytes());
  }

  /** Where a number is, or will be if there is room for it. It moves when the builder grows. */
  public long address(long index) {
    return address + index * stride;
  }

  public long stride() {
    return stride;
  }

  /** Makes room for that many more values, and at first for as many items as lists usually have. */
  public void reserve(long more) {
    if (hasStarts() && items.buffer == null) {
      items.reserve((long) Math.ceil(usualLength * (double) more));
    }
    if (isTyped()) {
      makeRoom(more);
    }
  }

  /** Drops the last values, or counts numbers that were written to their {@link #address}. */
  public void resize(long count) {
    if (count > size && (count > capacity || items != null)) {
      throw new IllegalStateException("Nothing can have been written there");
    } else if (count < size && hasStarts()) {
      items.resize(start(count));
    }
    if (nulls != null && count < nulls.length()) {
      nulls.clear((int) count, nulls.length());
    }
    size = count;
  }

  public void addNull() {
    if (hasStarts()) {
      startList();
      items.addNulls(length);
    } else if (isTyped()) {
      addBits(0);
    } else {
      size++;
    }
    setNull(size - 1);
  }

  public void addNulls(long count) {
    for (long i = 0; i < count; i++) {
      addNull();
    }
  }

  public void setNull(long index) {
    nulls = nulls == null ? new BitSet() : nulls;
    nulls.set(Math.toIntExact(index));
  }

  /** Adds numbers for the caller to write, and returns their address. */
  public long extend(long count) {
    if (count < 0 || count >= capacity - size) {
      makeRoom(count);
    }
    size += count;
    return address(size - count);
  }

  /** Adds a number as the dtype stores it. */
  public void addBits(long bits) {
    Copies.put(bits, width, extend(1));
  }

  public void add(long value) {
    addBits(Casts.bits(dtype, value));
  }

  public void add(double value) {
    addBits(Casts.bits(dtype, value));
  }

  /** Adds the first items of an array of primitive numbers or booleans. */
  public void addArray(Object array, int count) {
    Objects.checkFromIndexSize(0, count, Array.getLength(array));
    Casts.copy(array, count, dtype, extend(count));
  }

  /** Starts a list, which has all that is added to the {@link #items} until the next starts. */
  public void startList() {
    startList(0);
  }

  /** Starts a list whose first item comes after that many more items. */
  public void startList(long ahead) {
    if (coded) {
      decode();
    }
    RawMemory.putLong(extend(1), items.size + ahead);
  }

  /** Adds text, or a null. */
  public void add(String value) {
    if (value == null) {
      addNull();
    } else {
      startList();
      Utf8.append(value, items);
    }
  }

  /** Adds one text or list of bytes. */
  public void addBytes(long from, long count) {
    startList();
    Copies.one(from, items.extend(count), count);
  }

  public void addBytes(byte[] bytes, int from, int count) {
    Objects.checkFromIndexSize(from, count, bytes.length);
    startList();
    RawMemory.copyIn(bytes, from, count, items.extend(count));
  }

  /** Adds text from a dictionary. It takes a hold of its own if it keeps the codes. */
  public void gather(Dictionary from, int[] ids, int count) {
    if (dictionary == null && (size == 0 || (nulls != null && nulls.cardinality() == size))) {
      useCodes(true);
      dictionary = from.retain();
    }
    if (dictionary == from) {
      checkIds(ids, count, from.entries().size());
      RawMemory.copyIn(ids, 0, count, extend(count));
    } else {
      gather(from.entries(), ids, count);
    }
  }

  /** Adds numbers, text or binary from a column of the same type, which has no nulls. */
  public void gather(Column entries, int[] ids, int count) {
    checkIds(ids, count, entries.size());
    if (entries instanceof Column.Numbers numbers) {
      Copies.lookUp(numbers.address(), numbers.stride(), ids, count, extend(count), width);
      return;
    }
    Column.Lists lists = entries instanceof Column.Text own ? own.utf8() : (Column.Lists) entries;
    Column.Numbers bytes = (Column.Numbers) lists.items();
    for (int i = 0; i < count; i++) {
      addBytes(bytes.at(lists.start(ids[i])), lists.lengthOf(ids[i]));
    }
  }

  /**
   * Moves the last values apart, so that they and {@code count} nulls fill {@code places}.
   *
   * @param nullAt the places of the nulls, in rising order
   */
  public void insertNulls(int[] nullAt, int count, int places) {
    long from = size - 1;
    extend(count);
    long first = size - places;
    // A null list is empty: it starts where the next list does.
    long blank = hasStarts() ? items.size : 0;
    for (int place = places - 1, next = count - 1; next >= 0; place--) {
      if (nullAt[next] == place) {
        setNull(first + place);
        Copies.put(blank, width, address(first + place));
        next--;
      } else {
        long bits = Copies.get(address(from--), width);
        Copies.put(bits, width, address(first + place));
        blank = hasStarts() ? bits : 0;
      }
    }
  }

  /** The values, valid until the next change. */
  public Column view() {
    return column(false);
  }

  /**
   * Returns the values, whose memory the chunk takes over, and starts afresh with the same type.
   */
  public Column finish(Chunk chunk) {
    return finishFor(chunk::own);
  }

  /** As {@link #finish}, for any owner of buffers. */
  public Column finishFor(Consumer<Buffer> owner) {
    Column column = column(true);
    for (ColumnBuilder level = this; level != null; level = level.items) {
      level.noteUsualLength();
      if (level.buffer != null) {
        level.buffer.dictionary = level.dictionary;
        level.dictionary = null;
        owner.accept(level.buffer);
      }
      level.forget();
    }
    return column;
  }

  /** Forgets the values, and keeps their memory for the next. */
  public void clear() {
    for (ColumnBuilder level = this; level != null; level = level.items) {
      level.size = 0;
      level.nulls = null;
      level.dropDictionary();
    }
  }

  /** Frees the memory. The builder is then empty, and keeps its type. */
  @Override
  public void close() {
    for (ColumnBuilder level = this; level != null; level = level.items) {
      if (level.buffer != null) {
        level.buffer.close();
      }
      level.dropDictionary();
      level.forget();
    }
  }

  private ColumnBuilder hold(DType numbers, ColumnBuilder inner, long fixed) {
    long earlier = size;
    int bytes = numbers == null ? Long.BYTES : Casts.width(numbers);
    // If this fails, nothing has changed.
    Buffer first = earlier == 0 ? null : space.allocate((earlier + 1) * bytes);
    dtype = numbers;
    items = inner;
    length = fixed;
    width = bytes;
    forget();
    buffer = first;
    addNulls(earlier);
    return this;
  }

  private static void checkIds(int[] ids, int count, long entries) {
    int last = (int) entries - 1;
    int signs = 0;
    for (int i = 0; i < count; i++) {
      signs |= ids[i] | (last - ids[i]);
    }
    if (signs < 0) {
      throw DataException.corrupt("a page refers to a value beyond its dictionary of %d", entries);
    }
  }

  private boolean hasStarts() {
    return items != null && !coded;
  }

  /** Changes how text is stored, and makes every value so far a null. */
  private void useCodes(boolean codes) {
    if (coded != codes) {
      long earlier = size;
      coded = codes;
      stride = width = codes ? Integer.BYTES : Long.BYTES;
      size = capacity = 0;
      items.close();
      addNulls(earlier);
    }
  }

  /** Replaces the codes with their text. If this fails, the builder can only be closed. */
  @SuppressWarnings("try")
  private void decode() {
    if (dictionary == null) {
      useCodes(false);
      return;
    }
    Column.Textual codes = (Column.Textual) column(false);
    try (Buffer old = buffer;
        Dictionary held = dictionary) {
      dictionary = null;
      forget();
      useCodes(false);
      reserve(codes.size());
      for (long i = 0; i < codes.size(); i++) {
        if (codes.isNull(i)) {
          addNull();
        } else {
          addBytes(codes.at(i), codes.bytes(i));
        }
      }
    }
  }

  private void dropDictionary() {
    if (dictionary != null) {
      dictionary.close();
      dictionary = null;
    }
  }

  private void forget() {
    buffer = null;
    nulls = null;
    size = offset = address = capacity = 0;
    stride = width;
  }

  private void makeRoom(long more) {
    Objects.checkIndex(more, Long.MAX_VALUE);
    int spare = items == null ? 0 : 1;
    long needed = Math.multiplyExact(Math.addExact(size + spare, more), stride);
    if (buffer == null) {
      buffer = space.allocate(needed);
    } else if (needed > buffer.bytes()) {
      buffer.ensure(needed, size * stride);
    }
    address = buffer.address() + offset;
    capacity = buffer.bytes() / stride - spare;
  }

  private long start(long list) {
    return RawMemory.getLong(address(list));
  }

  private void noteUsualLength() {
    if (hasStarts() && size > 0) {
      // Lists of one length get no spare room, which a batch would keep alive.
      boolean regular = items.size == size * start(1) && start(size / 2) == size / 2 * start(1);
      usualLength = (double) items.size / (double) size * (regular ? 1 : 1.125);
    }
  }

  /** {@code given} says whether a batch may take the memory over. */
  private Column column(boolean given) {
    if (!isTyped()) {
      holdNumbers(Element.Kind.NULL.dtype);
    } else if (coded && dictionary == null) {
      decode();
    }
    makeRoom(0);
    Buffer home = given ? buffer : null;
    BitSet own = nulls == null || nulls.isEmpty() ? null : nulls;
    if (items == null) {
      return new Column.Numbers(dtype, size, address(0), stride, own, home);
    } else if (coded) {
      return new Column.Coded(
          new Column.Numbers(DType.INT32, size, address(0), stride, own, null), dictionary);
    }
    RawMemory.putLong(address(size), items.size);
    for (long i = 0; length >= 0 && i < size; i++) {
      if (start(i + 1) - start(i) != length) {
        throw DataException.corrupt(
            "a list does not have the %d items that its type fixes", length);
      }
    }
    Column.Lists lists = new Column.Lists(items.column(given), size, length, address(0), own, home);
    return text ? new Column.Text(lists) : lists;
  }
}
