import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.pybridge.Batch;
import org.pybridge.BatchIterator;
import org.pybridge.DType;
import org.pybridge.Ragged;
import org.pybridge.Tensor;

/** Streams of records that cost almost nothing to make, and hand-written iterators over them. */
public final class Records {
  record Wide(long id, float[] features) {}

  record Scalars(
      long id,
      float f0,
      float f1,
      float f2,
      float f3,
      float f4,
      float f5,
      float f6,
      float f7,
      float f8,
      float f9,
      float f10,
      float f11,
      float f12,
      float f13,
      float f14,
      float f15,
      float f16,
      float f17,
      float f18,
      float f19,
      float f20,
      float f21,
      float f22,
      float f23,
      float f24,
      float f25,
      float f26,
      float f27,
      float f28,
      float f29,
      int i0,
      int i1,
      int i2,
      int i3,
      int i4,
      int i5,
      int i6,
      int i7,
      int i8,
      int[] history) {}

  private Records() {}

  static Stream<Wide> wide(int count, int width) {
    return IntStream.range(0, count)
        .mapToObj(
            n -> {
              float[] features = new float[width];
              for (int i = 0; i < width; i++) {
                features[i] = n + i;
              }
              return new Wide(n, features);
            });
  }

  /** The same records from a stream that does not know its size, and so may have a flatMap. */
  static Stream<Wide> filtered(int count, int width) {
    return wide(count, width).filter(example -> example.id >= 0);
  }

  static Stream<Scalars> scalars(int count) {
    return IntStream.range(0, count)
        .mapToObj(
            n -> {
              float x = n;
              int[] history = new int[n % 20];
              for (int i = 0; i < history.length; i++) {
                history[i] = n;
              }
              return new Scalars(
                  n, x + 0, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8, x + 9, x + 10,
                  x + 11, x + 12, x + 13, x + 14, x + 15, x + 16, x + 17, x + 18, x + 19, x + 20,
                  x + 21, x + 22, x + 23, x + 24, x + 25, x + 26, x + 27, x + 28, x + 29, n + 0,
                  n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, history);
            });
  }

  /** One reused map. No record can have hundreds of components. */
  static Stream<Map<String, Object>> maps(int count, int columns) {
    Map<String, Object> map = new HashMap<>();
    IntStream.range(1, columns).forEach(k -> map.put("c" + k, (float) k));
    return IntStream.range(0, count)
        .mapToObj(
            n -> {
              map.put("id", (long) n);
              return map;
            });
  }

  static BatchIterator wideByHand(int count, int width, int size, boolean filtered) {
    Iterator<Wide> examples = (filtered ? filtered(count, width) : wide(count, width)).iterator();
    return batch -> {
      Tensor ids = batch.empty("id", DType.INT64, size);
      Tensor x = batch.empty("x", DType.FLOAT32, size, width);
      int rows = 0;
      for (; rows < size && examples.hasNext(); rows++) {
        Wide e = examples.next();
        ids.putLong(rows, e.id);
        x.put((long) rows * width, e.features);
      }
      return end(batch, rows, size);
    };
  }

  static BatchIterator stackedByHand(int count, int size) {
    Iterator<Scalars> examples = scalars(count).iterator();
    return batch -> {
      Tensor ids = batch.empty("id", DType.INT64, size);
      Tensor x = batch.empty("x", DType.FLOAT32, size, 39);
      Ragged history = batch.ragged("history", DType.INT32);
      int rows = 0;
      for (; rows < size && examples.hasNext(); rows++) {
        Scalars e = examples.next();
        ids.putLong(rows, e.id);
        x.put(
            rows * 39L,
            new float[] {
              e.f0, e.f1, e.f2, e.f3, e.f4, e.f5, e.f6, e.f7, e.f8, e.f9, e.f10, e.f11, e.f12,
              e.f13, e.f14, e.f15, e.f16, e.f17, e.f18, e.f19, e.f20, e.f21, e.f22, e.f23, e.f24,
              e.f25, e.f26, e.f27, e.f28, e.f29, e.i0, e.i1, e.i2, e.i3, e.i4, e.i5, e.i6, e.i7,
              e.i8
            });
        history.add(e.history);
      }
      return end(batch, rows, size);
    };
  }

  static BatchIterator separateByHand(int count, int size) {
    Iterator<Scalars> examples = scalars(count).iterator();
    return batch -> {
      Tensor ids = batch.empty("id", DType.INT64, size);
      Tensor[] reals = columns(batch, "f", 30, DType.FLOAT32, size);
      Tensor[] wholes = columns(batch, "i", 9, DType.INT32, size);
      Ragged history = batch.ragged("history", DType.INT32);
      int rows = 0;
      for (; rows < size && examples.hasNext(); rows++) {
        Scalars e = examples.next();
        ids.putLong(rows, e.id);
        reals[0].putFloat(rows, e.f0);
        reals[1].putFloat(rows, e.f1);
        reals[2].putFloat(rows, e.f2);
        reals[3].putFloat(rows, e.f3);
        reals[4].putFloat(rows, e.f4);
        reals[5].putFloat(rows, e.f5);
        reals[6].putFloat(rows, e.f6);
        reals[7].putFloat(rows, e.f7);
        reals[8].putFloat(rows, e.f8);
        reals[9].putFloat(rows, e.f9);
        reals[10].putFloat(rows, e.f10);
        reals[11].putFloat(rows, e.f11);
        reals[12].putFloat(rows, e.f12);
        reals[13].putFloat(rows, e.f13);
        reals[14].putFloat(rows, e.f14);
        reals[15].putFloat(rows, e.f15);
        reals[16].putFloat(rows, e.f16);
        reals[17].putFloat(rows, e.f17);
        reals[18].putFloat(rows, e.f18);
        reals[19].putFloat(rows, e.f19);
        reals[20].putFloat(rows, e.f20);
        reals[21].putFloat(rows, e.f21);
        reals[22].putFloat(rows, e.f22);
        reals[23].putFloat(rows, e.f23);
        reals[24].putFloat(rows, e.f24);
        reals[25].putFloat(rows, e.f25);
        reals[26].putFloat(rows, e.f26);
        reals[27].putFloat(rows, e.f27);
        reals[28].putFloat(rows, e.f28);
        reals[29].putFloat(rows, e.f29);
        wholes[0].putInt(rows, e.i0);
        wholes[1].putInt(rows, e.i1);
        wholes[2].putInt(rows, e.i2);
        wholes[3].putInt(rows, e.i3);
        wholes[4].putInt(rows, e.i4);
        wholes[5].putInt(rows, e.i5);
        wholes[6].putInt(rows, e.i6);
        wholes[7].putInt(rows, e.i7);
        wholes[8].putInt(rows, e.i8);
        history.add(e.history);
      }
      return end(batch, rows, size);
    };
  }

  private static Tensor[] columns(Batch batch, String prefix, int count, DType dtype, int size) {
    Tensor[] columns = new Tensor[count];
    for (int k = 0; k < count; k++) {
      columns[k] = batch.empty(prefix + k, dtype, size);
    }
    return columns;
  }

  private static boolean end(Batch batch, int rows, int size) {
    if (rows > 0 && rows < size) {
      batch.truncate(rows);
    }
    return rows > 0;
  }
}
