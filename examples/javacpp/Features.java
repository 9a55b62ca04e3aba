import org.bytedeco.javacpp.FloatPointer;

/** A producer from before pybridge: three batches of 443 features a row, and then null. */
public final class Features {
  private int made;

  public FloatPointer nextBatch() {
    if (made == 3) {
      return null;
    }
    made++;
    FloatPointer rows = new FloatPointer(1000L * 443).zero();
    return rows.put(0, (float) made);
  }
}
