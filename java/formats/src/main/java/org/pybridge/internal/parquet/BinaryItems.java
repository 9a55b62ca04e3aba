package org.pybridge.internal.parquet;

import org.apache.parquet.column.values.ValuesReader;
import org.pybridge.DType;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.footer.ParquetLeaf;
import org.pybridge.internal.memory.RawMemory;

/** Byte strings, which become lists of {@code uint8}. */
final class BinaryItems extends Items {
  private final Workspace space;

  /** 0, and then where each item ends. */
  private final Offsets ends;

  private Buffer bytes;
  private long used;

  BinaryItems(Workspace space) {
    this.space = space;
    ends = new Offsets(space);
  }

  @Override
  void reserve(long more) {
    ends.reserve(more);
    if (bytes == null) {
      bytes = space.allocate(more);
      ends.add(0);
    }
  }

  @Override
  void read(ValuesReader reader, ParquetLeaf leaf, int count) {
    for (int i = 0; i < count; i++) {
      byte[] value = reader.readBytes().getBytesUnsafe();
      RawMemory.copyIn(value, 0, value.length, append(value.length));
    }
  }

  @Override
  void gatherChecked(Items dictionary, int[] ids, int count) {
    BinaryItems known = (BinaryItems) dictionary;
    for (int i = 0; i < count; i++) {
      long start = known.ends.get(ids[i]);
      long length = known.ends.get(ids[i] + 1L) - start;
      RawMemory.copy(known.bytes.address() + start, append(length), length);
    }
  }

  @Override
  void repeat(String value, int count) {
    throw new AssertionError("A partition is a number or text");
  }

  @Override
  void extend(int count) {
    for (int i = 0; i < count; i++) {
      append(0);
    }
  }

  @Override
  void move(long from, long to) {
    ends.set(to + 1, ends.get(from + 1));
  }

  @Override
  void blank(long index, long before) {
    move(before, index);
  }

  @Override
  Column finish() {
    Column values = Column.Numbers.in(bytes, DType.UINT8, used, null);
    return Column.Lists.varying(values, size, ends.buffer(), nulls);
  }

  @Override
  public void close() {
    ends.close();
    if (bytes != null) {
      bytes.close();
    }
  }

  /** Returns the address of a new item of that length. */
  private long append(long length) {
    bytes.ensure(used + length, used);
    used += length;
    ends.add(used);
    size++;
    return bytes.address() + used - length;
  }
}
