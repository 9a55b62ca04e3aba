package com.example;

import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.RowSource;
import org.pybridge.Tensor;

/** Sliding windows over a series of readings, each with the reading that comes next. */
public final class Windows implements RowSource {
  private final float[] readings;
  private final int width;

  public Windows(float[] readings, int width) {
    if (width < 1 || width >= readings.length) {
      throw new IllegalArgumentException(
          "width must be from 1 to " + (readings.length - 1) + ", not " + width);
    }
    this.readings = readings.clone();
    this.width = width;
  }

  @Override
  public long size() {
    return readings.length - width;
  }

  @Override
  public void fill(long[] rows, long seed, Batch batch) {
    Tensor past = batch.empty("past", DType.FLOAT32, rows.length, width);
    Tensor next = batch.empty("next", DType.FLOAT32, rows.length, 1);
    for (int i = 0; i < rows.length; i++) {
      int start = (int) rows[i];
      past.put((long) i * width, readings, start, width);
      next.putFloat(i, readings[start + width]);
    }
  }
}
