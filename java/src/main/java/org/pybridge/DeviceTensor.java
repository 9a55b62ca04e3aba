package org.pybridge;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import org.pybridge.internal.Shapes;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.DeviceRanges;
import org.pybridge.internal.memory.Janitor;

/**
 * A row-major array in a GPU's memory, for passing to CUDA libraries. Java cannot read or write it.
 *
 * <p>Python's {@code to_java} lends one for a CUDA tensor, and its {@code from_java} takes one
 * over. Work on the memory belongs on {@link #stream}. Any thread may call it, and use after close,
 * hand-over or the end of a loan throws {@link IllegalStateException}.
 */
public final class DeviceTensor implements AutoCloseable {
  private final long address;
  private final int device;
  private final long stream;
  private final DType dtype;
  private final long[] shape;
  private final long numel;

  /** The block that closes the owner; or, once this handle has ended, the reason as a string. */
  private final AtomicReference<Object> state;

  private DeviceTensor(
      long address, int device, long stream, DType dtype, long[] shape, AutoCloseable owner) {
    this.address = address;
    this.device = device;
    this.stream = stream;
    this.dtype = dtype;
    this.shape = shape;
    numel = Shapes.numel(dtype, shape);
    Shapes.checkAligned(address, dtype, numel);
    state = new AtomicReference<>(DeviceRanges.open(address, numel * dtype.width, owner));
  }

  /**
   * Describes device memory by its address. Java cannot check that the memory is there.
   *
   * @param address the first element's device address, aligned for the dtype
   * @param device the GPU's index, as in torch's {@code cuda:0}
   * @param stream the {@code CUstream} on which the contents are written; 0 for the default stream
   * @param dtype the element type
   * @param shape the sizes
   * @param owner closed once, on any thread; may be null. After {@code from_java} that is when the
   *     last view is gone and the GPU has done the work queued until then. Before, it is when this
   *     handle is closed or collected. If this method throws, the owner is still the caller's.
   * @return a handle that the caller closes, or passes to {@code from_java}
   */
  public static DeviceTensor wrap(
      long address, int device, long stream, DType dtype, long[] shape, AutoCloseable owner) {
    if (device < 0) {
      throw new IllegalArgumentException(
          "The device " + device + " is negative. Pass a GPU's index, such as 0 for cuda:0.");
    }
    DeviceTensor tensor = new DeviceTensor(address, device, stream, dtype, shape.clone(), owner);
    AtomicReference<Object> state = tensor.state;
    Janitor.whenUnreachable(tensor, () -> release(state, "is unreachable."));
    return tensor;
  }

  /**
   * Returns the first element's device address. Nothing checks its use: queue work on it only until
   * this handle is closed, handed over or unreachable, or its loan ends.
   *
   * @return a {@code CUdeviceptr}
   */
  public long address() {
    checkUsable();
    return address;
  }

  /**
   * Returns the GPU's index.
   *
   * @return the index, as in torch's {@code cuda:0}
   */
  public int device() {
    checkUsable();
    return device;
  }

  /**
   * Returns the stream on which work is in order with the other side's.
   *
   * @return a {@code CUstream} or {@code cudaStream_t}; 0 is the default stream
   */
  public long stream() {
    checkUsable();
    return stream;
  }

  /**
   * Returns the element type.
   *
   * @return the dtype
   */
  public DType dtype() {
    return dtype;
  }

  /**
   * Returns the sizes.
   *
   * @return a copy of the shape
   */
  public long[] shape() {
    checkUsable();
    return shape.clone();
  }

  /**
   * Returns the number of elements.
   *
   * @return the product of the sizes
   */
  public long numel() {
    checkUsable();
    return numel;
  }

  /**
   * Closes the owner at once, with no wait for queued work. It does nothing after a hand-over or an
   * earlier close.
   */
  @Override
  public void close() {
    release("is closed. Use it before close().");
  }

  @Override
  public String toString() {
    return "DeviceTensor(" + dtype + Arrays.toString(shape) + " on cuda:" + device + ")";
  }

  /** Ends the hold, if it has not ended. Later use throws with this reason. */
  void release(String reason) {
    release(state, reason);
  }

  /** Ends Java's use, and passes the hold to the caller. */
  Block handOver() {
    Block block = end(state, "was handed over to Python. Finish with it before from_java.");
    if (block == null) {
      throw ended();
    }
    return block;
  }

  private static void release(AtomicReference<Object> state, String reason) {
    Block block = end(state, reason);
    if (block != null) {
      block.release();
    }
  }

  /** Returns the block to just one caller, and null to all others. */
  private static Block end(AtomicReference<Object> state, String reason) {
    return state.get() instanceof Block block && state.compareAndSet(block, reason) ? block : null;
  }

  private void checkUsable() {
    if (state.get() instanceof String) {
      throw ended();
    }
  }

  private IllegalStateException ended() {
    return new IllegalStateException(this + " " + state.get());
  }
}
