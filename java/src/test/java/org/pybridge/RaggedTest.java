package org.pybridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(NoLeaks.class)
final class RaggedTest {
  @Test
  void quickAppendsAreReadableAndStopWhenTheBatchCloses() {
    Ragged rows;
    try (Batch batch = new Batch()) {
      rows = batch.ragged("x", DType.INT32);
      Tensor values = rows.values();
      for (int i = 0; i < 200; i++) {
        rows.add(new int[] {i});
        assertEquals(i, values.getInt(i));
        assertThrows(IndexOutOfBoundsException.class, () -> values.getInt(values.numel()));
      }
      batch.truncate(1);
      rows.add(new int[] {7});
      assertEquals(7, values.getInt(1));
      assertThrows(IndexOutOfBoundsException.class, () -> values.getInt(2));
    }
    assertThrows(IllegalStateException.class, () -> rows.add(new int[] {1}));
  }

  @Test
  void addAllAppendsAPartOfTheValuesAndWidensThem() {
    try (Batch batch = new Batch()) {
      Ragged rows = batch.ragged("rows", DType.INT64);
      rows.add(new long[] {1});
      rows.addAll(ints(batch, 9, -2, 3, 4, 9), ints(batch, 1, 3, 3, 4));
      rows.addAll(ints(batch), ints(batch, 0));
      rows.add(new long[] {5});
      assertArrayEquals(new long[] {1, -2, 3, 4, 5}, longs(rows.values()));
      assertArrayEquals(new long[] {0, 1, 3, 3, 4, 5}, longs(rows.offsets()));
    }
  }

  @Test
  void aFieldCanBeAddedToItselfWhileItMoves() {
    try (Batch batch = new Batch()) {
      Ragged rows = batch.ragged("rows", DType.INT64);
      rows.add(new long[] {7, 8});
      for (int i = 0; i < 12; i++) {
        rows.addAll(rows.values(), rows.offsets());
      }
      assertEquals(4096, rows.rows());
      for (long row = 0; row < 4096; row++) {
        assertEquals(2 * row + 2, rows.offsets().getLong(row + 1));
        assertEquals(8, rows.values().getLong(2 * row + 1));
      }
    }
  }

  @Test
  void addAllWidensUnsignedBytesAndRefusesTheOtherSign() {
    try (Batch batch = new Batch()) {
      Tensor unsigned = batch.zeros("unsigned", DType.UINT8, 1);
      unsigned.putByte(0, (byte) 200);
      Tensor one = ints(batch, 0, 1);
      Ragged floats = batch.ragged("floats", DType.FLOAT32);
      floats.addAll(unsigned, one);
      assertEquals(200f, floats.values().getFloat(0));
      assertRefused("UINT8 to", batch.ragged("a", DType.INT8), unsigned, one);
      assertRefused(
          "INT8 to", batch.ragged("b", DType.UINT8), batch.zeros("c", DType.INT8, 1), one);
    }
  }

  @Test
  void badRowsAddNothing() {
    try (Batch batch = new Batch()) {
      Ragged rows = batch.ragged("rows", DType.INT32);
      Tensor values = ints(batch, 1, 2, 3);
      Tensor whole = ints(batch, 0, 3);
      assertRefused("Offset 2 is 1", rows, values, ints(batch, 0, 2, 1));
      assertRefused("Offset 1 is 4", rows, values, ints(batch, 0, 4));
      assertRefused("Offset 0 is -1", rows, values, ints(batch, -1, 1));
      assertRefused("one more offset", rows, values, ints(batch));
      assertRefused("1-d", rows, batch.zeros("square", DType.INT32, 2, 2), whole);
      assertRefused("INT64 to", rows, batch.zeros("wide", DType.INT64, 3), whole);
      assertRefused("FLOAT32", rows, values, batch.zeros("real", DType.FLOAT32, 2));
    }
  }

  private static void assertRefused(String part, Ragged rows, Tensor values, Tensor offsets) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> rows.addAll(values, offsets))
            .getMessage();
    assertTrue(message.contains(part), message);
    assertEquals(0, rows.rows());
    assertEquals(0, rows.values().numel());
  }

  private static Tensor ints(Batch batch, int... values) {
    Tensor tensor = batch.empty("t" + batch.names().size(), DType.INT32, values.length);
    tensor.put(0, values);
    return tensor;
  }

  private static long[] longs(Tensor tensor) {
    long[] values = new long[(int) tensor.numel()];
    tensor.get(0, values);
    return values;
  }
}
