package org.pybridge.internal.parquet;

import static org.apache.parquet.bytes.BytesUtils.getWidthFromMaxInt;
import static org.pybridge.internal.parquet.PageValues.BLOCK;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.pybridge.DType;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Utf8;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Holds.Hold;
import org.pybridge.internal.files.InputFile.Handle;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.parquet.Pages.Loaded;
import org.pybridge.internal.parquet.Pages.Page;
import org.pybridge.internal.parquet.ParquetFiles.Group;

/**
 * Makes rows from the entries of one leaf in one row group.
 *
 * <p>A row ends only where the next one starts, which may be in a later page. So each of the three
 * ways to read a page takes entries until the page ends, or until a row starts that is not wanted.
 * With no builder they pass over those entries.
 */
final class LeafReader implements AutoCloseable {
  /** The most that is allocated on the footer's word alone. */
  private static final long MOST_EXPECTED = 1 << 24;

  final ParquetLeaf leaf;
  private final long groupRows;
  private final Workspace space;
  private final int depth;
  private final int defined;
  private final int[] present;
  private final Pages pages;
  private final PageMarks marks;
  private final Hold<SharedLeaf> shared;
  private final PageValues values;
  private final RowStarts rowStarts = new RowStarts();

  /** The rows that the current call has still to start. */
  private long wanted;

  // The current page: its bytes or null, its entries, and how many are taken.
  private Hold<Loaded> current;
  private int entries;
  private int taken;

  /** Null if there are no lists, or if {@link #rowStarts} has them. */
  private HybridRuns repetitions;

  /** Null if every entry has a value. */
  private HybridRuns definitions;

  private int nextStart;

  // Decoded levels, of which those from `at` to `end` are not taken. Many pages need none.
  private int[] repetition;
  private int[] definition;
  private int at;
  private int end;

  /** The lists that the last entry was an item of, which are those that the next may continue. */
  private int open;

  /** For each level of lists, and then for their innermost items. Null while rows are skipped. */
  private ColumnBuilder[] levels;

  /**
   * Whether a null list is more than an empty one: it has a fixed size, or lists below the leaf.
   */
  private boolean fillsNulls;

  // The items that the levels have announced, and the places of the nulls among them.
  private int pending;
  private int nulls;

  /**
   * Takes over the hold. {@code block} is for its own use during a call, so several may share it.
   */
  LeafReader(Group group, Hold<SharedLeaf> shared, Handle handle, int[] block, Workspace space) {
    this.shared = shared;
    leaf = shared.value.values().leaf;
    this.space = space;
    groupRows = group.rows();
    pages = new Pages(handle, group.extent(leaf), space);
    depth = leaf.depth();
    marks = new PageMarks(group.file().file, pages.extent, depth);
    defined = leaf.defined();
    present = leaf.present().stream().mapToInt(Integer::intValue).toArray();
    values = new PageValues(group.file(), shared.value, pages, block, space);
  }

  /**
   * Called once, before any read. Of earlier pages it loads only levels of lists, and only once.
   */
  void skip(long rows) throws IOException {
    if (rows > 0) {
      long before = pages.seek(rows, marks, this::rowsIn);
      // The page may start within a row.
      open = before == 0 ? 0 : depth;
      advance(rows - before);
    }
  }

