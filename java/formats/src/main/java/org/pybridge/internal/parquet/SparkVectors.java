package org.pybridge.internal.parquet;

import java.util.List;
import org.pybridge.DType;
import org.pybridge.internal.column.Casts;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnBuilder;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Copies;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.footer.StoredColumn.VectorPart;
import org.pybridge.internal.memory.RawMemory;

/**
 * MLlib's vectors. One column mixes dense and sparse ones, since MLlib picks the smaller for each
 * row, so either kind gives all its elements, or else its indices and values.
 */
record SparkVectors(
    Column.Numbers kinds, Column.Numbers sizes, Column.Lists indices, Column.Lists values) {
  private static final byte DENSE = 1;

  /** Takes the columns of the four leaves. The chunk owns the result's memory. */
  static Column assemble(List<Column> leaves, VectorPart part, Chunk chunk, Workspace space) {
    if (leaves.get(0) instanceof Column.Lists outer) {
      List<Column> inner = leaves.stream().map(leaf -> ((Column.Lists) leaf).items()).toList();
      try {
        Column items = assemble(inner, part, chunk, space);
        return new Column.Lists(
            items, outer.size(), outer.length(), outer.offsets(), outer.nulls(), outer.home());
      } catch (DataException misfit) {
        misfit.index = outer.listOf(misfit.index);
        throw misfit;
      }
    } else if (leaves.stream().anyMatch(leaf -> leaf.size() != leaves.get(0).size())) {
      throw DataException.corrupt("the members of its vectors differ in number");
    }
    return new SparkVectors(
            (Column.Numbers) leaves.get(0),
            (Column.Numbers) leaves.get(1),
            (Column.Lists) leaves.get(2),
            (Column.Lists) leaves.get(3))
        .assemble(part, chunk, space);
  }

  private Column assemble(VectorPart part, Chunk chunk, Workspace space) {
    DType dtype = part == VectorPart.INDICES ? DType.INT32 : DType.FLOAT64;
    int width = Casts.width(dtype);
    ColumnBuilder out = chunk.own(new ColumnBuilder(space).holdLists(ColumnType.ANY));
    Column.Numbers numbers = (Column.Numbers) values.items();
    out.items().holdNumbers(dtype).reserve(numbers.size());
    for (long i = 0; i < kinds.size(); i++) {
      boolean sparse = isSparse(i);
      if (sparse) {
        check(i);
      }
      out.startList();
      if (values.isNull(i)) {
        out.setNull(i);
      }
      long length =
          sparse && part == VectorPart.ELEMENTS
              ? RawMemory.getInt(sizes.at(i))
              : values.lengthOf(i);
      long start = out.items().extend(length);
      RawMemory.zero(start, sparse ? length * width : 0);
      for (int k = 0; k < values.lengthOf(i); k++) {
        int index = sparse ? indexAt(i, k) : k;
        long item = values.start(i) + k;
        if (Column.nextNull(numbers.nulls(), item, item + 1) == item) {
          throw malformed(i);
        }
        long bits = part == VectorPart.INDICES ? index : RawMemory.getLong(numbers.at(item));
        Copies.put(bits, width, start + (long) (part == VectorPart.ELEMENTS ? index : k) * width);
      }
    }
    return out.finish(chunk);
  }

  private boolean isSparse(long vector) {
    return !values.isNull(vector) && RawMemory.getByte(kinds.at(vector)) != DENSE;
  }

  private int indexAt(long vector, long place) {
    return RawMemory.getInt(((Column.Numbers) indices.items()).at(indices.start(vector) + place));
  }

  private void check(long vector) {
    boolean sound = indices.lengthOf(vector) == values.lengthOf(vector);
    int last = -1;
    for (long k = 0; sound && k < indices.lengthOf(vector); last = indexAt(vector, k++)) {
      sound = indexAt(vector, k) > last;
    }
    if (!sound || last >= RawMemory.getInt(sizes.at(vector))) {
      throw malformed(vector);
    }
  }

  private DataException malformed(long vector) {
    return new DataException(
            "a malformed vector",
            "Give it one value for each index, and indices that rise and are below its size.")
        .at(values, vector);
  }
}
