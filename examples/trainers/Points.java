import java.util.SplittableRandom;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.RowSource;
import org.pybridge.Tensor;

/** Points on the plane y = 3a - 2b + 1, each with its id. */
public record Points(long size) implements RowSource {
  @Override
  public void fill(long[] rows, long seed, Batch batch) {
    batch.empty("id", DType.INT64, rows.length).put(0, rows);
    Tensor x = batch.empty("x", DType.FLOAT32, rows.length, 2);
    Tensor y = batch.empty("y", DType.FLOAT32, rows.length, 1);
    for (int i = 0; i < rows.length; i++) {
      SplittableRandom random = new SplittableRandom(rows[i]);
      float a = (float) random.nextGaussian();
      float b = (float) random.nextGaussian();
      x.put(2L * i, new float[] {a, b});
      y.putFloat(i, 3 * a - 2 * b + 1);
    }
  }
}
