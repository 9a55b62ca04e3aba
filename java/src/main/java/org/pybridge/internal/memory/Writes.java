package org.pybridge.internal.memory;

import java.util.BitSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Which elements of one tensor have been written, for a loader with {@code check=True}. Any thread
 * may call it, while the tensor is open.
 *
 * <p>The tensor's own methods {@link #note} each write. A write through its address cannot be seen,
 * so before that is given out, the elements not yet written get <em>noise</em>: random bytes, new
 * for each tensor. Eight bytes in a row that still hold their noise were never written, since data
 * matches them by a chance of 2^-64. A shorter run proves nothing, and counts as written.
 */
public final class Writes {
  /** The elements that were never written: the flat index of the first, and how many there are. */
  public record Missing(long first, long count) {}

  private static final int PAGE = 1 << 16;
  private static final int PROVING_BYTES = 8;

  /** Stands for every page that is wholly written, so that a large tensor needs little heap. */
  private static final BitSet FULL = new BitSet();

  /** The workers that are in an epoch of a loader that checks. */
  private static final AtomicInteger CHECKING = new AtomicInteger();

  /** On a worker in an epoch, whether its loader checks. */
  private static final ThreadLocal<Boolean> CHECKS_HERE = new ThreadLocal<>();

  static {
    FULL.set(0, PAGE);
  }

  private final long address;
  private final int width;

  /** A bit for each element that was noted. A page with none is null. */
  private final BitSet[] pages;

  private final long seed = ThreadLocalRandom.current().nextLong();
  private boolean zeroed;
  private boolean exposed;

  public Writes(long address, int width, long numel) {
    this.address = address;
    this.width = width;
    pages = new BitSet[Math.toIntExact(numel / PAGE + 1)];
  }

  /** A worker calls it as it starts an epoch, and then always {@link #endEpoch}. */
  public static void beginEpoch(boolean checks) {
    CHECKING.addAndGet(checks ? 1 : 0);
    CHECKS_HERE.set(checks);
  }

  public static void endEpoch(boolean checks) {
    CHECKING.addAndGet(checks ? -1 : 0);
    CHECKS_HERE.remove();
  }

  /**
   * Whether a tensor that this thread makes outside a loader's batch may end up in a checked one. A
   * source can use any thread, so only the workers of other loaders are ruled out.
   */
  public static boolean areWanted() {
    return CHECKING.get() > 0 && !Boolean.FALSE.equals(CHECKS_HERE.get());
  }

  /** Whether any of these bytes is not zero. */
  public static boolean anySet(long address, long bytes) {
    for (long i = 0; i < bytes; i++) {
      if (RawMemory.getByte(address + i) != 0) {
        return true;
      }
    }
    return false;
  }

  /** Records that the tensor starts as zeros, so that nothing is missing from it. */
  public synchronized void noteZeroed() {
    zeroed = true;
  }

  /** Records a write. It comes before the write, so that {@link #expose} cannot undo that. */
  @SuppressWarnings("ReferenceEquality")
  public synchronized void note(long offset, long count) {
    for (long at = offset, end = offset + count; at < end; ) {
      int page = (int) (at / PAGE);
      int from = (int) (at % PAGE);
      int to = (int) Math.min(PAGE, from + end - at);
      if (pages[page] != FULL) {
        BitSet bits = pages[page] == null ? new BitSet() : pages[page];
        bits.set(from, to);
        pages[page] = to == PAGE && bits.nextClearBit(0) == PAGE ? FULL : bits;
      }
      at += to - from;
    }
  }

  /** Must come before anyone else gets the address. */
  public synchronized void expose(long numel) {
    if (!exposed && !zeroed) {
      for (long i = nextUnnoted(0, numel); i < numel; i = nextUnnoted(i + 1, numel)) {
        for (long at = i * width; at < (i + 1) * width; at++) {
          RawMemory.putByte(address + at, noise(at));
        }
      }
    }
    exposed = true;
  }

  /** What is missing among the first {@code numel} elements, or null if nothing is. */
  public synchronized Missing missing(long numel) {
    long first = -1;
    long count = 0;
    long start = zeroed ? numel : nextUnnoted(0, numel);
    while (start < numel) {
      long end = start;
      while (end < numel && isUntouched(end)) {
        end++;
      }
      if (!exposed || (end - start) * width >= PROVING_BYTES) {
        first = first < 0 ? start : first;
        count += end - start;
      }
      start = nextUnnoted(end + 1, numel);
    }
    return count == 0 ? null : new Missing(first, count);
  }

  /** Whether any of the first {@code numel} elements was written. */
  public synchronized boolean any(long numel) {
    for (long i = 0; i < numel; i++) {
      if (!isUntouched(i)) {
        return true;
      }
    }
    return false;
  }

  private boolean isUntouched(long index) {
    BitSet bits = pages[(int) (index / PAGE)];
    if (bits != null && bits.get((int) (index % PAGE))) {
      return false;
    }
    for (long at = index * width; exposed && at < (index + 1) * width; at++) {
      if (RawMemory.getByte(address + at) != (zeroed ? 0 : noise(at))) {
        return false;
      }
    }
    return true;
  }

  /** The first element from {@code from} on that was not noted; at least {@code numel} if none. */
  private long nextUnnoted(long from, long numel) {
    long at = from;
    while (at < numel) {
      BitSet bits = pages[(int) (at / PAGE)];
      int next = bits == null ? (int) (at % PAGE) : bits.nextClearBit((int) (at % PAGE));
      at += next - at % PAGE;
      if (next < PAGE) {
        break;
      }
    }
    return at;
  }

  /** A byte of SplitMix64's output. */
  private byte noise(long at) {
    long z = seed + (at >>> 3) * 0x9e3779b97f4a7c15L;
    z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return (byte) ((z ^ (z >>> 31)) >>> ((at & 7) * Byte.SIZE));
  }
}
