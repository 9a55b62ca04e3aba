package org.pybridge.arrow;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;

/**
 * An {@link ArrowReader} as batches: one for each record batch, with a field for each column. One
 * thread at a time may use it.
 *
 * <p>Numeric columns and fixed-size lists of them are shared: their buffers move out of the
 * reader's root, so a tensor outlives both the next batch and the reader. Memory that something
 * else holds too, or that Arrow did not allocate, is copied instead. Lists become ragged rows and
 * text becomes strings, both copied. A null is NaN in floats, null in text, and otherwise an error.
 */
public final class ArrowBatches implements BatchIterator {
  private final ArrowReader reader;
  private final AllocatorHolds holds;

  /** The columns to deliver, or null for all. */
  private final List<String> columns;

  private boolean ended;
  private boolean closed;

  /**
   * Takes ownership of a reader. Its allocator stays the caller's, and cannot be closed until the
   * last tensor is gone, which may be after this iterator is.
   *
   * @param reader the reader, which {@link #close} closes
   */
  public ArrowBatches(ArrowReader reader) {
    this(reader, null, null);
  }

  /**
   * Takes ownership of a reader and of its allocator.
   *
   * @param reader the reader, which {@link #close} closes
   * @param allocator closed once, on any thread, when this iterator and its last tensor are gone
   */
  public ArrowBatches(ArrowReader reader, BufferAllocator allocator) {
    this(reader, Objects.requireNonNull(allocator, "allocator"), null);
  }

  ArrowBatches(ArrowReader reader, BufferAllocator allocator, List<String> columns) {
    this.reader = Objects.requireNonNull(reader, "reader");
    this.holds = new AllocatorHolds(allocator);
    this.columns = columns;
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    if (!load()) {
      return false;
    }
    VectorSchemaRoot root = reader.getVectorSchemaRoot();
    List<Column> selected = Column.select(root, columns, reader);
    Sharing sharing =
        new Sharing(root, holds, columns == null ? Long.MAX_VALUE : 2 * bytesOf(selected));
    for (Column column : selected) {
      column.addTo(batch, sharing);
    }
    return true;
  }

  /** Loads record batches and converts none. */
  @Override
  public long skip(long batches) throws IOException {
    long skipped = 0;
    while (skipped < batches && !Thread.currentThread().isInterrupted() && load()) {
      skipped++;
    }
    if (skipped < batches && !ended) {
      throw new InterruptedIOException("Interrupted after " + skipped + " batches");
    }
    return skipped;
  }

  /** Closes the reader. Tensors stay valid. A second call does nothing. */
  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      try (holds) {
        reader.close();
      }
    }
  }

  private static long bytesOf(List<Column> columns) {
    return columns.stream().mapToLong(column -> column.vector().getBufferSize()).sum();
  }

  private boolean load() throws IOException {
    if (closed) {
      throw new IllegalStateException("This ArrowBatches is closed. Make one for each pass.");
    }
    try {
      ended = ended || !reader.loadNextBatch();
      return !ended;
    } catch (ClosedByInterruptException e) {
      holds.expectLeak();
      throw e;
    } catch (UnsupportedOperationException e) {
      checkNioIsOpen(e);
      throw e;
    }
  }

  /** Arrow's own failure does not name the option. */
  static void checkNioIsOpen(Throwable symptom) {
    if (!ByteBuffer.class.getModule().isOpen("java.nio", BufferAllocator.class.getModule())) {
      throw new IllegalStateException(
          "Arrow Java cannot reach java.nio in this JVM. Start the JVM with"
              + " --add-opens=java.base/java.nio=ALL-UNNAMED, or let pybridge.start() start it.",
          symptom);
    }
  }
}
