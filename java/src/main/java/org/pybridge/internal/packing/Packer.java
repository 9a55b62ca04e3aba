package org.pybridge.internal.packing;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.Permutation;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Scan;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.packing.Packed.Packing;
import org.pybridge.internal.place.Saved;
import org.pybridge.internal.place.Stretch;

/** Packs the lists of one split. */
@SuppressWarnings("try")
final class Packer implements ChunkReader {
  private static final String POSITION = "position";
  private static final int MOST_LISTS = 1024;

  private final ChunkReader parent;
  private final Packing packing;
  private final Scan scan;

  /** If so a chunk has one row, so that none waits for more. */
  private final boolean endless;

  private final String title;
  private final long shard;

  // The chunk that is being made, and its types. The first item decides the dtype.
  private final ColumnBuilder items;
  private final ColumnBuilder positions;
  private final List<Chunk.Noted> types = new ArrayList<>();
  private long pad;

  /** The parent's chunk that has the next item, or null. */
  private Chunk lists;

  /** What was left of the split before that chunk; null where no state needs it. */
  private Stretch before;

  // The list in that chunk, and how many of its items are packed.
  private long list;
  private long offset;

  // All that it has read and given.
  private long listsRead;
  private long itemsRead;
  private long given;
  private boolean ended;

  /** Takes over the parent, and leaves out so many items of its first list. */
  Packer(
      ChunkReader parent, Packing packing, Scan scan, Stretch start, long offset, boolean endless) {
    this.endless = endless;
    this.parent = parent;
    this.packing = packing;
    this.scan = scan;
    this.offset = offset;
    before = start;
    title = "pack's column \"" + packing.column() + "\"";
    // Asking the shard for its index would hide that the source never did.
    shard = Permutation.derive(scan.shard().toString().hashCode(), 0);
    items = new ColumnBuilder(scan.space());
    positions = new ColumnBuilder(scan.space()).holdNumbers(DType.INT64);
  }

  /** It reads at most one chunk, so that the caller can see whether the epoch was abandoned. */
  @Override
  public Chunk next(int wanted) throws Exception {
    Workspace space = scan.space();
    long fitting = endless ? 1 : space.share() / 16 / (2L * Long.BYTES * packing.length());
    long full = Math.max(Math.min(wanted, fitting), 1) * packing.length();
    if (lists == null && !ended) {
      read(full - positions.size());
    }
    while (lists != null && positions.size() < full) {
      take(full);
    }
    if (positions.size() < full && !ended) {
      return Chunk.none();
    }
    return positions.size() == 0 ? null : finish();
  }

  @Override
  public String position() {
    return new Saved.Within(list == 0 ? before : lists.after(list - 1).rest(), offset).text();
  }

  @Override
  public boolean isQuiet() {
    return lists == null && parent.isQuiet();
  }

  @Override
  public boolean isCaughtUp() throws Exception {
    return parent.isCaughtUp();
  }

  @Override
  public boolean isInspected() {
    return parent.isInspected();
  }

  @Override
  public void close() throws Exception {
    try (parent;
        items;
        positions;
        Chunk open = lists) {
      lists = null;
    }
  }

  /**
   * Reads about as many lists as have so many items. A map runs on each, so more would be waste.
   */
  private void read(long lacking) throws Exception {
    long count = itemsRead == 0 ? listsRead : (long) ((double) lacking * listsRead / itemsRead);
    lists = parent.next((int) Math.min(count + 1, MOST_LISTS));
    ended = lists == null;
    if (!ended) {
      types.addAll(lists.types);
    }
    if (!ended && lists.rows() == 0) {
      try (Chunk empty = lists) {
        lists = null;
      }
    }
  }

  /** Takes items of one list, up to so many in all. */
  private void take(long full) {
    Column column = lists.inputs.get(0).columns().get(0);
    long length = 0;
    if (!column.isNull(list)) {
      if (!(column instanceof Column.Lists all)) {
        throw notNumbers();
      }
      length = all.lengthOf(list);
      long count = Copies.slice(Math.min(length - offset, full - positions.size()));
      if (count > 0) {
        copy(all.items(), all.start(list) + offset, count, full);
      }
    }
    if (offset >= length) {
      listsRead++;
      itemsRead += length;
      offset = 0;
      if (++list == column.size()) {
        try (Chunk used = lists) {
          before = before == null ? null : used.after(list - 1).rest();
          lists = null;
          list = 0;
        }
      }
    }
  }

  private void copy(Column column, long from, long count, long full) {
    if (!(column instanceof Column.Numbers numbers)) {
      throw notNumbers();
    } else if (Column.nextNull(numbers.nulls(), from, from + count) < from + count) {
      throw new DataException("a null item", "Replace it with a map.")
          .in(title, lists.rowName(list));
    } else if (!items.isTyped()) {
      pad = padAs(numbers.dtype());
      items.holdNumbers(numbers.dtype());
    } else if (items.dtype() != numbers.dtype()) {
      throw new DataException(
          "%s is %s in %s, and %s before. Give it one type."
              .formatted(
                  title,
                  Casts.name(numbers.dtype()),
                  lists.rowName(list),
                  Casts.name(items.dtype())));
    }
    if (positions.size() == 0) {
      items.reserve(full);
      positions.reserve(full);
    }
    int width = Casts.width(numbers.dtype());
    Copies.strided(numbers.at(from), numbers.stride(), items.extend(count), width, count, width);
    countFrom(offset, positions.extend(count), (int) count);
    offset += count;
  }

  private static void countFrom(long first, long to, int count) {
    for (int i = 0; i < count; i++) {
      RawMemory.putLong(to + (long) i * Long.BYTES, first + i);
    }
  }

  private long padAs(DType dtype) {
    try {
      return packing.pad() instanceof Long whole
          ? Casts.bits(dtype, (long) whole)
          : Casts.bits(dtype, packing.pad().doubleValue());
    } catch (DataException beyond) {
      throw new DataException(
          "%s is %s, which cannot hold pad=%s. Pass another."
              .formatted(title, Casts.name(dtype), packing.pad()));
    }
  }

  private DataException notNumbers() {
    return new DataException(
        "%s is not a list of numbers in %s. Make one with a map, such as a tokeniser."
            .formatted(title, lists.rowName(list)));
  }

  private Chunk finish() {
    long spare = Math.floorMod(-positions.size(), packing.length());
    Copies.repeat(pad, Casts.width(items.dtype()), items.extend(spare), spare);
    Copies.repeat(-1, Long.BYTES, positions.extend(spare), spare);
    long rows = positions.size() / packing.length();
    long first = given;
    given += rows;
    Chunk chunk = new Chunk(row -> "a packed row").placed(row -> shard + first + row);
    try {
      Column packed = Column.Lists.fixed(items.finish(chunk), rows, packing.length(), null);
      Column places = Column.Lists.fixed(positions.finish(chunk), rows, packing.length(), null);
      for (Field field : scan.selection().among(List.of(packing.column(), POSITION))) {
        chunk.add(
            field,
            field.columns().stream().map(name -> name.equals(POSITION) ? places : packed).toList());
      }
      chunk.types.addAll(types);
      types.clear();
      return chunk.counted(rows);
    } catch (RuntimeException | Error e) {
      chunk.close();
      throw e;
    }
  }
}
