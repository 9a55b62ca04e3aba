package org.pybridge.internal.arrow;

import static org.pybridge.internal.column.ColumnType.ANY;

import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.column.ColumnType;

/**
 * Lists that are stored with offsets.
 *
 * @param size {@link ColumnType#ANY}, or the length that an extension type gives them all
 */
public record ListType(ArrayType items, int size) implements ArrayType {

  @Override
  public Column take(Runs values, Room room) {
    Runs runs = values.resolved();
    Buffer offsets = room.allocate(runs.total + 1, Long.BYTES);
    Runs.Builder inner = new Runs.Builder(runs.count);
    long out = offsets.address();
    long total = 0;
    RawMemory.putLong(out, 0);
    for (int run = 0; run < runs.count; run++) {
      ArrowArray array = runs.array(run);
      long start = runs.start(run);
      long first = array == null || runs.length(run) == 0 ? 0 : array.offset(start, 0);
      long end = first;
      for (long i = 1, count = runs.length(run); i <= count; i++) {
        long next = array == null ? end + Math.max(size, 0) : array.offset(start + i, end);
        if (size != ANY && next - end != size) {
          throw wrongLength(next - end);
        }
        end = next;
        out += Long.BYTES;
        RawMemory.putLong(out, total + end - first);
      }
      inner.add(runs.sources[run], first, end - first);
      total += end - first;
    }
    Column column = items.take(inner.build(runs.children()), room);
    return size == ANY
        ? Column.Lists.varying(column, runs.total, offsets, runs.nulls())
        : Column.Lists.fixed(column, runs.total, size, runs.nulls());
  }

  @Override
  public ColumnType type() {
    return items.type().inLists(size, size == ANY ? "" : " as an array");
  }

  @Override
  public ArrayType reading(List<Integer> sizes, DType dtype) {
    return new ListType(items.reading(sizes.subList(1, sizes.size()), dtype), size);
  }

  private DataException wrongLength(long length) {
    return DataException.malformed(
        row -> "%s has a list of %d where its shape says %d".formatted(row, length, size));
  }
}
