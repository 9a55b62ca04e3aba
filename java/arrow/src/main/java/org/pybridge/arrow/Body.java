package org.pybridge.arrow;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flatbuf.BodyCompression;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.pybridge.arrow.Layout.Kind;
import org.pybridge.arrow.MessageCheck.Extent;
import org.pybridge.arrow.MessageCheck.Part;

/**
 * Reads the chosen columns of one message's body, and no others, into vectors. They share one
 * allocation unless they are compressed.
 */
final class Body implements AutoCloseable {
  /** The most padding that writers put between buffers. */
  private static final int ALIGNMENT = 64;

  /** A ByteBuffer holds under 2 GiB. */
  private static final int LONGEST_READ = 1 << 30;

  /** Neighbouring buffers, from {@code start} in the body and from {@code to} in memory. */
  private record Run(long start, long end, long to) {}

  private final BufferAllocator allocator;
  private final BodyCompression compression;
  private final boolean swapped;
  private final List<Run> runs = new ArrayList<>();

  /** Vectors take references of their own, so all of these are closed, whatever happens. */
  private final List<ArrowBuf> owned = new ArrayList<>();

  private ArrowBuf memory;
  private int run;

  /** {@code compression} is null for none. */
  Body(BufferAllocator allocator, BodyCompression compression, boolean swapped) {
    this.allocator = allocator;
    this.compression = compression;
    this.swapped = swapped;
  }

  /** Takes the columns, each with its vector, in the file's order. It may be called once. */
  void read(IpcFile file, long position, List<Part> columns, List<FieldVector> vectors)
      throws IOException {
    memory = allocate(plan(columns));
    for (Run each : runs) {
      long length = each.end() - each.start();
      for (long done = 0; done < length; done += LONGEST_READ) {
        int bytes = (int) Math.min(LONGEST_READ, length - done);
        file.read(
            memory.nioBuffer(each.to() + done, bytes).slice(), position + each.start() + done);
      }
    }
    for (int i = 0; i < columns.size(); i++) {
      load(columns.get(i), vectors.get(i));
    }
  }

  @Override
  public void close() {
    owned.forEach(ArrowBuf::close);
  }

  /** Makes the runs, and returns the bytes that they need. */
  private long plan(List<Part> columns) {
    long start = 0;
    long end = 0;
    long to = 0;
    for (Part column : columns) {
      for (Part part = column; part != null; part = part.child()) {
        for (Extent buffer : part.buffers()) {
          if (buffer.length() == 0) {
            continue;
          } else if (buffer.offset() - end >= ALIGNMENT) {
            runs.add(new Run(start, end, to));
            to += (end - start + ALIGNMENT - 1) & -ALIGNMENT;
            start = buffer.offset();
          }
          end = buffer.end();
        }
      }
    }
    runs.add(new Run(start, end, to));
    return to + end - start;
  }

  private void load(Part part, FieldVector vector) {
    List<ArrowBuf> buffers = new ArrayList<>(part.buffers().size());
    for (Extent extent : part.buffers()) {
      buffers.add(bufferAt(extent, part));
    }
    Layout layout = part.layout();
    if (swapped) {
      ByteSwap.apply(layout, buffers);
    }
    MessageCheck.checkBuffers(part, buffers);
    // A vector allocates for its length, which only its innermost buffers bear out.
    if (part.child() != null) {
      load(part.child(), vector.getChildrenFromFields().get(0));
    }
    if (layout.kind() == Kind.DECIMALS && layout.width() < DecimalVector.TYPE_WIDTH) {
      buffers.set(1, widen(buffers.get(1), layout.width(), part.length()));
    } else if (part.length() == 0 && (layout.kind() == Kind.TEXT || layout.kind() == Kind.LISTS)) {
      // The format lets the one offset be absent or arbitrary, and Arrow Java does not.
      buffers.set(1, allocate(Long.BYTES).setZero(0, Long.BYTES));
    }
    vector.loadFieldBuffers(new ArrowFieldNode(part.length(), Math.max(part.nulls(), 0)), buffers);
  }

  private ArrowBuf bufferAt(Extent extent, Part part) {
    if (extent.length() == 0) {
      return allocator.getEmpty();
    }
    while (runs.get(run).end() < extent.end()) {
      run++;
    }
    Run within = runs.get(run);
    ArrowBuf stored = memory.slice(within.to() + extent.offset() - within.start(), extent.length());
    if (compression == null) {
      return stored;
    }
    ArrowBuf plain = Decompression.apply(compression, stored, allocator, part);
    owned.add(plain);
    return plain;
  }

  /** Arrow Java has no vector for decimal32 or decimal64. */
  private ArrowBuf widen(ArrowBuf narrow, int width, long count) {
    ArrowBuf wide = allocate(count * DecimalVector.TYPE_WIDTH);
    for (long i = 0; i < count; i++) {
      long value = width == Long.BYTES ? narrow.getLong(i * width) : narrow.getInt(i * width);
      wide.setLong(i * DecimalVector.TYPE_WIDTH, value);
      wide.setLong(i * DecimalVector.TYPE_WIDTH + Long.BYTES, value < 0 ? -1 : 0);
    }
    return wide;
  }

  private ArrowBuf allocate(long bytes) {
    ArrowBuf buffer = allocator.buffer(bytes);
    owned.add(buffer);
    return buffer;
  }
}
