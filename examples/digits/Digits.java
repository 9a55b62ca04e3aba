import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.zip.GZIPInputStream;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.RowSource;
import org.pybridge.Tensor;

/** Handwritten digits from a gzipped CSV file: on each line, 64 pixels from 0 to 16 and a label. */
public final class Digits implements RowSource {
  private static final int SIDE = 8;
  private static final int PIXELS = SIDE * SIDE;

  private final List<int[]> digits = new ArrayList<>();
  private final boolean training;

  /** Every fifth digit is held out. The others are for training, and only they are distorted. */
  public Digits(Path file, boolean training) throws IOException {
    this.training = training;
    try (var bytes = Files.newInputStream(file);
        var text = new InputStreamReader(new GZIPInputStream(bytes), StandardCharsets.US_ASCII)) {
      List<String> lines = new BufferedReader(text).lines().toList();
      for (int i = 0; i < lines.size(); i++) {
        if ((i % 5 != 0) == training) {
          digits.add(Arrays.stream(lines.get(i).split(",")).mapToInt(Integer::parseInt).toArray());
        }
      }
    }
  }

  @Override
  public long size() {
    return digits.size();
  }

  @Override
  public void fill(long[] rows, long seed, Batch batch) {
    Tensor images = batch.empty("image", DType.FLOAT32, rows.length, SIDE, SIDE);
    Tensor labels = batch.empty("label", DType.INT64, rows.length);
    var random = new SplittableRandom(seed);
    for (int i = 0; i < rows.length; i++) {
      int[] digit = digits.get((int) rows[i]);
      images.put((long) i * PIXELS, distort(digit, training ? 1 : 0, random));
      labels.putLong(i, digit[PIXELS]);
    }
  }

  /** Turns the digit about its centre and shifts it, by up to 0.2 radians and half a pixel. */
  private static float[] distort(int[] digit, double strength, SplittableRandom random) {
    double angle = strength * random.nextDouble(-0.2, 0.2);
    double right = strength * random.nextDouble(-0.5, 0.5);
    double down = strength * random.nextDouble(-0.5, 0.5);
    double cos = Math.cos(angle);
    double sin = Math.sin(angle);
    double centre = (SIDE - 1) / 2.0;
    float[] image = new float[PIXELS];
    for (int i = 0; i < PIXELS; i++) {
      double x = i % SIDE - centre;
      double y = i / SIDE - centre;
      double ink =
          inkAt(digit, centre + cos * x - sin * y - right, centre + sin * x + cos * y - down);
      image[i] = (float) (ink / 16);
    }
    return image;
  }

  /** Interpolates between the four nearest pixels. Outside the image there is no ink. */
  private static double inkAt(int[] digit, double x, double y) {
    int left = (int) Math.floor(x);
    int top = (int) Math.floor(y);
    double ink = 0;
    for (int row = Math.max(top, 0); row < Math.min(top + 2, SIDE); row++) {
      for (int column = Math.max(left, 0); column < Math.min(left + 2, SIDE); column++) {
        ink += digit[row * SIDE + column] * (1 - Math.abs(x - column)) * (1 - Math.abs(y - row));
      }
    }
    return ink;
  }
}
