package org.pybridge.internal.pipeline;

import java.util.List;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.pipeline.Part.Span;

/** Collects the rows of one batch, in buffers that the batch can take over. */
final class Joiner implements AutoCloseable {
  private final List<Form> forms;
  private final Table table;
  private final Buffer[] fixed;
  private final Buffer[] values;
  private final Buffer[] offsets;
  private final long[] fixedBytes;

  /** How many values each part has so far. */
  private final long[] counts;

  private long rows;

  /** {@code lastCounts} are the {@link #counts} of the batch before, or null. */
  Joiner(List<Form> forms, int batchSize, long[] lastCounts, Workspace space) {
    this.forms = forms;
    table = new Table(space);
    fixed = new Buffer[forms.size()];
    values = new Buffer[forms.size()];
    offsets = new Buffer[forms.size()];
    counts = new long[forms.size()];
    fixedBytes = forms.stream().mapToLong(Form::fixedBytes).toArray();
    long rowBytes = 1;
    for (Form form : forms) {
      rowBytes += form.fixedBytes() + (form.varies() ? Long.BYTES : 0);
    }
    // A batch_size beyond the limit may only mean "all the rows", so those are awaited first.
    long expected = batchSize <= space.limit() / Math.max(rowBytes - 1, 1) ? batchSize : 0;
    try {
      for (int i = 0; i < fixed.length; i++) {
        Form form = forms.get(i);
        if (!form.varies() || fixedBytes[i] > 0) {
          fixed[i] = table.allocate(expected * fixedBytes[i]);
        }
        if (form.varies()) {
          long last = lastCounts == null ? 0 : lastCounts[i] * form.width();
          values[i] = table.allocate(Math.min(last + last / 8, space.limit() / 8 / fixed.length));
          offsets[i] = table.allocate((expected + 1) * Long.BYTES);
          RawMemory.putLong(offsets[i].address(), 0);
        }
      }
    } catch (RuntimeException | Error e) {
      table.close();
      throw e;
    }
  }

  long rows() {
    return rows;
  }

  long[] counts() {
    return counts;
  }

  void append(Table more) {
    for (int i = 0; i < fixed.length; i++) {
      Part part = more.parts().get(i);
      long count = part.rows();
      if (fixedBytes[i] > 0) {
        RawMemory.copy(part.fixed().address(), fixedRoom(i, count), count * fixedBytes[i]);
      }
      if (values[i] != null) {
        long ends = offsetRoom(i, count);
        for (long row = 0; row < count; row++) {
          RawMemory.putLong(ends + row * Long.BYTES, counts[i] + part.start(row + 1));
        }
        RawMemory.copy(part.values().address(), valueRoom(i, part.start(count)), part.valueBytes());
      }
    }
    rows += more.rows();
  }

  /** Returns where the fixed bytes of the next rows go, for a part that has some. */
  long fixedRoom(int part, long more) {
    long used = rows * fixedBytes[part];
    fixed[part].ensure(used + more * fixedBytes[part], used);
    return fixed[part].address() + used;
  }

  /** Notes how many values each of the next rows has, and returns where those values go. */
  long valueRoom(int part, long[] lengths, int more) {
    long ends = offsetRoom(part, more);
    long total = 0;
    for (int row = 0; row < more; row++) {
      total += lengths[row];
      RawMemory.putLong(ends + (long) row * Long.BYTES, counts[part] + total);
    }
    return valueRoom(part, total);
  }

  /** Counts rows that have been written to every part's room. */
  void advance(int more) {
    rows += more;
  }

  /** The rows, valid until this is closed. */
  Table finish() {
    for (int i = 0; i < fixed.length; i++) {
      table
          .parts()
          .add(new Part(forms.get(i), rows, span(fixed[i]), span(values[i]), span(offsets[i])));
    }
    return table;
  }

  @Override
  public void close() {
    table.close();
  }

  private long offsetRoom(int part, long more) {
    long used = (rows + 1) * Long.BYTES;
    offsets[part].ensure(used + more * Long.BYTES, used);
    return offsets[part].address() + used;
  }

  private long valueRoom(int part, long more) {
    int width = forms.get(part).width();
    long used = counts[part] * width;
    values[part].ensure(used + more * width, used);
    counts[part] += more;
    return values[part].address() + used;
  }

  private static Span span(Buffer buffer) {
    return buffer == null ? Span.NONE : Span.of(buffer);
  }
}
