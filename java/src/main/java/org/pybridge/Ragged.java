package org.pybridge;

import java.lang.ref.Reference;
import java.util.List;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.RawMemory;

/**
 * Rows of varying length, as flat values and the offsets where rows start. {@link Batch#ragged}
 * makes one, and the batch owns it. One thread at a time may use it. Types follow the rules of
 * {@link Tensor}.
 */
public final class Ragged {
  private final Tensor values;
  private final Tensor offsets;
  private final Allocator allocator;

  Ragged(Tensor values, Tensor offsets, Allocator allocator) {
    this.values = values;
    this.offsets = offsets;
    this.allocator = allocator;
    values.owner = this;
    offsets.owner = this;
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(boolean[] row) {
    append(Primitive.BOOLEAN, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(byte[] row) {
    append(Primitive.BYTE, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(char[] row) {
    append(Primitive.CHAR, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(short[] row) {
    append(Primitive.SHORT, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(int[] row) {
    append(Primitive.INT, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(long[] row) {
    append(Primitive.LONG, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(float[] row) {
    append(Primitive.FLOAT, row, row.length);
  }

  /**
   * Appends a row.
   *
   * @param row the row's values, which are copied; it may be empty
   */
  public void add(double[] row) {
    append(Primitive.DOUBLE, row, row.length);
  }

  /**
   * Appends many rows: row {@code i} is the values from {@code offsets[i]} up to {@code offsets[i +
   * 1]}. Both tensors are copied, and stay the caller's. If this throws, no row is added.
   *
   * @param values a 1-d tensor of this field's dtype, or of one that may be written to it
   * @param offsets a 1-d tensor of integers that never decrease, with one more than there are rows.
   *     They need not start at 0, nor end where the values do.
   */
  public void addAll(Tensor values, Tensor offsets) {
    checkRows(values, offsets);
    long rows = offsets.numel() - 1;
    long first = offsets.getLong(0);
    long count = offsets.getLong(rows) - first;
    long start = this.values.numel();
    long last = rows();
    this.offsets.reserve(rows, allocator);
    this.values.reserve(count, allocator);
    this.values.extend(count);
    this.offsets.extend(rows);
    try {
      this.values.copyFrom(values, first, start, count);
      for (long row = 1; row <= rows; row++) {
        this.offsets.putLong(last + row, start + offsets.getLong(row) - first);
      }
    } catch (RuntimeException e) {
      truncate(last); // Another thread, or Python, has closed one of the arguments.
      throw e;
    }
    this.values.rounded |= values.rounded;
  }

  /**
   * Returns the number of rows.
   *
   * @return the number of rows
   */
  public long rows() {
    return offsets.numel() - 1;
  }

  /**
   * Returns all rows end to end. The tensor grows with each {@code add}, and its address may move.
   *
   * @return a 1-d tensor that the batch owns
   */
  public Tensor values() {
    values.checkUsable();
    return values;
  }

  /**
   * Returns where each row starts in {@link #values}, and then where the last one ends.
   *
   * @return an {@link DType#INT64} tensor of {@code rows() + 1} elements that the batch owns
   */
  public Tensor offsets() {
    offsets.checkUsable();
    return offsets;
  }

  @Override
  public String toString() {
    return "Ragged(" + values.dtype + ", " + (offsets.numel - 1) + " rows)";
  }

  /** The values and the offsets, even if they are closed or handed over. */
  List<Tensor> parts() {
    return List.of(values, offsets);
  }

  void truncate(long rows) {
    values.truncate(offsets.getLong(rows));
    offsets.truncate(rows + 1);
  }

  /** Throws if the values or the offsets were changed on their own, and no longer agree. */
  void checkWhole() {
    if (rows() < 0 || offsets.getLong(rows()) != values.numel()) {
      throw new IllegalStateException(
          "A ragged field's offsets do not end where its values do. Change it only with add() and"
              + " Batch.truncate().");
    }
  }

  private void checkRows(Tensor flat, Tensor starts) {
    if (flat.shape().length != 1 || starts.shape().length != 1 || starts.numel() == 0) {
      throw new IllegalArgumentException(
          "addAll got the values %s and the offsets %s. Pass 1-d tensors, with one more offset than there are rows."
              .formatted(flat, starts));
    } else if (!Primitive.converts(flat.dtype, values.dtype)) {
      throw new IllegalArgumentException(
          "Cannot add values of %s to a ragged field of %s. Convert them, or give the field their dtype."
              .formatted(flat.dtype, values.dtype));
    }
    long least = 0;
    for (long i = 0; i < starts.numel(); i++) {
      long offset = starts.getLong(i);
      if (offset < least || offset > flat.numel()) {
        throw new IllegalArgumentException(
            "Offset %d is %d, and must be from %d to %d. Pass offsets that never decrease, and stay within the values."
                .formatted(i, offset, least, flat.numel()));
      }
      least = offset;
    }
  }

  /** The fast path applies when the row needs neither conversion nor a larger block. */
  @SuppressWarnings("ReachabilityFenceUsage")
  private void append(Primitive type, Object row, int length) {
    if (type.copies(values.dtype) && values.hasRoom(length) && offsets.hasRoom(1)) {
      RawMemory.copyIn(row, 0, length, values.extend(length));
      RawMemory.putLong(offsets.extend(1), values.numel);
      Reference.reachabilityFence(this);
    } else {
      appendSlowly(type, row, length);
    }
  }

  private void appendSlowly(Primitive type, Object row, int length) {
    type.checkWrite(values.dtype);
    long start = values.numel();
    offsets.reserve(1, allocator);
    values.reserve(length, allocator);
    offsets.extend(1);
    values.extend(length);
    values.write(type, start, row, 0, length);
    offsets.putLong(offsets.numel - 1, start + length);
    if (type.copies(values.dtype)) {
      values.allowAppends();
      offsets.allowAppends();
    }
  }
}
