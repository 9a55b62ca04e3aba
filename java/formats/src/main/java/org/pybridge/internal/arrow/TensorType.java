package org.pybridge.internal.arrow;

import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.ColumnType;

/**
 * Fixed-size lists, which an extension type may give several dimensions.
 *
 * @param stored the sizes, in the order in which the items lie
 * @param order for each axis of the result, the stored one
 */
public record TensorType(ArrayType items, List<Integer> stored, List<Integer> order)
    implements ArrayType {
  @Override
  public Column take(Runs values, Room room) {
    Runs runs = values.resolved();
    Column column = items.take(runs.items(size()), room);
    if (isPermuted() && column.size() > 0) {
      column = permute((Column.Numbers) column, room);
    }
    for (int axis = order.size() - 1; axis >= 0; axis--) {
      long lists = runs.total;
      for (int outer = 0; outer < axis; outer++) {
        lists *= sizeOf(outer);
      }
      column = Column.Lists.fixed(column, lists, sizeOf(axis), axis == 0 ? runs.nulls() : null);
    }
    return column;
  }

  @Override
  public ColumnType type() {
    String shape = stored.size() == 1 ? "" : " of the shape " + stored;
    return items.type().inLists(size(), shape + (isPermuted() ? " in the order " + order : ""));
  }

  @Override
  public ArrayType reading(List<Integer> sizes, DType dtype) {
    ArrayType inner = items.reading(sizes.subList(1, sizes.size()), dtype);
    return sizes.get(0) == ColumnType.ANY
        ? new ListType(inner, ColumnType.ANY)
        : new TensorType(inner, stored, order);
  }

  boolean isPermuted() {
    return IntStream.range(0, order.size()).anyMatch(axis -> order.get(axis) != axis);
  }

  private int sizeOf(int axis) {
    return stored.get(order.get(axis));
  }

  private int size() {
    return stored.stream().reduce(1, (a, b) -> a * b);
  }

  private Column permute(Column.Numbers in, Room room) {
    int[] sources = sources();
    int width = Casts.width(in.dtype());
    Buffer out = room.allocate(in.size(), width);
    BitSet nulls = in.nulls() == null ? null : new BitSet();
    for (long first = 0; first < in.size(); first += sources.length) {
      for (int i = 0; i < sources.length; i++) {
        long from = first + sources[i];
        Copies.one(in.address() + from * in.stride(), out.address() + (first + i) * width, width);
        if (nulls != null && in.nulls().get(Math.toIntExact(from))) {
          nulls.set(Math.toIntExact(first + i));
        }
      }
    }
    return Column.Numbers.in(out, in.dtype(), in.size(), nulls);
  }

  /** For each element of a row of the result, its place in the stored row. */
  private int[] sources() {
    int[] strides = new int[stored.size()];
    for (int axis = strides.length - 1, stride = 1; axis >= 0; stride *= stored.get(axis--)) {
      strides[axis] = stride;
    }
    int[] sources = new int[size()];
    for (int i = 0; i < sources.length; i++) {
      for (int axis = strides.length - 1, rest = i; axis >= 0; rest /= sizeOf(axis--)) {
        sources[i] += rest % sizeOf(axis) * strides[order.get(axis)];
      }
    }
    return sources;
  }
}