  /**
   * Returns the next rows, whose memory the chunk owns. A bad value's error has its row as index.
   *
   * @param type that of the builder, which has more lists than a leaf with no values may
   * @param mixed the dtype that must hold each value, or null
   */
  Column read(int rows, ColumnType type, DType mixed, Chunk chunk) throws IOException {
    boolean untyped = leaf.column().isUntyped();
    try (ColumnBuilder builder = ColumnBuilder.of(type, space)) {
      fillsNulls = untyped || !type.sizes().stream().allMatch(size -> size == ColumnType.ANY);
      levels = new ColumnBuilder[depth + 1];
      Arrays.setAll(levels, level -> level == 0 ? builder : levels[level - 1].items());
      double part = (double) rows / (double) groupRows;
      if (values.values.areBytes() && !values.isCoded()) {
        double bytes = part * (double) Math.max(pages.extent.unpacked(), 0);
        long most = Math.min(MOST_EXPECTED, space.share() / 64);
        levels[depth].items().reserve(Math.min((long) bytes, most));
      }
      if (depth > 0) {
        levels[depth].reserve(
            Math.min((long) Math.ceil(part * (double) pages.extent.entries()), MOST_EXPECTED));
      }
      builder.reserve(rows);
      advance(rows);
      Column column = builder.finish(chunk);
      if (values.needsTextCheck) {
        Utf8.check(column);
      }
      Column inner = column;
      for (int level = 0; level < depth; level++) {
        inner = ((Column.Lists) inner).items();
      }
      try {
        if (!untyped && inner instanceof Column.Numbers numbers) {
          values.values.check(numbers, mixed);
        }
      } catch (DataException bad) {
        throw bad.at(column, bad.rowIn(column));
      }
      return column;
    }
  }

  private void advance(long rows) throws IOException {
    wanted = rows;
    do {
      if (taken == entries) {
        Page page = wanted == 0 && depth == 0 ? null : pages.next();
        if (page == null) {
          break;
        }
        begin(page);
      }
      if (depth == 0) {
        readFlat();
      } else if (repetitions == null) {
        readFullLists();
      } else {
        readNested();
      }
    } while (taken == entries || wanted > 0);
    if (wanted > 0) {
      throw DataException.corrupt("it has fewer rows than its row group");
    }
  }

  /** Whether it has taken bytes from the file since the last call. */
  boolean hasLoaded() {
    boolean loaded = pages.loaded;
    pages.loaded = false;
    return loaded;
  }

  /** Called after the group's last row. */
  void checkEnd() {
    if (taken < entries) {
      throw DataException.corrupt("it has more rows than its row group");
    }
  }

  @Override
  public void close() {
    values.close();
    release();
    shared.close();
  }

  private void release() {
    if (current != null) {
      current.close();
    }
  }

  private int rowsIn(Page page) throws IOException {
    if (depth == 0) {
      return page.entries();
    }
    int[] rows = {0};
    try (Loaded loaded = pages.loadLevels(page)) {
      new HybridRuns(repetitionsOf(page, loaded.bytes()), getWidthFromMaxInt(depth), page.entries())
          .findZeros(page.entries(), entry -> rows[0]++);
    }
    return rows[0];
  }

  /** Moves a page's bytes past its repetition levels, and returns those. */
  private ByteBuffer repetitionsOf(Page page, ByteBuffer bytes) {
    PageHeader header = page.header();
    if (header.type == PageType.DATA_PAGE_V2) {
      return HybridRuns.take(bytes, header.data_page_header_v2.repetition_levels_byte_length);
    }
    return depth == 0 ? null : levels(bytes, header.data_page_header.repetition_level_encoding);
  }

  private void begin(Page page) throws IOException {
    release();
    current = shared.value.pages().hold(page.start(), () -> pages.load(page, space));
    ByteBuffer bytes = current.value.bytes();
    ByteBuffer repeated = repetitionsOf(page, bytes);
    ByteBuffer defines;
    PageHeader header = page.header();
    if (header.type == PageType.DATA_PAGE) {
      defines =
          defined == 0 ? null : levels(bytes, header.data_page_header.definition_level_encoding);
    } else {
      defines = HybridRuns.take(bytes, header.data_page_header_v2.definition_levels_byte_length);
    }
    entries = page.entries();
    taken = at = end = nextStart = 0;
    values.begin(
        page.encoding(),
        bytes.slice(),
        current.value.buffer().address() + bytes.position(),
        entries);
    definitions =
        defined == 0 ? null : new HybridRuns(defines, getWidthFromMaxInt(defined), entries);
    if (definitions != null && definitions.areAll(defined, entries)) {
      definitions = null;
    }
    repetitions = null;
    if (depth == 1 && definitions == null && entries <= RowStarts.MOST_ENTRIES) {
      rowStarts.find(repeated, entries);
    } else if (depth > 0) {
      repetitions = new HybridRuns(repeated, getWidthFromMaxInt(depth), entries);
    }
    if (definition == null && (definitions != null || repetitions != null)) {
      repetition = new int[depth == 0 ? 0 : BLOCK];
      definition = new int[BLOCK];
    }
  }

