package org.pybridge.internal.memory;

import java.util.Iterator;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * A batch's claim that some foreign memory keeps its contents. The memory's owner can still refill
 * it, so a {@link Sample} is kept, and compared when a new tensor claims some of the same bytes.
 * Any thread may call it.
 *
 * <ul>
 *   <li>Java may go on writing through a tensor that it has, until a loader <em>seals</em> the
 *       claim.
 *   <li>A claim ends with its block's last hold. A <em>kept</em> one lasts until {@link #letGo},
 *       and so does the owner's close, or the address could pass to other memory meanwhile.
 * </ul>
 */
@SuppressWarnings("try")
public final class Claim {
  /** An owner that only keeps memory reachable, so that nothing waits for its close. */
  public interface Keeper extends AutoCloseable {}

  /** Python, which may wait for its memory. It is kept only once that has changed, and briefly. */
  public interface Lender extends Keeper {}

  /** An owner of memory that only its tensor can reach, and that therefore needs no claim. */
  public interface Exclusive extends AutoCloseable {}

  /** Bounds the work where very many ranges overlap, as windows over one constant array do. */
  private static final int NEIGHBOURS = 32;

  private static final long LENDERS_PATIENCE_NANOS = 1_000_000_000;

  /** Its monitor guards every range and claim. */
  private static final TreeSet<Range> RANGES = new TreeSet<>();

  /** No range has more bytes, so one that starts this far before some memory ends before it. */
  private static long longest;

  /** The claims whose lenders wait, earliest first. */
  private static final Queue<Claim> OVERDUE = new ConcurrentLinkedQueue<>();

  static {
    Janitor.everyTick(
        () -> {
          while (!OVERDUE.isEmpty() && System.nanoTime() - OVERDUE.element().deadline > 0) {
            OVERDUE.remove().letGo();
          }
        });
  }

  /** What the claims on exactly the same bytes share. */
  private static final class Range implements Comparable<Range> {
    final long start;
    final long end;

    // Both are null until it is claimed.
    Sample sample;
    long[] words;

    int claims;
    boolean sealed;

    /** The batch of its first claim, which may have other views of the same bytes. */
    long batch;

    Range(long start, long end) {
      this.start = start;
      this.end = end;
    }

    @Override
    public int compareTo(Range other) {
      return start == other.start ? Long.compare(end, other.end) : Long.compare(start, other.start);
    }
  }

  private final boolean keepable;
  private final boolean lent;
  private Range range;
  private boolean counted;
  private boolean kept;
  private boolean ended;
  private AutoCloseable deferred;
  private long deadline;

  Claim(long address, long bytes, AutoCloseable owner) {
    range = new Range(address, address + bytes);
    keepable = owner == null || owner instanceof Keeper;
    lent = owner instanceof Lender;
  }

  /**
   * Claims the present contents for a batch, which any number but 0 stands for. Returns false if
   * they have changed under another batch's claim. The caller has a hold on the memory.
   */
  public boolean renew(long batch) {
    if (tryRenew(batch)) {
      return true;
    }
    Leases.sweepWithoutClosing(); // Python may have let go of the other batch.
    return tryRenew(batch);
  }

  /** From now on, any change is a fault. */
  public void seal() {
    synchronized (RANGES) {
      range.sealed = true;
    }
  }

  /** Whether the contents have changed since they were claimed. */
  public boolean isBroken() {
    synchronized (RANGES) {
      return counted && !ended && range.sample.differs(range.words, range.start, range.end);
    }
  }

  /** Keeps the claim, unless it has ended or its owner may be waited for. Says whether it did. */
  public boolean keep() {
    if (!keepable) {
      return false;
    }
    synchronized (RANGES) {
      kept |= !ended;
      return kept;
    }
  }

  /** Undoes {@link #keep}. It may close the owner. */
  public void letGo() {
    AutoCloseable owner;
    synchronized (RANGES) {
      kept = false;
      owner = deferred;
      deferred = null;
      leaveIfOver();
    }
    if (owner != null) {
      Leases.closeOutsideSweep(owner);
    }
  }

  /**
   * Ends the claim. Returns true if it has taken over the closing of the owner, which may be null.
   */
  boolean end(AutoCloseable owner) {
    synchronized (RANGES) {
      kept &= !lent || isBroken();
      ended = true;
      if (!kept) {
        leaveIfOver();
        return false;
      } else if (lent) {
        deadline = System.nanoTime() + LENDERS_PATIENCE_NANOS;
        OVERDUE.add(this);
      }
      deferred = owner;
      return true;
    }
  }

  private boolean tryRenew(long batch) {
    synchronized (RANGES) {
      if (ended) {
        return true;
      }
      Iterator<Range> before =
          RANGES.headSet(new Range(range.end, range.end), false).descendingIterator();
      boolean current = range.sealed;
      for (int seen = 0; seen < NEIGHBOURS && before.hasNext(); seen++) {
        Range other = before.next();
        if (other.start + longest <= range.start) {
          break;
        }
        current |= other == range;
        if (other.end > range.start && other.sample.differs(other.words, range.start, range.end)) {
          if (other.sealed || (!counted && other.batch != batch)) {
            return false;
          }
          other.sample.read(other.words, range.start, range.end);
        }
      }
      if (!counted) {
        join(batch);
      } else if (!current) {
        range.sample.read(range.words, range.start, range.end); // It is beyond the neighbours.
      }
      return true;
    }
  }

  private void join(long batch) {
    Range same = RANGES.ceiling(range);
    if (same != null && same.start == range.start && same.end == range.end) {
      range = same;
    } else {
      range.sample = new Sample(range.start, range.end - range.start);
      range.words = new long[range.sample.count];
      range.sample.read(range.words, range.start, range.end);
      range.batch = batch;
      longest = Math.max(RANGES.isEmpty() ? 0 : longest, range.end - range.start);
      RANGES.add(range);
    }
    range.claims++;
    counted = true;
  }

  private void leaveIfOver() {
    if (ended && counted) {
      counted = false;
      if (--range.claims == 0) {
        RANGES.remove(range);
      }
    }
  }
}
