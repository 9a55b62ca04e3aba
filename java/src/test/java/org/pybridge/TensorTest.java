package org.pybridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.bytedeco.javacpp.FloatPointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(NoLeaks.class)
final class TensorTest {
  /** An array of each type, and the dtypes that take it. */
  private static final Map<Object, String> WRITES =
      Map.of(
          new boolean[] {false, true}, "BOOL",
          new byte[] {0, 1}, "UINT8 INT8 INT16 INT32 INT64 FLOAT16 BFLOAT16 FLOAT32 FLOAT64",
          new char[] {0, 1}, "INT32 INT64 FLOAT32 FLOAT64",
          new short[] {0, 1}, "INT16 INT32 INT64 FLOAT32 FLOAT64",
          new int[] {0, 1}, "INT32 INT64 FLOAT64",
          new long[] {0, 1}, "INT64",
          new float[] {0, 1}, "FLOAT16 BFLOAT16 FLOAT32 FLOAT64",
          new double[] {0, 1}, "FLOAT64");

  private static final Map<Class<?>, String> READS =
      Map.of(
          boolean.class, "BOOL",
          byte.class, "UINT8 INT8",
          char.class, "UINT8",
          short.class, "UINT8 INT8 INT16",
          int.class, "UINT8 INT8 INT16 INT32",
          long.class, "UINT8 INT8 INT16 INT32 INT64",
          float.class, "UINT8 INT8 INT16 FLOAT16 BFLOAT16 FLOAT32",
          double.class, "UINT8 INT8 INT16 INT32 FLOAT16 BFLOAT16 FLOAT32 FLOAT64");

  @ParameterizedTest
  @EnumSource
  void everyPairOfTypesIsExactOrRefused(DType dtype) throws Throwable {
    for (Map.Entry<Object, String> write : WRITES.entrySet()) {
      try (Tensor tensor = Tensor.zeros(dtype, 4)) {
        Executable put = () -> bulk(tensor, "put", 2, write.getKey(), 1, 1);
        if (!lists(write.getValue(), dtype)) {
          assertThrows(IllegalArgumentException.class, put);
          continue;
        }
        put.execute();
        for (Object sample : WRITES.keySet()) {
          Class<?> type = sample.getClass().getComponentType();
          Object got = Array.newInstance(type, 4);
          Executable get = () -> bulk(tensor, "get", 1, got, 1, 3);
          if (lists(READS.get(type), dtype)) {
            get.execute();
            for (int i = 0; i < 4; i++) {
              assertEquals(Array.get(sample, i == 2 ? 1 : 0), Array.get(got, i));
            }
          } else {
            assertThrows(IllegalArgumentException.class, get);
          }
        }
      }
    }
  }

  @Test
  void singleElementsKeepTheirExtremes() {
    try (Batch batch = new Batch()) {
      Tensor longs = batch.zeros("longs", DType.INT64, 4);
      longs.putLong(0, Long.MIN_VALUE);
      longs.putInt(1, Integer.MIN_VALUE);
      longs.putShort(2, Short.MIN_VALUE);
      longs.put(3, new char[] {Character.MAX_VALUE});
      long[] got = new long[4];
      longs.get(0, got);
      assertArrayEquals(new long[] {Long.MIN_VALUE, Integer.MIN_VALUE, -32768, 65535}, got);
      Tensor bytes = batch.zeros("bytes", DType.UINT8);
      bytes.putByte(0, (byte) 200);
      assertEquals(200, bytes.getInt(0));
      assertEquals((byte) 200, bytes.getByte(0));
      Tensor doubles = batch.zeros("doubles", DType.FLOAT64, 1);
      doubles.putDouble(0, Double.MIN_VALUE);
      assertEquals(Double.MIN_VALUE, doubles.getDouble(0));
      assertThrows(IllegalArgumentException.class, () -> longs.putFloat(0, 1));
    }
  }

  @Test
  void boundsHoldAlsoAfterTruncationAndAtOverflow() {
    try (Tensor tensor = Tensor.zeros(DType.FLOAT32, 3, 2)) {
      tensor.truncate(2);
      assertArrayEquals(new long[] {2, 2}, tensor.shape());
      tensor.put(4, new float[0]);
      for (long index : new long[] {-1, 4, Long.MAX_VALUE, Long.MIN_VALUE, 1L << 62}) {
        assertThrows(IndexOutOfBoundsException.class, () -> tensor.putFloat(index, 1));
        assertThrows(IndexOutOfBoundsException.class, () -> tensor.getFloat(index));
        assertThrows(IndexOutOfBoundsException.class, () -> tensor.put(index, new float[1]));
      }
      assertThrows(IndexOutOfBoundsException.class, () -> tensor.get(3, new float[2]));
      assertThrows(IndexOutOfBoundsException.class, () -> tensor.put(0, new float[2], 1, 2));
      assertThrows(IndexOutOfBoundsException.class, () -> tensor.put(0, new float[2], 0, -1));
      assertThrows(IllegalArgumentException.class, () -> tensor.truncate(3));
    }
  }

