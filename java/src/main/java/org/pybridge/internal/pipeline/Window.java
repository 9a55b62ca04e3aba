package org.pybridge.internal.pipeline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/**
 * The memory of a {@link Shuffle}: a numbered sequence of rows, whose places can be swapped.
 *
 * <p>A row's fields lie together in one slot, so that a random row costs one miss of the cache,
 * however many fields it has. For a field whose length varies, the slot has the address and the
 * number of its values. A swap exchanges two entries of an index, and moves no slot. Longs are kept
 * as ints for as long as they fit, since a shuffle's time goes to fetching slots.
 *
 * <p>While one window is given out from the first place on, the next may be stored in the places
 * already read. So slots are reused, and the values that vary are in one arena for each window.
 */
final class Window implements AutoCloseable {
  /** Rows are moved this many at a time, field by field, so that they stay in the cache. */
  static final int BLOCK = 128;

  private static final long PAGE_BYTES = 1 << 20;

  final List<Form> forms;

  /** Whether any field has values whose length varies. */
  final boolean varies;

  private final Workspace space;
  private final long[] fixedBytes;
  private final boolean[] narrow;
  private long[] offsetOf;
  private long slotBytes;
  private final long rowBytes;
  private final long pageBytes;

  /** A page has 2 to this power of index entries, and then as many slots. */
  private final int shift;

  private final List<Buffer> pages = new ArrayList<>();
  private long[] pageAddresses = new long[16];
  private Arena reading = new Arena();
  private Arena writing = new Arena();
  private final Slots block = new Slots();
  private final long[] slots = block.addresses;
  private final long[] lengths = new long[BLOCK];
  private final long[] ends = new long[2 * BLOCK];

  /** Why a widening ended half-way, after which no row can be read; or null. */
  private RuntimeException broken;

  /** {@code mostRows} keeps the pages of a small window small. */
  Window(Table first, long mostRows, Workspace space) {
    forms = first.forms();
    this.space = space;
    varies = forms.stream().anyMatch(Form::varies);
    fixedBytes = forms.stream().mapToLong(Form::fixedBytes).toArray();
    narrow = new boolean[forms.size()];
    layOut();
    rowBytes = slotBytes + Long.BYTES;
    for (int i = 0; i < narrow.length; i++) {
      narrow[i] = first.parts().get(i).startsWithInts();
    }
    layOut();
    if (slotBytes > (rowBytes - Long.BYTES) * 7 / 8) { // It would save less than it costs.
      Arrays.fill(narrow, false);
      layOut();
    }
    pageBytes = Math.min(PAGE_BYTES, space.share() / 64);
    long rows = Math.max(Math.min(pageBytes / (slotBytes + Long.BYTES), mostRows / 16), 1);
    shift = Long.SIZE - 1 - Long.numberOfLeadingZeros(rows);
  }

  /**
   * What a row counts as, besides its varying values. It sizes windows, so saved states depend on
   * it.
   */
  long rowBytes() {
    return rowBytes;
  }

  /** Stores rows of a table in consecutive places, as part of the next window. */
  void store(Table table, long from, long count, long place) {
    for (long done = 0; done < count; done += BLOCK) {
      int rows = (int) Math.min(BLOCK, count - done);
      while ((long) pages.size() << shift < place + done + rows) {
        addPage();
      }
      while (!storeFixed(table, from + done, rows, place + done)) {
        try {
          widen();
        } catch (RuntimeException e) {
          broken = e;
          throw e;
        }
      }
      for (int i = 0; i < offsetOf.length; i++) {
        if (forms.get(i).varies()) {
          storeValues(table.parts().get(i), from + done, rows, offsetOf[i] + fixedBytes[i]);
        }
      }
    }
  }

  /** Frees the varying values of the window that has been read. */
  void dropRead() {
    reading.close();
  }

  /** Frees the varying values of the next window, which starts again. */
  void dropStored() {
    writing.close();
    writing = new Arena();
  }

  /** Makes the next window the one to be read, after {@link #dropRead}. */
  void turn() {
    reading = writing;
    writing = new Arena();
  }

