package org.pybridge.internal.python;

import org.pybridge.internal.Overwritten;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.engine.Engine;
import org.pybridge.internal.engine.Epoch;
import org.pybridge.internal.engine.Starvation;
import org.pybridge.internal.engine.Trail;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.wire.Failure;
import org.pybridge.internal.wire.Layout;
import org.pybridge.internal.wire.Parcel;

/**
 * Python's end of an epoch. One thread at a time calls it, except for {@link #cancel}.
 *
 * <p>A batch costs one call, {@link #take}, which writes to a buffer of Python's: a status, and
 * then the parcel's words. The buffer is only written during that call.
 */
public final class HandOff {
  // Statuses. Python clears the word when it has dealt with one.
  private static final long NOTHING = 0;
  private static final long TAKEN = 1;
  private static final long TAKEN_WITH_NEW_SHAPES = 2;
  private static final long NEW_LAYOUT_WAITS = 3;

  /** A batch that comes this soon is cheaper to spin for than to park and be woken for. */
  private static final long SPIN_NANOS = 500_000;

  /** Made beforehand, since {@link #take} must work on a full heap. */
  @SuppressWarnings("StaticAssignmentOfThrowable")
  private static final Overwritten OVERWRITTEN = Overwritten.of("A queued batch");

  private final Engine engine;
  private final Epoch epoch;
  private final Starvation starvation;
  private final long started = System.nanoTime();

  /** The address of Python's buffer. */
  private long buffer;

  /** The layout that Python was last told to fetch, and the one that its buffer is sized for. */
  private Layout offered;

  private Layout accepted;

  /** The words of the last batch taken, to tell whether the shapes have changed. */
  private long[] previous;

  /** How long Python has waited for the next batch so far. */
  private long waited;

  /** How long it waited for the last batch that it took. */
  private long lastWait;

  private HandOff(Engine engine, Epoch epoch) {
    this.engine = engine;
    this.epoch = epoch;
    this.starvation = new Starvation(epoch);
  }

  /** Starts an epoch, and cancels the engine's previous one. */
  public static HandOff begin(Engine engine, Plan plan) {
    return new HandOff(engine, engine.begin(plan));
  }

  /** Returns the slot of a lease whose end cancels the epoch. Python ties it to its iterator. */
  public int lease() {
    return Leases.open(epoch::cancel);
  }

  /** Accepts the {@link #offeredLayout}, with a buffer that is large enough for its words. */
  public void useBuffer(long address) {
    buffer = address;
    accepted = offered;
    previous = null;
  }

  /** Returns null, and fails the epoch, if the heap is too full to describe it. */
  public String offeredLayout() {
    try {
      return offered.toJson();
    } catch (OutOfMemoryError e) {
      epoch.abort(e);
      return null;
    }
  }

  /** Returns true if it took a batch shaped like the last one. Otherwise see the status. */
  public boolean take() {
    Epoch.Head head = epoch.head();
    if (head == Epoch.Head.PENDING) {
      head = waitFor(waited == 0 && lastWait < SPIN_NANOS ? SPIN_NANOS : 0, true);
    }
    Parcel parcel = head == Epoch.Head.READY ? epoch.peek() : null;
    long status = parcel == null ? NOTHING : write(parcel);
    RawMemory.putLong(buffer, status);
    return status == TAKEN;
  }

  /** Returns the ordinal of an {@link Epoch.Head}, without asking a worker for anything. */
  @SuppressWarnings("EnumOrdinal")
  public int peek() {
    return epoch.head().ordinal();
  }

  /** As {@link #peek}, but asks for the batch and waits a while. */
  @SuppressWarnings("EnumOrdinal")
  public int waitUpTo(long nanos) {
    engine.interruptStuckWorkers(System.nanoTime() - started);
    return waitFor(nanos, false).ordinal();
  }

  /** Says why the next batch cannot fit beside what Python holds; null if it can. */
  public String starvation() {
    return starvation.check(waited);
  }

  public Failure failure() {
    return Failure.of(epoch.failure(), engine.mask);
  }

  public boolean isReplaying() {
    return epoch.isReplaying();
  }

  public boolean isQuiet() {
    return epoch.isQuiet();
  }

  public Trail trail() {
    return epoch.trail;
  }

  /**
   * As {@link Trail#digest}, less its lowest three bits. The last of the batches may be the head,
   * if that is ready.
   */
  public long digest(long batches) {
    Parcel head = epoch.peek();
    return epoch.trail.digest(batches, head == null ? 0 : head.fingerprint) & ~7;
  }

  /**
   * What the vote needs, in one call: the {@link #peek} that follows so many batches, added to the
   * {@link #digest} of those and of the next, if that is ready.
   */
  @SuppressWarnings("EnumOrdinal")
  public long outlook(long batches) {
    Epoch.Head head = epoch.trail.taken() > batches ? Epoch.Head.READY : epoch.head();
    return digest(head == Epoch.Head.READY ? batches + 1 : batches) | head.ordinal();
  }

  public void cancel() {
    epoch.cancel();
  }

  private Epoch.Head waitFor(long nanos, boolean spin) {
    long start = System.nanoTime();
    Epoch.Head head = epoch.await(start + nanos, spin);
    long elapsed = System.nanoTime() - start;
    waited += elapsed;
    engine.countWait(elapsed);
    return head;
  }

  @SuppressWarnings("ReferenceEquality") // Equal layouts are nearly always the same object.
  private long write(Parcel parcel) {
    if (parcel.layout != accepted) {
      if (!parcel.layout.equals(accepted)) {
        offered = parcel.layout;
        return NEW_LAYOUT_WAITS;
      }
      accepted = parcel.layout;
    }
    if (parcel.isOverwritten()) {
      epoch.abort(OVERWRITTEN);
      return NOTHING;
    } else if (!epoch.take(parcel)) {
      return NOTHING;
    }
    RawMemory.copyIn(parcel.words(), 0, parcel.words().length, buffer + Long.BYTES);
    boolean sameShapes = parcel.hasShapesOf(previous);
    previous = parcel.words();
    engine.countBatch(parcel.payload);
    lastWait = waited;
    waited = 0;
    return sameShapes ? TAKEN : TAKEN_WITH_NEW_SHAPES;
  }
}
