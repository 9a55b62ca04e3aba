package org.pybridge.internal.pipeline;

import org.pybridge.internal.RowSum;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.memory.RawMemory;

/**
 * One field of some rows, stored as its {@link Form} says. It is a view: its memory belongs to a
 * {@link Chunk} or a {@link Table}.
 *
 * @param offsets {@code rows + 1} longs, which count values and need not start at 0
 */
public record Part(Form form, long rows, Span fixed, Span values, Span offsets) {
  /** Memory, and the buffer that a batch may take in place of a copy of it, or null. */
  public record Span(long address, Buffer home) {
    static final Span NONE = new Span(0, null);

    static Span of(Buffer home) {
      return new Span(home.address(), home);
    }
  }

  /** Where a row starts among the values. */
  public long start(long row) {
    return RawMemory.getLong(offsets.address() + row * Long.BYTES)
        - RawMemory.getLong(offsets.address());
  }

  /** Of every byte of a row. */
  long hash(long row) {
    long hash = RowSum.hash(fixed.address() + row * form.fixedBytes(), form.fixedBytes());
    if (!form.varies()) {
      return hash;
    }
    long bytes = (start(row + 1) - start(row)) * form.width();
    return hash + RowSum.hash(values.address() + start(row) * form.width(), bytes);
  }

  long valueBytes() {
    return form.varies() ? start(rows) * form.width() : 0;
  }
}
