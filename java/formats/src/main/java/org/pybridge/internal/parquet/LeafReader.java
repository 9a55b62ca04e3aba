package org.pybridge.internal.parquet;

import static org.pybridge.internal.parquet.PageValues.BLOCK;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageType;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.parquet.Pages.Page;

/**
 * Makes rows from the entries of one leaf in one row group.
 *
 * <p>A row ends only where the next one starts, which may be in a later page. So each of the three
 * ways to read a page takes entries until the page ends, or until a row starts that is not wanted.
 * With a null builder they pass over those entries.
 */
final class LeafReader implements AutoCloseable {
  /** The most that is allocated on the footer's word alone. */
  private static final long MOST_EXPECTED = 1 << 24;

  final ParquetLeaf leaf;
  private final int depth;
  private final int defined;
  private final int[] present;
  private final Pages pages;
  private final Scratch room;
  private final PageValues values;
  private final RowStarts rowStarts = new RowStarts();

  /** The rows that the current call has still to start. */
  private long wanted;

  // The current page: its entries, and how many are taken.
  private int entries;
  private int taken;

  /** Null if there are no lists, or if {@link #rowStarts} has them. */
  private HybridRuns repetitions;

  /** Null if every entry has a value. */
  private HybridRuns definitions;

  private int nextStart;

  // Decoded levels, of which those from `at` to `end` are not taken.
  private final int[] repetition;
  private final int[] definition = new int[BLOCK];
  private int at;
  private int end;

  /** The lists that the last entry was an item of, which are those that the next may continue. */
  private int open;

  LeafReader(ParquetLeaf leaf, Pages pages, String writer, Workspace space) {
    this.leaf = leaf;
    this.pages = pages;
    depth = leaf.depth();
    defined = leaf.defined();
    present = leaf.present().stream().mapToInt(Integer::intValue).toArray();
    repetition = new int[depth == 0 ? 0 : BLOCK];
    room = new Scratch(space);
    values = new PageValues(leaf, pages, writer, space);
  }

  /** How many items that many of the group's rows are likely to have. */
  long itemsIn(int rows, long groupRows) {
    double mean = (double) pages.extent.entries() / groupRows;
    return (long) Math.min(Math.ceil(mean * rows), MOST_EXPECTED);
  }

  /** Called once, before any read. A page of plain values that is passed over is not loaded. */
  void skip(long rows) throws IOException {
    wanted = rows;
    while (depth == 0 && wanted > 0 && entries == 0) {
      Page page = pages.next();
      if (page.entries() > wanted) {
        begin(page);
      } else {
        wanted -= page.entries();
      }
    }
    if (wanted > 0) {
      read(wanted, null);
    }
  }

  void read(long rows, ColumnBuilder to) throws IOException {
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
        readFlat(to);
      } else if (repetitions == null) {
        readFullLists(to);
      } else {
        readNested(to);
      }
    } while (taken == entries || wanted > 0);
    if (wanted > 0) {
      throw new Damage("it has fewer rows than its row group");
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
      throw new Damage("it has more rows than its row group");
    }
  }

  @Override
  public void close() {
    values.close();
    room.close();
  }

  private void begin(Page page) throws IOException {
    ByteBuffer bytes = pages.load(page, room);
    ByteBuffer repeated;
    ByteBuffer defines;
    Encoding encoding;
    if (page.header().type == PageType.DATA_PAGE) {
      DataPageHeader header = page.header().data_page_header;
      repeated = depth == 0 ? null : levels(bytes, header.repetition_level_encoding);
      defines = defined == 0 ? null : levels(bytes, header.definition_level_encoding);
      encoding = header.encoding;
    } else {
      DataPageHeaderV2 header = page.header().data_page_header_v2;
      repeated = HybridRuns.take(bytes, header.repetition_levels_byte_length);
      defines = HybridRuns.take(bytes, header.definition_levels_byte_length);
      encoding = header.encoding;
    }
    entries = page.entries();
    taken = at = end = nextStart = 0;
    values.begin(encoding, bytes.slice(), room.address() + bytes.position(), entries);
    definitions =
        defined == 0
            ? null
            : new HybridRuns(defines, BytesUtils.getWidthFromMaxInt(defined), entries);
    if (definitions != null && definitions.areAll(defined, entries)) {
      definitions = null;
    }
    repetitions = null;
    if (depth == 1 && definitions == null && entries <= RowStarts.MOST_ENTRIES) {
      rowStarts.find(repeated, entries, repetition);
    } else if (depth > 0) {
      repetitions = new HybridRuns(repeated, BytesUtils.getWidthFromMaxInt(depth), entries);
    }
  }

  private static ByteBuffer levels(ByteBuffer page, Encoding encoding) {
    if (encoding != Encoding.RLE) {
      throw new Damage("its levels have the encoding %s, which is not supported", encoding);
    }
    return HybridRuns.prefixed(page);
  }

  private void readFlat(ColumnBuilder to) throws IOException {
    int count = (int) Math.min(wanted, entries - taken);
    if (definitions != null) {
      count = Math.min(count, BLOCK);
      definitions.read(definition, count);
    }
    int nulls = 0;
    for (int i = 0; definitions != null && i < count; i++) {
      if (definition[i] != defined) {
        check(0, definition[i]);
        // The levels before this one are done with, so their array takes the nulls' places.
        definition[nulls++] = i;
      }
    }
    values.read(count - nulls, to == null ? null : to.items);
    if (to != null && nulls > 0) {
      to.items.insertNulls(definition, nulls, count);
    }
    taken += count;
    wanted -= count;
  }

  /** For lists that are one deep, in a page with no null and no empty list. */
  private void readFullLists(ColumnBuilder to) throws IOException {
    int[] starts = rowStarts.starts;
    if (taken == 0 && (rowStarts.count == 0 || starts[0] > 0)) {
      check(1, defined);
    }
    int last = (int) Math.min(rowStarts.count, nextStart + wanted);
    for (int i = nextStart; to != null && i < last; i++) {
      to.startList(0, starts[i] - taken);
    }
    int stop = last < rowStarts.count ? starts[last] : entries;
    values.read(stop - taken, to == null ? null : to.items);
    wanted -= last - nextStart;
    nextStart = last;
    taken = stop;
    open = 1;
  }

  private void readNested(ColumnBuilder to) throws IOException {
    boolean stopped = false;
    while (taken < entries && !stopped) {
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
      int count = 0;
      for (; at < end && (wanted > 0 || repetition[at] > 0); at++, taken++) {
        check(repetition[at], definition[at]);
        wanted -= repetition[at] == 0 ? 1 : 0;
        count += definition[at] == defined ? 1 : 0;
        place(repetition[at], definition[at], to);
      }
      stopped = at < end;
      values.read(count, to == null ? null : to.items);
      if (to != null) {
        to.settle();
      }
    }
  }

  /** Starts the lists below the one that an entry continues, down to one that is null or empty. */
  private void place(int repeats, int defines, ColumnBuilder to) {
    for (open = repeats; open < depth; open++) {
      if (to != null && defines < present[open]) {
        to.addNull(open);
      } else if (to != null) {
        to.startList(open, 0);
      }
      if (defines <= present[open]) {
        return;
      }
    }
    if (to != null && defines < defined) {
      to.addNull(depth);
    } else if (to != null) {
      to.expectValue();
    }
  }

  private void check(int repeats, int defines) {
    if (repeats > open || defines > defined || (repeats > 0 && defines <= present[repeats - 1])) {
      throw new Damage("it has levels that its schema does not allow");
    }
  }
}