  @Test
  void badShapesAreRefusedAndGoodOnesCopied() {
    long big = 1L << 32;
    for (long[] shape : new long[][] {{-1}, {big, big}, {0, big, big}, {1L << 62}, new long[33]}) {
      assertThrows(IllegalArgumentException.class, () -> Tensor.empty(DType.INT32, shape));
    }
    long[] shape = {2};
    try (Tensor tensor = Tensor.empty(DType.INT32, shape)) {
      shape[0] = 9;
      tensor.shape()[0] = 9;
      assertArrayEquals(new long[] {2}, tensor.shape());
    }
  }

  @Test
  void aClosedTensorRefusesUse() {
    Tensor tensor = Tensor.zeros(DType.FLOAT32, 1);
    tensor.close();
    tensor.close();
    List<Executable> uses =
        List.of(
            () -> tensor.putFloat(0, 1),
            () -> tensor.getFloat(0),
            () -> tensor.put(0, new float[0]),
            () -> tensor.truncate(0),
            tensor::address,
            tensor::asByteBuffer);
    uses.forEach(use -> assertThrows(IllegalStateException.class, use));
  }

  @Test
  void indicesGoBeyondTwoGibibytes() {
    try (Tensor tensor = Tensor.empty(DType.INT8, (1L << 31) + 8)) {
      tensor.put((1L << 31) + 6, new byte[] {5, 6});
      assertEquals(6, tensor.getByte(tensor.numel() - 1));
      assertThrows(IllegalStateException.class, tensor::asByteBuffer);
    }
  }

  @Test
  void threadsWriteDisjointParts() {
    try (Tensor tensor = Tensor.empty(DType.INT32, 100_000)) {
      IntStream.range(0, 100_000).parallel().forEach(i -> tensor.putInt(i, i));
      int[] got = new int[100_000];
      tensor.get(0, got);
      assertArrayEquals(IntStream.range(0, 100_000).toArray(), got);
    }
  }

  @Test
  void buffersAndPointersShareTheirBytes() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(16).order(ByteOrder.nativeOrder());
    try (Tensor tensor = Tensor.wrap(buffer.position(4), DType.FLOAT32, -1);
        Tensor view = Tensor.wrap(tensor.asByteBuffer().asFloatBuffer(), DType.FLOAT32, 1, 2)) {
      view.putFloat(1, 2.5f);
      assertEquals(3, tensor.numel());
      assertEquals(2.5f, buffer.getFloat(8));
    }
    FloatPointer pointer = new FloatPointer(1f, 2f);
    try (Tensor tensor = Tensor.wrap(pointer, DType.FLOAT32, 2)) {
      pointer.close();
      assertEquals(2f, tensor.getFloat(1));
    }
    assertTrue(pointer.isNull());
  }

  @Test
  void anOwnerIsClosedOnceAndOnlyIfItWasTaken() {
    AtomicInteger closes = new AtomicInteger();
    try (Tensor backing = Tensor.zeros(DType.INT64, 2)) {
      long[] shape = {1};
      assertThrows(
          IllegalArgumentException.class,
          () -> Tensor.wrap(backing.address() + 1, DType.INT64, shape, closes::incrementAndGet));
      Tensor tensor = Tensor.wrap(backing.address(), DType.INT64, shape, closes::incrementAndGet);
      assertEquals(0, closes.get());
      tensor.close();
      tensor.close();
      assertEquals(1, closes.get());
    }
  }

  @Test
  void aDroppedTensorIsReclaimed() throws InterruptedException {
    CountDownLatch closed = new CountDownLatch(1);
    Tensor.wrap(0, DType.INT8, new long[] {0}, closed::countDown);
    for (int i = 0; i < 100 && !closed.await(50, TimeUnit.MILLISECONDS); i++) {
      System.gc();
    }
    assertEquals(0, closed.getCount());
  }

  private static boolean lists(String names, DType dtype) {
    return List.of(names.split(" ")).contains(dtype.name());
  }

  private static void bulk(
      Tensor tensor, String method, long offset, Object array, int from, int length)
      throws Throwable {
    try {
      Tensor.class
          .getMethod(method, long.class, array.getClass(), int.class, int.class)
          .invoke(tensor, offset, array, from, length);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
