package org.pybridge.internal.memory;

/** Where a batch gets its memory, and whose limit that memory counts against. */
public interface Allocator {
  /** For tensors and batches that no loader made. */
  Allocator UNLIMITED =
      bytes -> {
        Leases.sweepBefore(bytes);
        return Pool.SHARED.take(bytes);
      };

  /** The two tensors of a ragged field. */
  enum RaggedPart {
    VALUES,
    OFFSETS
  }

  /** A tensor whose block can be replaced by a larger one. */
  interface Growable {
    Block block();

    /** Copies the contents to {@code next}, and takes that block over even if it throws. */
    void move(Block next);

    /** Grows with no second block. Only for a block that passes {@link Pool#canEnlarge}. */
    void enlargeInPlace(Pool pool, long bytes);
  }

  /** Returns a block that the caller releases, waiting for room if need be. */
  Block allocate(long bytes);

  /** As {@link #allocate}, for a part of a ragged field. The block may be larger than asked. */
  default Block allocateGrowing(String field, RaggedPart part, long bytes) {
    return allocate(bytes);
  }

  /** As {@link #allocate}, for memory that no GPU will copy from, and so is not worth pinning. */
  default Block allocateUnpinned(long bytes) {
    return allocate(bytes);
  }

  /** The most bytes that {@link #pack} gives; 0 unless the batch goes to a GPU. */
  default long largestPack() {
    return 0;
  }

  /** As {@link #allocate}, but it never waits: the caller is about to release as many bytes. */
  default Block pack(long bytes) {
    return allocate(bytes);
  }

  /** Counts a block that was allocated elsewhere against the limit, waiting for room if need be. */
  default void adopt(Block block) {}

  /**
   * Says how many bytes the batch holds now, for a caller that frees blocks as it goes. Otherwise
   * every block that was ever allocated would count toward the size of the batch.
   */
  default void recount(long bytes) {}

  /** Whether the tensors that a source asks for are to record their {@link Writes}. */
  default boolean tracksWrites() {
    return Writes.areWanted();
  }

  /** Gives a tensor a block of at least {@code needed} bytes, and up to {@code wanted}. */
  default void enlarge(Growable tensor, long needed, long wanted) {
    tensor.move(allocate(wanted));
  }
}
