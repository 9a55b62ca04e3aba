package org.pybridge.internal.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.pybridge.Conditions.until;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.pybridge.Batch;
import org.pybridge.BatchSource;
import org.pybridge.DType;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Settings;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.launch.SourceFactory;
import org.pybridge.internal.memory.RawMemory;
import org.pybridge.internal.wire.Parcel;

/** A real engine in one epoch, with the test's thread in Python's place. */
@SuppressWarnings("try")
final class Rig implements AutoCloseable {
  /** The size of every batch that {@link #source} makes. */
  static final int BATCH_BYTES = 1024;

  static final long NO_LIMIT = 1L << 40;

  /** What a worker does before it makes a batch. A batch's id is its ticket. */
  interface Step {
    void before(long id) throws Exception;
  }

  final Epoch epoch;
  private final Engine engine;

  Rig(BatchSource source, int workers, int prefetch, long limit) {
    this(source, workers, prefetch, limit, plan(0, true));
  }

  Rig(BatchSource source, int workers, int prefetch, long limit, Plan plan) {
    engine = new Engine(SourceFactory.ofObject(source), workers, prefetch, limit, null);
    epoch = engine.begin(plan);
  }

  static Plan plan(long position, boolean exact) {
    Settings settings =
        new Settings("The source", Selection.ALL, 0, false, 0, 0, false, true, 0, false, false);
    return new Plan(
        settings,
        Traits.SHARDS,
        Dataset.UNKNOWN,
        0,
        1,
        1,
        new Plan.Start(0, position, null, null, exact));
  }

  /** A source whose i-th shard has {@code lengths[i]} batches. */
  static BatchSource source(Step step, int... lengths) {
    return shard -> {
      int lane = shard.index();
      AtomicLong made = new AtomicLong();
      return batch -> {
        if (made.get() == lengths[lane]) {
          return false;
        }
        long id = made.getAndIncrement() * lengths.length + lane;
        step.before(id);
        fill(batch, id);
        return true;
      };
    };
  }

  static void fill(Batch batch, long id) {
    batch.zeros("id", DType.INT64, BATCH_BYTES / Long.BYTES).putLong(0, id);
  }

  static long idOf(Parcel parcel) {
    return RawMemory.getLong(parcel.words()[1]);
  }

  /** Asks for the next batch, and waits for anything but {@code PENDING}. */
  Epoch.Head await() {
    return epoch.await(System.nanoTime() + 20_000_000_000L, false);
  }

  /** Takes the next batch, which the caller holds until it discards it. */
  Parcel take() {
    assertEquals(Epoch.Head.READY, await());
    Parcel parcel = epoch.peek();
    assertTrue(epoch.take(parcel));
    return parcel;
  }

  /** Takes and releases batches until none follows, and returns their ids. */
  List<Long> drain() {
    List<Long> ids = new ArrayList<>();
    while (await() == Epoch.Head.READY) {
      Parcel parcel = take();
      ids.add(idOf(parcel));
      parcel.discard();
    }
    return ids;
  }

  void untilQueued(int lane, int batches) {
    until("batches are queued", () -> epoch.lanes[lane].ready.size() == batches);
  }

  void untilWaitingForRoom(int lane) {
    // Parked, so it has tried the budget and the rule for overdrafts at least once.
    Lane waiting = epoch.lanes[lane];
    until(
        "a worker waits for room",
        () -> waiting.blocked != null && waiting.thread.getState() == Thread.State.TIMED_WAITING);
  }

  @Override
  public void close() throws InterruptedException {
    assertTrue(engine.close(20_000), "The workers did not end");
  }
}
