package org.pybridge;

import org.pybridge.internal.Budget;
import org.pybridge.internal.Bytes;
import org.pybridge.internal.Leases;
import org.pybridge.internal.RawMemory;

/**
 * Python's end of an epoch. One thread at a time calls it, except for {@link #cancel}.
 *
 * <p>A batch costs one call, {@link #take}, which writes to a buffer of Python's: a status, and
 * then the parcel's words. The buffer is only written during that call.
 */
final class HandOff {
  // Statuses. Python clears the word when it has dealt with one.
  private static final long NOTHING = 0;
  private static final long TAKEN = 1;
  private static final long TAKEN_WITH_NEW_SHAPES = 2;
  private static final long NEW_LAYOUT_WAITS = 3;

  /** Parking, and being woken, costs both threads more than a batch that comes this soon. */
  private static final long SPIN_NANOS = 500_000;

  private final Engine engine;
  private final Epoch epoch;
  private final long started = System.nanoTime();
  private long buffer;
  private Layout offered;
  private Layout accepted;
  private long[] previous;

  /** How long Python has waited for the batch in turn, and did for the last one it waited for. */
  private long waited;

  private long lastWait;

  HandOff(Engine engine, Epoch epoch) {
    this.engine = engine;
    this.epoch = epoch;
  }

  /** Returns the slot of a lease whose end cancels the epoch: for an iterator that is dropped. */
  public int lease() {
    return Leases.open(epoch::cancel);
  }

  /** Sets the buffer, which must fit the layout last offered, and accepts that layout. */
  public void useBuffer(long address) {
    buffer = address;
    accepted = offered;
    previous = null;
  }

  public String offeredLayout() {
    return offered.toJson();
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

  /** Says why the batch in turn cannot fit beside what Python holds; null if it can. */
  public String starvation() {
    long needed = epoch.starvedBytes(waited);
    Budget budget = epoch.budget;
    return needed == 0
        ? null
        : "Python holds %s of this loader's %s: %s. The next batch needs at least %s. Drop them, clone() what you keep, or raise memory_limit."
            .formatted(
                Bytes.format(budget.held()),
                Bytes.format(budget.limit()),
                Parcel.holdings(budget),
                Bytes.format(needed));
  }

  public Failure failure() {
    return new Failure(epoch.failure());
  }

  public boolean isReplaying() {
    return epoch.resume != null && epoch.resume.isReplaying();
  }

  public void cancel() {
    epoch.cancel();
  }

  private Epoch.Head waitFor(long nanos, boolean spin) {
    long start = System.nanoTime();
    Epoch.Head head = epoch.await(start + nanos, spin);
    long elapsed = System.nanoTime() - start;
    waited += elapsed;
    engine.waitNanos += elapsed;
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
    if (!epoch.take(parcel)) {
      return NOTHING;
    }
    RawMemory.copyIn(parcel.words, 0, parcel.words.length, buffer + Long.BYTES);
    boolean sameShapes = parcel.hasShapesOf(previous);
    previous = parcel.words;
    engine.batches++;
    engine.bytes += parcel.payload;
    lastWait = waited;
    waited = 0;
    return sameShapes ? TAKEN : TAKEN_WITH_NEW_SHAPES;
  }
}
