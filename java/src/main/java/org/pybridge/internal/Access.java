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

  /** Notes that a field's floats are rounded decimals, which must not become integers. */
  void markRounded(Batch batch, String name);

  /** Whether one of the {@link #contents} was so marked, in this batch or one that it came from. */
  boolean isRounded(Object field);

  /** Notes a field's {@code Element}, so that a loader can compare its unit between workers. */
  void noteType(Batch batch, String name, Object element);

  /** What was noted for one of a batch's contents, or null. */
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
   * Claims the present contents of the foreign memory that was put into the batch, and returns
   * those claims. It throws {@link Overwritten} if they have changed under another batch's.
   */
  List<Claim> claim(Batch batch);

  /** Has {@link #claim} cover a batch whose foreign memory was added in another way. */
  void expectClaims(Batch batch);

  /** Closes the batch. Later use throws "This batch " and the reason. */
  void end(Batch batch, String reason);

  /** Throws unless the offsets end where the values do. */
  void checkWhole(Ragged ragged);

  /**
   * Returns a tensor that takes over a hold on the block, and keeps the array. Nothing is checked.
   */
  Tensor newTensor(DType dtype, long[] shape, long numel, Block block);

  /** Throws if the address is null, misaligned or a GPU's, unless there are no elements. */
  void checkAddress(long address, DType dtype, long numel);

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

  /** Releases the tensor, whoever owns it. Later use throws with the reason. */
  void release(Tensor tensor, String reason);

  void release(DeviceTensor tensor, String reason);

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
