package org.pybridge;

import java.lang.ref.Reference;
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
  Tensor[] parts() {
    return new Tensor[] {values, offsets};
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
  }
}
