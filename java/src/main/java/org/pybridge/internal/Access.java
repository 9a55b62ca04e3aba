package org.pybridge.internal;

import java.util.List;
import java.util.Map;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.DeviceTensor;
import org.pybridge.JdbcSource;
import org.pybridge.Ragged;
import org.pybridge.Shard;
import org.pybridge.Tensor;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Claim;
import org.pybridge.internal.memory.Writes;

/**
 * The one way from the internal packages to the package-private members of the public types.
 *
 * <p>{@code org.pybridge.Insides} implements it. {@link #INSIDES} is a constant, so the JIT inlines
 * these calls.
 */
public interface Access {
  Access INSIDES = load();

  /** The bytes of one element. */
  int width(DType dtype);

  /** Whether there are several shards, and the source never asked which this is. */
  boolean wasIgnored(Shard shard);

  /** Returns an empty batch whose fields get their memory from the allocator. */
  Batch newBatch(Allocator allocator);

  /**
   * The live map of fields, each a {@link Tensor}, {@link Ragged} or {@link TextRows}. The caller
   * holds the batch's monitor.
   */
  Map<String, Object> contents(Batch batch);

  Allocator allocator(Batch batch);

  /**
   * Notes what a reader of ours found for a field's values.
   *
   * @param element their {@code Element}, so that a loader can compare its unit between workers
   * @param rounded whether they are rounded decimals, which must not become integers
   */
  void note(Batch batch, String name, Object element, boolean rounded);

  /**
   * Whether one of the {@link #contents} was noted as rounded, in this batch or one that it came
   * from.
   */
  boolean isRounded(Object field);

  /** The element that was noted for one of a batch's contents, or null. */
  Object notedType(Object field);

  /** The rows of the first field that has any, or 0. */
  long rows(Batch batch);

  /**
   * Adds a tensor that is already counted and has no owner, and takes it over even if it throws.
   */
  void add(Batch batch, String name, Tensor tensor);

  /** Adds a ragged field made of two tensors, and takes them over even if it throws. */
  void addRagged(Batch batch, String name, Tensor values, Tensor offsets);

  /**
   * Claims the present contents of the batch's foreign memory, and returns those claims. It throws
   * {@link Overwritten} if they have changed under another batch's.
   *
   * @param always whether to look even if {@link Batch#put} has added no such memory
   */
  List<Claim> claim(Batch batch, boolean always);

  /** Closes the batch. Later use throws "This batch " and the reason. */
  void end(Batch batch, String reason);

  /** Throws unless the offsets end where the values do. */
  void checkWhole(Ragged ragged);

  /**
   * Returns a tensor that takes over a hold on the block, and keeps the array. Nothing is checked.
   */
  Tensor newTensor(DType dtype, long[] shape, long numel, Block block);

  /** Throws if the tensor is closed or handed over. */
  void checkUsable(Tensor tensor);

  /**
   * The address, unchecked. Unlike {@link Tensor#address}, it does not send the tensor through the
   * quarantine when it is closed, so the caller must not pass it to another thread.
   */
  long address(Tensor tensor);

  /** The bytes of the elements, unchecked. */
  long bytes(Tensor tensor);

  /** The shape itself, unchecked. The caller must not change it. */
  long[] sizes(Tensor tensor);

  /** The elements that are known never to have been written, or null. */
  Writes.Missing unwritten(Tensor tensor);

  /** Whether any element was written. Wrapped memory counts as written unless it is all zeros. */
  boolean wasWritten(Tensor tensor);

  /** Whether it is a ragged field's values or offsets. */
  boolean isRaggedPart(Tensor tensor);

  /** The block of a usable tensor, with no hold for the caller. */
  Block block(Tensor tensor);

  /** Returns a further hold on the tensor's block, which the caller releases. */
  Block retain(Tensor tensor);

  /** Ends Java's use of the tensor, and passes its hold to the caller. */
  Block handOver(Tensor tensor);

  Block handOver(DeviceTensor tensor);

  /**
   * Makes each access take a hold, so that a release is safe while other threads use the tensor. It
   * must be called before another thread can see the tensor.
   */
  void guard(Tensor tensor);

  /** Releases a tensor or a device tensor, whoever owns it. Later use throws with the reason. */
  void release(Object handle, String reason);

  /** By reflection, since any direct way to the implementation would be a public member. */
  private static Access load() {
    try {
      var constructor =
          Class.forName(Tensor.class.getPackageName() + ".Insides").getDeclaredConstructor();
      constructor.setAccessible(true);
      return (Access) constructor.newInstance();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "The class path mixes two versions of pybridge, or has only a part of its jar. Keep one"
              + " whole jar.",
          e);
    }
  }

  /** Its {@code Dataset}. */
  Object dataset(JdbcSource source);
}
