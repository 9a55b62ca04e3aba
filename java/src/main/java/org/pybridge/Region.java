package org.pybridge;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.util.Objects;
import org.pybridge.internal.Elements;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Janitor;
import org.pybridge.internal.memory.Marks;
import org.pybridge.internal.memory.Pool;
import org.pybridge.internal.memory.Quarantine;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.memory.Writes;

/**
 * A tensor's hold on its memory, and the checks before each access.
 *
 * <ul>
 *   <li>It has one hold on its block, which ends once: by release, by hand-over, or when it is
 *       unreachable. Every access keeps it reachable until the access is done.
 *   <li>The usual check reads plain fields, so the JIT can lift it out of a loop. Another thread
 *       that is still running may therefore not see that the tensor was closed. {@link
 *       #multiThreaded} records that there may be such a thread, and the memory then goes through
 *       the {@link Quarantine}.
 *   <li>A <em>guarded</em> region, as for memory that Python lends, takes a hold for each access
 *       instead. That is slower, and safe against any thread.
 *   <li>A <em>tracked</em> region records its {@link Writes}. It does so in the slow check, so that
 *       the others pay nothing for it.
 *   <li>Any other that starts with arbitrary bytes has {@link Marks}. They show the writes that
 *       {@link #enter} does not see: single elements of four bytes or more, and any through its
 *       address.
 * </ul>
 */
abstract class Region {
  private static final String CLOSED = "is closed. Keep it, and its batch, open while you use it.";

  final DType dtype;
  long numel;
  long address;

  /** The batch or ragged field that will release it, or null. */
  Object owner;

  private Block block;

  /** The elements that the block has room for. */
  private long capacity;

  private final Thread creator = Thread.currentThread();
  private final int failuresBefore = Quarantine.failures();

  /**
   * The bound of the fast check: {@link #numel}, or 0 to force the slow one if ended, guarded or
   * tracked. It lags behind appends until the next slow check.
   */
  private long fastLimit;

  /** The thread that may append with no other check, or null. */
  private Thread appender;

  /** Whether its address has gone to code that may have passed it to any thread. */
  private boolean exposed;

  /** Whether a thread other than {@link #creator} has used it. */
  private boolean multiThreaded;

  private boolean guarded;

  /** Whether a {@code ByteBuffer} over it exists, whose accesses no guard can see. */
  private boolean buffered;

  /** Why it can no longer be used, or null. */
  private String ended;

  private Orphan orphan;

  /** Null unless it is tracked. */
  private Writes writes;

  private boolean marked;

  /** Whether {@link #enter} has seen a write at all, and one to the last element. */
  private boolean written;

  private boolean endWritten;

  /** A write that ends here or before changes neither, and so costs one comparison. */
  private long unnotedUpTo;

  /** Whether its address has gone to code that may write through it. */
  private boolean bypassed;

  Region(DType dtype, long numel, Block block) {
    this.dtype = dtype;
    this.numel = numel;
    this.fastLimit = numel;
    use(block);
  }

  final long bytes() {
    return numel * dtype.width;
  }

  final Block block() {
    checkUsable();
    return block;
  }

  final void checkUsable() {
    if (ended != null) {
      throw new IllegalStateException(this + " " + ended);
    }
  }

  final boolean passesFastCheck(long offset, int count) {
    return offset >= 0
        && offset <= fastLimit - count
        && (multiThreaded || creator == Thread.currentThread());
  }

  final void putWhole(Primitive type, long index, long value) {
    type.checkWrite(dtype);
    Elements.putWhole(dtype, enter(index, 1, true), value);
    leave();
  }

  final void putReal(Primitive type, long index, double value) {
    type.checkWrite(dtype);
    Elements.putReal(dtype, enter(index, 1, true), value);
    leave();
  }

  final long getWhole(Primitive type, long index) {
    type.checkRead(dtype);
    long value = Elements.getWhole(dtype, enter(index, 1, false));
    leave();
    return value;
  }

  final double getReal(Primitive type, long index) {
    type.checkRead(dtype);
    double value = Elements.getReal(dtype, enter(index, 1, false));
    leave();
    return value;
  }

