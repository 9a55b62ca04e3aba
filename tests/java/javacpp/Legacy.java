import java.util.ArrayList;
import java.util.List;
import org.bytedeco.javacpp.FloatPointer;

/** A producer that knows nothing of pybridge. With a ring, it refills that many pointers. */
public final class Legacy {
  public static final List<FloatPointer> MADE = new ArrayList<>();

  private final int count;
  private final int width;
  private final FloatPointer[] ring;
  private int next;

  public Legacy(int count, int width, int ring) {
    this.count = count;
    this.width = width;
    this.ring = new FloatPointer[ring];
    MADE.clear();
  }

  public FloatPointer nextBatch() {
    if (next == count) {
      return null;
    }
    FloatPointer pointer = ring.length == 0 ? null : ring[next % ring.length];
    if (pointer == null) {
      pointer = new FloatPointer(width);
      MADE.add(pointer);
      if (ring.length > 0) {
        ring[next % ring.length] = pointer;
      }
    }
    return pointer.put(0, (float) next).put(width - 1, (float) next++);
  }

  /** Its second call throws an error. */
  public static final class Failing {
    private final Legacy batches = new Legacy(1, 7, 0);

    public FloatPointer nextBatch() {
      FloatPointer pointer = batches.nextBatch();
      if (pointer == null) {
        throw new AssertionError("the second call");
      }
      return pointer;
    }
  }
}
