import java.nio.ByteBuffer;
import org.pybridge.Tensor;

/** Java filling {@code sets} batches' warm memory in turn, with no Python and no hand-off. */
public final class Limit {
  private final Work work;
  private final ByteBuffer[][] buffers;
  private final Tensor[][] tensors;

  public Limit(Work work, int sets) {
    this.work = work;
    buffers = new ByteBuffer[sets][work.buffers()];
    tensors = new Tensor[sets][work.buffers()];
    int bytes = (int) (4 * work.mostElements());
    for (int set = 0; set < sets; set++) {
      for (int i = 0; i < work.buffers(); i++) {
        buffers[set][i] = ByteBuffer.allocateDirect(bytes + 128).alignedSlice(64);
        tensors[set][i] = Tensor.zeros(work.dtype(), work.mostElements());
      }
    }
  }

  /** Returns the seconds that it takes through {@code FloatBuffer}. */
  public double throughBuffers(int count) {
    long start = System.nanoTime();
    for (int index = 0; index < count; index++) {
      ByteBuffer[] set = buffers[index % buffers.length];
      work.fill(index, (field, bytes) -> set[field]);
    }
    return (System.nanoTime() - start) / 1e9;
  }

  /** Returns the seconds that it takes through {@code Tensor}. */
  public double throughTensors(int count) {
    long start = System.nanoTime();
    for (int index = 0; index < count; index++) {
      for (Tensor tensor : tensors[index % tensors.length]) {
        work.fill(index, tensor);
      }
    }
    return (System.nanoTime() - start) / 1e9;
  }
}
