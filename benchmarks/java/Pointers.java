import java.nio.ByteBuffer;
import org.bytedeco.javacpp.FloatPointer;

/** The Java side of the hand-written recipe. */
public final class Pointers {
  private final Work work;
  private final ByteBuffer[] reused;
  private final FloatPointer[] kept;
  private final long[] addressesAndSizes;

  public Pointers(Work work) {
    this.work = work;
    reused = new ByteBuffer[work.buffers()];
    kept = new FloatPointer[work.buffers()];
    addressesAndSizes = new long[2 * work.buffers()];
  }

  /** The recipe: a new pointer, which Python closes. */
  public FloatPointer one(int index) {
    return several(index)[0];
  }

  public FloatPointer[] several(int index) {
    FloatPointer[] pointers = new FloatPointer[work.buffers()];
    work.fill(
        index,
        (field, bytes) -> {
          pointers[field] = new FloatPointer((long) bytes / 4);
          return pointers[field].asByteBuffer();
        });
    return pointers;
  }

  /** Refills the same pointers. Returns whether {@link #addressesAndSizes} has changed. */
  public boolean refill(int index) {
    boolean[] changed = {false};
    work.fill(
        index,
        (field, bytes) -> {
          if (kept[field] == null) {
            kept[field] = new FloatPointer(work.mostElements());
            reused[field] = kept[field].asByteBuffer();
            addressesAndSizes[2 * field] = kept[field].address();
          }
          changed[0] |= addressesAndSizes[2 * field + 1] != bytes / 4;
          addressesAndSizes[2 * field + 1] = bytes / 4;
          return reused[field];
        });
    return changed[0];
  }

  public long[] addressesAndSizes() {
    return addressesAndSizes;
  }
}