  private static ByteBuffer levels(ByteBuffer page, Encoding encoding) {
    if (encoding != Encoding.RLE) {
      throw DataException.corrupt(
          "its levels have the encoding %s, which is not supported", encoding);
    }
    return HybridRuns.prefixed(page);
  }

  private void readFlat() throws IOException {
    int count = (int) Math.min(wanted, entries - taken);
    if (definitions != null) {
      count = Math.min(count, BLOCK);
      definitions.read(definition, count);
    }
    int found = 0;
    for (int i = 0; definitions != null && i < count; i++) {
      if (definition[i] != defined) {
        check(0, definition[i]);
        // The levels before this one are done with, so their array takes the nulls' places.
        definition[found++] = i;
      }
    }
    pending = count;
    nulls = found;
    settle();
    taken += count;
    wanted -= count;
  }

  /** For lists that are one deep, in a page with no null and no empty list. */
  private void readFullLists() throws IOException {
    int[] starts = rowStarts.starts;
    if (taken == 0 && (rowStarts.count == 0 || starts[0] > 0)) {
      check(1, defined);
    }
    int last = (int) Math.min(rowStarts.count, nextStart + wanted);
    for (int i = nextStart; levels != null && i < last; i++) {
      levels[0].startList(starts[i] - taken);
    }
    int stop = last < rowStarts.count ? starts[last] : entries;
    pending = stop - taken;
    settle();
    wanted -= last - nextStart;
    nextStart = last;
    taken = stop;
    open = 1;
  }

  private void readNested() throws IOException {
    while (taken < entries) {
      if (at == end) {
        at = 0;
        end = Math.min(BLOCK, entries - taken);
        repetitions.read(repetition, end);
        if (definitions == null) {
          Arrays.fill(definition, defined);
        } else {
          definitions.read(definition, end);
        }
      }
      for (; at < end && (wanted > 0 || repetition[at] > 0); at++, taken++) {
        check(repetition[at], definition[at]);
        wanted -= repetition[at] == 0 ? 1 : 0;
        place(repetition[at], definition[at]);
      }
      settle();
      if (at < end) {
        return;
      }
    }
  }

  /** Starts the lists below the one that an entry continues, down to one that is null or empty. */
  private void place(int repeats, int defines) throws IOException {
    for (open = repeats; open < depth; open++) {
      if (levels != null) {
        startList(levels[open], defines < present[open]);
      }
      if (defines <= present[open]) {
        return;
      }
    }
    if (defines == defined) {
      pending++;
    } else if (levels != null && leaf.column().isUntyped()) {
      levels[depth].addNull();
    } else {
      // As in readFlat: there are no more nulls than levels that are done with.
      definition[nulls++] = pending++;
    }
  }

  private void startList(ColumnBuilder lists, boolean isNull) throws IOException {
    if (isNull && fillsNulls) {
      settle();
      lists.addNull();
      return;
    }
    lists.startList(open == depth - 1 ? pending : 0);
    if (isNull) {
      lists.setNull(lists.size() - 1);
    }
  }

  /** Adds the items that have been announced. */
  private void settle() throws IOException {
    ColumnBuilder items = levels == null ? null : levels[depth];
    values.read(pending - nulls, items);
    if (items != null && nulls > 0) {
      items.insertNulls(definition, nulls, pending);
    }
    pending = nulls = 0;
  }

  private void check(int repeats, int defines) {
    if (repeats > open || defines > defined || (repeats > 0 && defines <= present[repeats - 1])) {
      throw DataException.corrupt("it has levels that its schema does not allow");
    }
  }
}
