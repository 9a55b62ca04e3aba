import java.nio.ByteBuffer;
import org.pybridge.Tensor;

/** Java filling the same warm memory again and again, with no Python and no hand-off. */
public final class Limit {
  private final Work work;
  private final ByteBuffer[] buffers;
  private final Tensor[] tensors;

  public Limit(Work work) {
    this.work = work;
    buffers = new ByteBuffer[work.buffers()];
    tensors = new Tensor[work.buffers()];
    for (int i = 0; i < buffers.length; i++) {
      int bytes = (int) (4 * work.mostElements());
      buffers[i] = ByteBuffer.allocateDirect(bytes + 128).alignedSlice(64);
      tensors[i] = Tensor.zeros(work.dtype(), work.mostElements());
    }
  }

  /** Returns the seconds that it takes through {@code FloatBuffer}. */
  public double throughBuffers(int count) {
    long start = System.nanoTime();
    for (int index = 0; index < count; index++) {
      work.fill(index, (field, bytes) -> buffers[field]);
    }
    return (System.nanoTime() - start) / 1e9;
  }

  /** Returns the seconds that it takes through {@code Tensor}. */
  public double throughTensors(int count) {
    long start = System.nanoTime();
    for (int index = 0; index < count; index++) {
      for (Tensor tensor : tensors) {
        work.fill(index, tensor);
      }
    }
    return (System.nanoTime() - start) / 1e9;
  }
}
