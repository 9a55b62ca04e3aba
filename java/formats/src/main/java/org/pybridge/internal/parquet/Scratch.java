package org.pybridge.internal.parquet;

import java.nio.ByteBuffer;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** Off-heap room for one page after another, which counts under the loader's limit. */
final class Scratch implements AutoCloseable {
  static final String REMEDY = "Write smaller pages, use fewer workers";

  private final Workspace space;
  private Buffer buffer;
  private ByteBuffer view;

  Scratch(Workspace space) {
    this.space = space;
  }

  /** Returns a buffer of that capacity. It and its views are valid until the next call. */
  ByteBuffer take(int bytes) {
    if (buffer == null || bytes > view.capacity()) {
      space.checkShare(bytes, "A page of a column", REMEDY);
      close();
      // Pages differ a little in size, and each should not need new memory.
      int room = (int) Math.min(bytes + Math.min(bytes / 8L, 1 << 18) + 8, Integer.MAX_VALUE);
      buffer = space.allocate(room);
      view = RawMemory.asBuffer(buffer.address(), room, buffer);
    }
    return view.slice(0, bytes);
  }

  /** Where the last buffer starts. */
  long address() {
    return buffer.address();
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
      buffer = null;
    }
  }
}