  final void write(Primitive type, long offset, Object array, int from, int length) {
    Objects.checkFromIndexSize(from, length, Array.getLength(array));
    type.checkWrite(dtype);
    long at = enter(offset, length, true);
    try {
      if (type.copies(dtype)) {
        RawMemory.copyIn(array, from, length, at);
      } else {
        Elements.convertIn(array, from, length, dtype, at);
      }
    } finally {
      leave();
    }
  }

  /** Copies elements from a region whose dtype {@link Primitive#converts} to this one's. */
  final void copyFrom(Region source, long from, long offset, long count) {
    for (long done = 0; done < count; done += Integer.MAX_VALUE) {
      int length = (int) Math.min(count - done, Integer.MAX_VALUE);
      long origin = source.enter(from + done, length, false);
      try {
        long at = enter(offset + done, length, true);
        try {
          Elements.convert(source.dtype, origin, length, dtype, at);
        } finally {
          leave();
        }
      } finally {
        source.leave();
      }
    }
  }

  final void read(Primitive type, long offset, Object array, int from, int length) {
    Objects.checkFromIndexSize(from, length, Array.getLength(array));
    type.checkRead(dtype);
    long at = enter(offset, length, false);
    try {
      if (type.copies(dtype)) {
        RawMemory.copyOut(at, array, from, length);
      } else {
        Elements.convertOut(dtype, at, array, from, length);
      }
    } finally {
      leave();
    }
  }

  /** Returns the address for outside code, which may pass it to any thread. */
  final synchronized long expose() {
    checkUsable();
    allowUntrackedWrites();
    exposed = true;
    multiThreaded |= creator != Thread.currentThread();
    return address;
  }

  final synchronized long exposeToBuffer() {
    buffered = true;
    return expose();
  }

  /** Makes every access take a hold. It must be called before another thread can see the region. */
  final void guard() {
    guarded = true;
    fastLimit = 0;
  }

  /** Starts to record writes, before anyone else can see the region. It must never grow. */
  final void track() {
    writes = new Writes(address, dtype.width, numel);
    fastLimit = 0;
  }

  /** Marks the ends of a new region. */
  final void mark() {
    Marks.set(address, bytes());
    marked = true;
  }

  /** Sets every element of a new region to zero. */
  final void zero() {
    RawMemory.zero(address, bytes());
    marked = false;
    if (writes != null) {
      writes.noteZeroed();
    }
  }

  /** Must come before the address goes to Python, or to other code that may write through it. */
  final void allowUntrackedWrites() {
    bypassed = true;
    if (writes != null) {
      synchronized (this) {
        if (ended == null) {
          writes.expose(numel);
        }
      }
    }
  }

  /** If it is not tracked, this knows only of the last element. */
  final synchronized Writes.Missing unwritten() {
    checkUsable();
    if (writes != null) {
      return writes.missing(numel);
    } else if (!marked || endWritten || numel == 0) {
      return null;
    }
    long span = Math.max(dtype.width, Marks.PROVING_BYTES);
    boolean missing =
        seesAllWrites() || (bytes() >= span && Marks.survive(address, bytes() - span, span));
    return missing ? new Writes.Missing(numel - 1, 1) : null;
  }

  final synchronized boolean wasWritten() {
    checkUsable();
    if (writes != null) {
      return writes.any(numel);
    } else if (written) {
      return numel > 0;
    }
    return marked
        ? !Marks.survive(address, 0, Math.min(bytes(), Long.BYTES))
        : Writes.anySet(address, bytes());
  }

  private boolean seesAllWrites() {
    return dtype.width < Marks.PROVING_BYTES && !bypassed;
  }

  /** Whether this thread may write that many more elements, with no further check. */
  final boolean hasRoom(int more) {
    return appender == Thread.currentThread() && more <= capacity - numel;
  }

  /** Lets {@link #hasRoom} pass for this thread, which must have been through the slow check. */
  final synchronized void allowAppends() {
    appender = checksQuickly() ? Thread.currentThread() : null;
  }

  /** Makes room for more elements, which may move the memory. */
  final void reserve(long more, Allocator allocator) {
    long needed = (numel + more) * dtype.width;
    if (needed > block.bytes()) {
      allocator.enlarge(new Growth(), needed, Math.max(needed, Math.max(256, 2 * block.bytes())));
    }
  }

  /** Sets the number of elements, which must fit the block. */
  final void resize(long count) {
    if (count != numel) {
      endWritten = true; // A new end has no mark.
    }
    numel = count;
    fastLimit = checksQuickly() ? count : 0;
  }

