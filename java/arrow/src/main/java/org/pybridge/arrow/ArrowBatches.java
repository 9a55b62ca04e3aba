package org.pybridge.arrow;

import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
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

  /** Starts an error by saying where the loaded record batch is from. */
  private final Supplier<String> place;

  private boolean namesChecked;
  private boolean ended;
  private boolean closed;

  /**
   * Takes ownership of a reader. Its allocator stays the caller's, and cannot be closed until the
   * last tensor is gone, which may be after this iterator is.
   *
   * @param reader the reader, which {@link #close} closes
   */
  public ArrowBatches(ArrowReader reader) {
    this(reader, null, () -> "");
  }

  /**
   * Takes ownership of a reader and of its allocator.
   *
   * @param reader the reader, which {@link #close} closes
   * @param allocator closed once, on any thread, when this iterator and its last tensor are gone
   */
  public ArrowBatches(ArrowReader reader, BufferAllocator allocator) {
    this(reader, Objects.requireNonNull(allocator, "allocator"), () -> "");
  }

  ArrowBatches(ArrowReader reader, BufferAllocator allocator, Supplier<String> place) {
    this.reader = Objects.requireNonNull(reader, "reader");
    this.holds = new AllocatorHolds(allocator);
    this.place = place;
  }

  @Override
  public boolean nextBatch(Batch batch) throws IOException {
    if (!load()) {
      return false;
    }
    VectorSchemaRoot root = reader.getVectorSchemaRoot();
    List<FieldVector> vectors = root.getFieldVectors();
    if (!namesChecked) {
      Column.find(vectors.stream().map(FieldVector::getName).toList(), null, place);
      namesChecked = true;
    }
    Sharing sharing = new Sharing(root, holds);
    for (FieldVector vector : vectors) {
      new Column(vector, root.getRowCount(), reader, place).addTo(batch, sharing);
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

  private boolean load() throws IOException {
    if (closed) {
      throw new IllegalStateException("This ArrowBatches is closed. Make one for each pass.");
    }
    try {
      long before = bytesOfStream();
      if (!ended && !reader.loadNextBatch()) {
        checkNotCut(before);
        ended = true;
      }
      return !ended;
    } catch (ClosedByInterruptException e) {
      holds.expectLeak();
      throw e;
    } catch (UnsupportedOperationException e) {
      checkNioIsOpen(e);
      throw e;
    }
  }

  private long bytesOfStream() {
    return reader instanceof ArrowStreamReader ? reader.bytesRead() : 0;
  }

  /** Arrow's stream reader takes 1 to 3 bytes of a message for the end. Messages are padded. */
  private void checkNotCut(long before) throws EOFException {
    if ((bytesOfStream() - before) % Integer.BYTES != 0) {
      throw new EOFException(
          "The Arrow stream is cut short: it ends within a message, after %d bytes. Copy or write it again."
              .formatted(reader.bytesRead()));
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
