package org.pybridge.internal.column;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Bytes;

/**
 * The memory of one worker's stage, which counts under the loader's limit.
 *
 * <p>Buffers come from the allocator of the batch that is being made, and wait for room as its
 * tensors would. Some outlive that batch: the shuffle window, and the rest of a chunk. No other
 * worker can wait for those to be freed, so each worker may keep only an equal share of the limit.
 */
public final class Workspace {
  /** Buffers that are kept only to save time. They give way once half the share is in use. */
  public interface Spare {
    /** Closes some, and returns false if there were none. It is called within an allocation. */
    boolean giveWay();
  }

  /** What all the readers of one worker have in common, such as the bytes fetched from a store. */
  public interface Common {
    void close();
  }

  /** Whoever adds one removes it. */
  public final List<Spare> spares = new ArrayList<>();

  private final Set<Object> readers = new HashSet<>();
  private Common common;

  private final Budget budget;
  private final int workers;
  private Allocator allocator = Allocator.UNLIMITED;

  /** The bytes of all open buffers, and the part of them that is in the shuffle window. */
  private long live;

  private long window;

  /** The bytes that have passed to the batch that is being made. */
  private long given;

  /** What the budget was last told that this worker keeps. */
  private long kept;

  /** Makes one with no limit, for use outside a loader. */
  public Workspace() {
    this(new Budget(Long.MAX_VALUE), 1);
  }

  public Workspace(Budget budget, int workers) {
    this.budget = budget;
    this.workers = workers;
  }

  /** Keeps what is {@link #common} until this reader and all others have left. */
  public void join(Object reader) {
    readers.add(reader);
  }

  public void leave(Object reader) {
    if (readers.remove(reader) && readers.isEmpty() && common != null) {
      common.close();
      common = null;
    }
  }

  /** For a reader that has joined. The first to ask makes it. */
  public Common common(Supplier<Common> make) {
    common = common == null ? make.get() : common;
    return common;
  }

  /** Returns a buffer with arbitrary contents, which the caller closes. */
  public Buffer allocate(long bytes) {
    makeRoom(bytes);
    return adopt(allocator().allocate(bytes));
  }

  /** As {@link #allocate}, for memory that no batch takes over. */
  public Buffer allocateUnpinned(long bytes) {
    makeRoom(bytes);
    return adopt(allocator().allocateUnpinned(bytes));
  }

  /** Closes spare buffers until so many more bytes fit half the share, or there are none. */
  public void makeRoom(long bytes) {
    boolean more = true;
    while (more && bytes > share() / 2 - live) {
      more = spares.stream().anyMatch(Spare::giveWay);
    }
  }

  /** The loader's limit, beyond which no allocation succeeds. */
  public long limit() {
    return budget.limit();
  }

  /** The most that this worker may keep from one batch to the next. */
  public long share() {
    return budget.limit() / workers;
  }

  /** Throws before something is allocated that this worker could not keep. */
  public void checkShare(long bytes, String what, String remedy) {
    if (bytes > share()) {
      throw beyondShare(what + " has " + Bytes.format(bytes), remedy);
    }
  }

  /** The bytes of all open buffers. */
  public long bytes() {
    return live;
  }

  /** The same object for all the workers of a loader. */
  public Budget budget() {
    return budget;
  }

  /**
   * Returns a workspace for memory that the workers share, which counts toward the limit and toward
   * no worker's share. This worker allocates it now and calls {@link #endBatch}. The last to use it
   * frees it and calls {@link #end}.
   *
   * @param bytes all that the workers will then share, which must fit the limit
   */
  public Workspace forAllWorkers(long bytes, String what, String remedy) {
    if (bytes > limit()) {
      throw beyondShare(what + " have " + Bytes.format(bytes), remedy);
    }
    Workspace shared = new Workspace(budget, 1);
    shared.allocator = allocator;
    return shared;
  }

  public long windowBytes() {
    return window;
  }

  /** The current batch's allocator, which now knows what the batch holds. */
  public Allocator allocator() {
    allocator.recount(live - window + given);
    return allocator;
  }

  /** Takes over a hold on a block that {@link #allocator} has counted. */
  public Buffer adopt(Block block) {
    live += block.bytes();
    return new Buffer(this, block);
  }

  /** Returns a buffer for the shuffle window, which {@link #freeWindow} closes. */
  public Buffer allocateWindow(long bytes) {
    if (window + bytes > share()) {
      throw beyondShare(
          "The shuffle window needs more than " + Bytes.format(window),
          "Pass a smaller shuffle_buffer (the default makes 128 MiB)");
    }
    Buffer buffer = allocateUnpinned(bytes);
    window += bytes;
    keep(window);
    return buffer;
  }

  public void freeWindow(Buffer buffer) {
    window -= buffer.bytes();
    buffer.close();
    keep(window);
  }

  void freed(long bytes) {
    live -= bytes;
  }

  void passedToBatch(long bytes) {
    live -= bytes;
    given += bytes;
  }

  public void beginBatch(Allocator next) {
    allocator = next;
    given = 0;
    keep(window);
  }

  public void endBatch() {
    if (live > share()) {
      throw beyondShare(
          "A worker keeps %s of rows from one batch to the next".formatted(Bytes.format(live)),
          (window > 0 ? "Pass a smaller shuffle_buffer" : "Let the source make smaller batches")
              + ", use fewer workers or columns");
    }
    keep(live);
    allocator();
  }

  /** Called once every buffer is closed. */
  public void end() {
    keep(0);
  }

  private void keep(long bytes) {
    if (bytes != kept) {
      budget.addKept(bytes - kept);
      kept = bytes;
    }
  }

  private LoaderException beyondShare(String need, String remedy) {
    String each = ", or %s for each of its %d workers".formatted(Bytes.format(share()), workers);
    return new LoaderException(
        LoaderException.Kind.MEMORY_LIMIT,
        "%s, and this loader's memory_limit is %s%s. %s, or raise memory_limit."
            .formatted(need, Bytes.format(limit()), workers == 1 ? "" : each, remedy));
  }
}