  private boolean checksQuickly() {
    return !guarded && ended == null && writes == null;
  }

  final synchronized void releaseWhenUnreachable() {
    if (orphan == null && ended == null) {
      orphan = new Orphan(block);
      orphan.registration = Janitor.whenUnreachable(this, orphan);
    }
  }

  final void release() {
    release(CLOSED);
  }

  /** Ends the hold, if it has not ended. Later use throws with this reason. */
  final void release(String reason) {
    if (!end(reason)) {
      return;
    }
    block.unclaim();
    boolean others = multiThreaded || creator != Thread.currentThread();
    if (guarded && buffered) {
      block.leaveToCollector(this);
    } else if (!guarded && (exposed || others)) {
      Quarantine.release(this, block, others, failuresBefore);
    } else {
      block.release();
    }
  }

  /** Ends Java's use, and passes the hold to the caller. */
  final Block handOver() {
    if (!end("was handed over to Python. Finish with a tensor before nextBatch or fill returns.")) {
      checkUsable();
    }
    return block;
  }

  /** Returns a further hold, which the caller releases. */
  final synchronized Block retain() {
    if (ended != null || !block.tryRetain()) {
      throw new IllegalStateException(this + " " + (ended == null ? CLOSED : ended));
    }
    return block;
  }

  private synchronized boolean end(String reason) {
    if (ended != null) {
      return false;
    }
    ended = reason;
    fastLimit = 0;
    appender = null;
    if (orphan != null) {
      orphan.block = null;
      orphan.registration.clean();
    }
    return true;
  }

  private void use(Block next) {
    block = next;
    address = next.address();
    capacity = next.bytes() >> Integer.numberOfTrailingZeros(dtype.width);
    if (orphan != null) {
      orphan.block = next;
    }
  }

  /** Returns the address of element {@code offset}. A {@link #leave} must follow. */
  private long enter(long offset, int count, boolean writing) {
    if (fastLimit == 0 || !passesFastCheck(offset, count)) {
      checkSlowly(offset, count, writing);
    }
    if (writing && offset + count > unnotedUpTo) {
      noteWrite(offset, count);
    }
    return address + offset * dtype.width;
  }

  private void noteWrite(long offset, int count) {
    if (count > 0) {
      written = true;
      unnotedUpTo = numel - 1;
      if (offset + count == numel) {
        endWritten = true;
      }
    }
  }

  /**
   * The slow check: throws, or notes a second thread or a write, or takes the hold of a guarded
   * access.
   */
  private synchronized void checkSlowly(long offset, int count, boolean writing) {
    checkUsable();
    if (offset < 0 || offset > numel - count) {
      String range = count == 1 ? "Index " + offset : count + " elements from index " + offset;
      throw new IndexOutOfBoundsException(
          "%s: out of bounds for %s, which has %d elements.".formatted(range, this, numel));
    }
    multiThreaded |= creator != Thread.currentThread();
    resize(numel);
    if (guarded) {
      retain();
    } else if (writing && writes != null) {
      writes.note(offset, count);
    }
  }

  @SuppressWarnings(
      "ReachabilityFenceUsage") // Callers have it in a finally block where one can throw.
  private void leave() {
    if (guarded) {
      block.release();
    }
    Reference.reachabilityFence(this);
  }

  /** A separate object, since an interface's methods on the region would be public on a tensor. */
  private final class Growth implements Allocator.Growable {
    @Override
    public Block block() {
      return Region.this.block();
    }

    @Override
    public void move(Block next) {
      Block unused = next;
      try {
        synchronized (Region.this) {
          checkUsable();
          RawMemory.copy(address, next.address(), bytes());
          unused = block;
          use(next);
        }
      } finally {
        unused.release();
      }
    }

    @Override
    public void enlargeInPlace(Pool pool, long bytes) {
      synchronized (Region.this) {
        use(pool.enlarge(block(), bytes));
      }
    }
  }

  /** Releases the block of a region that was dropped unclosed. */
  private static final class Orphan implements Runnable {
    volatile Block block;
    Cleaner.Cleanable registration;

    Orphan(Block block) {
      this.block = block;
    }

    @Override
    public void run() {
      if (block != null) {
        block.release();
      }
    }
  }
}
