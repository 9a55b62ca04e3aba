package org.pybridge.arrow;

import java.util.Objects;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.pybridge.BatchIterator;
import org.pybridge.internal.vectors.ReaderBatches;

/**
 * An {@link ArrowReader} as batches: one for each record batch, with a field for each column. One
 * thread at a time may use it.
 *
 * <p>Numeric columns and fixed-size lists of them are shared: their buffers move out of the
 * reader's root, so a tensor outlives both the next batch and the reader. Memory that something
 * else holds too, or that Arrow did not allocate, is copied instead. Lists and binary become ragged
 * rows and text becomes strings, all copied. A struct's members are columns with dotted names. A
 * null is NaN in floats, null in text, and otherwise an error.
 *
 * <p>{@code skip} loads record batches and converts none. {@code close} closes the reader, and
 * tensors stay valid. A second {@code close} does nothing.
 */
public final class ArrowBatches extends ReaderBatches implements BatchIterator {

  /**
   * Takes ownership of a reader. Its allocator stays the caller's, and cannot be closed until the
   * last tensor is gone, which may be after this iterator is.
   *
   * @param reader the reader, which {@code close} closes
   */
  public ArrowBatches(ArrowReader reader) {
    super(reader, null);
  }

  /**
   * Takes ownership of a reader and of its allocator.
   *
   * @param reader the reader, which {@code close} closes
   * @param allocator closed once, on any thread, when this iterator and its last tensor are gone
   */
  public ArrowBatches(ArrowReader reader, BufferAllocator allocator) {
    super(reader, Objects.requireNonNull(allocator, "allocator"));
  }
}
