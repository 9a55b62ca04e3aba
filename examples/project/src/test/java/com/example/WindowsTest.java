package com.example;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;
import org.pybridge.Batch;
import org.pybridge.Tensor;

class WindowsTest {
  private static final float[] READINGS = {10, 11, 12, 13, 14};

  @Test
  void fillsTheRowsAskedForInTheirOrder() {
    // The batch owns its tensors, and frees them when it closes.
    try (Batch batch = new Batch()) {
      new Windows(READINGS, 2).fill(new long[] {2, 0}, 0, batch);

      assertArrayEquals(new long[] {2, 2}, batch.get("past").shape());
      assertArrayEquals(new float[] {12, 13, 10, 11}, floats(batch.get("past")));
      assertArrayEquals(new float[] {14, 12}, floats(batch.get("next")));
    }
  }

  @Test
  void countsOnlyWindowsThatHaveANextReading() {
    assertEquals(3, new Windows(READINGS, 2).size());
  }

  @Test
  void refusesAWindowAsWideAsTheSeries() {
    assertThrows(IllegalArgumentException.class, () -> new Windows(READINGS, 5));
  }

  private static float[] floats(Tensor tensor) {
    float[] values = new float[(int) tensor.numel()];
    tensor.get(0, values);
    return values;
  }
}