  /**
   * Orders the first so many places by their keys, of which there are few. Ties keep their order.
   */
  void sort(long rows, IntUnaryOperator keys) {
    Map<Integer, long[]> next = new TreeMap<>();
    // Rows come in long runs of one key, each of which needs one look-up.
    long[] own = null;
    for (int row = 0, last = 0; row < rows; row++) {
      int key = keys.applyAsInt(row);
      if (row == 0 || key != last) {
        last = key;
        own = next.computeIfAbsent(key, absent -> new long[1]);
      }
      own[0]++;
    }
    long start = 0;
    for (long[] count : next.values()) {
      start += count[0];
      count[0] = start - count[0];
    }
    try (Buffer sorted = space.allocate(rows * Long.BYTES)) {
      for (int row = 0, last = 0; row < rows; row++) {
        int key = keys.applyAsInt(row);
        if (row == 0 || key != last) {
          last = key;
          own = next.get(key);
        }
        long place = own[0]++;
        RawMemory.putLong(sorted.address() + place * Long.BYTES, RawMemory.getLong(entry(row)));
      }
      for (long row = 0; row < rows; row++) {
        RawMemory.putLong(entry(row), RawMemory.getLong(sorted.address() + row * Long.BYTES));
      }
    }
  }

  /** Swaps each of up to {@link #BLOCK} consecutive places with another, in turn. */
  void swap(long place, long[] others, int count) {
    if (broken != null) {
      throw broken;
    }
    for (int i = 0; i < count; i++) {
      slots[i] = entry(others[i]);
    }
    Copies.fetch(slots, count, 1);
    for (int i = 0; i < count; i++) {
      long one = entry(place + i);
      long slot = RawMemory.getLong(one);
      RawMemory.putLong(one, RawMemory.getLong(slots[i]));
      RawMemory.putLong(slots[i], slot);
    }
  }

  /** Copies out the rows in up to {@link #BLOCK} consecutive places. */
  void read(long place, int rows, Joiner out) {
    fetch(place, rows);
    for (int i = 0; i < offsetOf.length; i++) {
      if (fixedBytes[i] > 0) {
        block.read(
            offsetOf[i], out.fixed[i].extend(rows * fixedBytes[i]), fixedBytes[i], narrow[i]);
      }
      if (forms.get(i).varies()) {
        readValues(i, rows, out.lists[i]);
      }
    }
    out.rows += rows;
  }

  @Override
  public void close() {
    reading.close();
    writing.close();
    pages.forEach(space::freeWindow);
    pages.clear();
  }

  private void layOut() {
    offsetOf = new long[forms.size()];
    slotBytes = 0;
    for (int i = 0; i < offsetOf.length; i++) {
      offsetOf[i] = slotBytes;
      slotBytes +=
          fixedBytes[i] / (narrow[i] ? 2 : 1) + (forms.get(i).varies() ? 2 * Long.BYTES : 0);
    }
  }

  /** Finds the slots of some places, and brings them into the cache. */
  private void fetch(long place, int rows) {
    for (int row = 0; row < rows; row++) {
      slots[row] = RawMemory.getLong(entry(place + row));
    }
    block.count = rows;
    Copies.fetch(slots, rows, slotBytes);
  }

  /** Returns false if a narrow field has a value that no int holds. */
  private boolean storeFixed(Table table, long from, int rows, long place) {
    fetch(place, rows);
    boolean fit = true;
    for (int i = 0; i < offsetOf.length; i++) {
      fit &= block.store(table.parts().get(i), from, offsetOf[i], fixedBytes[i], narrow[i]);
    }
    return fit;
  }

