package org.pybridge.internal.methods;

import java.util.ArrayList;
import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Field;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** Copies the kept rows of a stack's columns straight to the stack, which spares a second copy. */
final class Stacks {
  /** This much is written at a time, so that it stays in the nearest cache. */
  private static final int BLOCK_BYTES = 16 << 10;

  private Stacks() {}

  /** Whether the field is a stack whose numbers need no change. */
  static boolean isPlain(Chunk.Input input) {
    Field field = input.field();
    if (!field.stacked()
        || field.ids() != null
        || !(input.columns().get(0) instanceof Column.Numbers first)) {
      return false;
    }
    DType dtype = field.dtype() == null ? first.dtype() : field.dtype();
    for (Column column : input.columns()) {
      if (!(column instanceof Column.Numbers own) || own.dtype() != dtype || own.nulls() != null) {
        return false;
      }
    }
    return Casts.width(dtype) >= Integer.BYTES;
  }

  /** Returns the columns of those rows, in memory that the chunk owns. */
  static List<Column> pick(Chunk.Input input, int[] rows, int count, Chunk chunk, Workspace space) {
    List<Column> columns = input.columns();
    DType dtype = ((Column.Numbers) columns.get(0)).dtype();
    int width = Casts.width(dtype);
    long step = (long) width * columns.size();
    Buffer stack = chunk.own(space.allocate(count * step));
    int block = (int) Math.max(BLOCK_BYTES / step, 16);
    for (int from = 0; from < count; from += block) {
      for (int i = 0; i < columns.size(); i++) {
        Column.Numbers column = (Column.Numbers) columns.get(i);
        long to = stack.address() + from * step + (long) i * width;
        copy(column, width, rows, from, Math.min(from + block, count), to, step);
      }
    }
    List<Column> picked = new ArrayList<>();
    for (long i = 0; i < columns.size(); i++) {
      picked.add(new Column.Numbers(dtype, count, stack.address() + i * width, step, null, stack));
    }
    return picked;
  }

  private static void copy(
      Column.Numbers column, int width, int[] rows, int from, int end, long to, long step) {
    long address = column.address();
    long stride = column.stride();
    if (width == Long.BYTES) {
      for (int i = from; i < end; i++, to += step) {
        RawMemory.putLong(to, RawMemory.getLong(address + rows[i] * stride));
      }
    } else {
      for (int i = from; i < end; i++, to += step) {
        RawMemory.putInt(to, RawMemory.getInt(address + rows[i] * stride));
      }
    }
  }
}
