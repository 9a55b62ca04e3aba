package org.pybridge.internal.parquet;

import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** A growing array of longs, off the heap. Call {@link #reserve} first. */
final class Offsets implements AutoCloseable {
  private final Workspace space;
  private Buffer buffer;
  private long size;

  Offsets(Workspace space) {
    this.space = space;
  }

  /** Makes room for that many more lists, and for where the last one ends. */
  void reserve(long more) {
    if (buffer == null) {
      buffer = space.allocate((more + 1) * Long.BYTES);
    }
    buffer.ensure((size + more) * Long.BYTES, size * Long.BYTES);
  }

  void add(long offset) {
    reserve(1);
    set(size++, offset);
  }

  long get(long index) {
    return RawMemory.getLong(buffer.address() + index * Long.BYTES);
  }

  void set(long index, long offset) {
    RawMemory.putLong(buffer.address() + index * Long.BYTES, offset);
  }

  long size() {
    return size;
  }

  Buffer buffer() {
    return buffer;
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
    }
  }
}