  /** Moves every slot to a page in which no field is narrow, one page after another. */
  private void widen() {
    boolean[] was = narrow.clone();
    long[] offsets = Arrays.copyOf(offsetOf, was.length + 1);
    long bytes = slotBytes;
    offsets[was.length] = bytes;
    Arrays.fill(narrow, false);
    layOut();
    long index = (long) Long.BYTES << shift;
    TreeMap<Long, Long> moved = new TreeMap<>();
    for (int number = 0; number < pages.size(); number++) {
      long from = pageAddresses[number] + index;
      Buffer page = space.allocateWindow(index + (slotBytes << shift));
      long to = page.address() + index;
      moved.put(from, to);
      RawMemory.copy(pageAddresses[number], page.address(), index);
      for (long row = 0; row < 1L << shift; row++, from += bytes, to += slotBytes) {
        for (int i = 0; i < was.length; i++) {
          if (was[i]) {
            Slots.widen(from + offsets[i], to + offsetOf[i], (int) (fixedBytes[i] / Long.BYTES));
          } else {
            Copies.one(from + offsets[i], to + offsetOf[i], offsets[i + 1] - offsets[i]);
          }
        }
      }
      pageAddresses[number] = page.address();
      space.freeWindow(pages.set(number, page));
    }
    for (long place = 0; place < (long) pages.size() << shift; place++) {
      long slot = RawMemory.getLong(entry(place));
      Map.Entry<Long, Long> page = moved.floorEntry(slot);
      RawMemory.putLong(entry(place), page.getValue() + (slot - page.getKey()) / bytes * slotBytes);
    }
  }

  private void storeValues(Part part, long from, int rows, long offset) {
    int width = part.form().width();
    long start = part.start(from);
    long bytes = (part.start(from + rows) - start) * width;
    long at = writing.take(bytes);
    RawMemory.copy(part.values().address() + start * width, at, bytes);
    for (int row = 0; row < rows; row++) {
      long end = part.start(from + row + 1);
      RawMemory.putLong(slots[row] + offset, at);
      RawMemory.putLong(slots[row] + offset + Long.BYTES, end - start);
      at += (end - start) * width;
      start = end;
    }
  }

  private void readValues(int part, int rows, ColumnBuilder out) {
    long offset = offsetOf[part] + fixedBytes[part];
    int width = forms.get(part).width();
    int count = 0;
    long total = 0;
    for (int row = 0; row < rows; row++) {
      long length = RawMemory.getLong(slots[row] + offset + Long.BYTES);
      lengths[row] = length;
      out.startList(total);
      total += length;
      // The first and last byte of each row that has any, with no branch to mispredict.
      ends[count] = RawMemory.getLong(slots[row] + offset);
      ends[count + 1] = ends[count] + length * width - 1;
      count += 2 * Long.signum(length);
    }
    Copies.fetch(ends, count, 1);
    long at = out.items().extend(total);
    for (int row = 0; row < rows; row++) {
      Copies.one(RawMemory.getLong(slots[row] + offset), at, lengths[row] * width);
      at += lengths[row] * width;
    }
  }

  private long entry(long place) {
    return pageAddresses[(int) (place >>> shift)] + (place & ((1L << shift) - 1)) * Long.BYTES;
  }

  private void addPage() {
    long rows = 1L << shift;
    if (pages.size() == pageAddresses.length) {
      pageAddresses = Arrays.copyOf(pageAddresses, 2 * pages.size());
    }
    Buffer page = space.allocateWindow(rows * (slotBytes + Long.BYTES));
    pageAddresses[pages.size()] = page.address();
    pages.add(page);
    long first = page.address() + rows * Long.BYTES;
    for (long row = 0; row < rows; row++) {
      RawMemory.putLong(page.address() + row * Long.BYTES, first + row * slotBytes);
    }
  }

  /** Memory that is handed out in order and freed all at once. */
  private final class Arena {
    private final List<Buffer> buffers = new ArrayList<>();
    private long next;
    private long left;
    private long total;

    long take(long bytes) {
      long usual = Math.min(pageBytes, Math.max(total / 8, 4096));
      total += bytes;
      if (bytes > left && bytes > usual / 8) {
        // A buffer of its own leaves no large rest unused.
        return add(bytes);
      } else if (bytes > left) {
        next = add(usual);
        left = usual;
      }
      left -= bytes;
      next += bytes;
      return next - bytes;
    }

    private long add(long bytes) {
      Buffer buffer = space.allocateWindow(bytes);
      buffers.add(buffer);
      return buffer.address();
    }

    void close() {
      buffers.forEach(space::freeWindow);
      buffers.clear();
    }
  }
}
