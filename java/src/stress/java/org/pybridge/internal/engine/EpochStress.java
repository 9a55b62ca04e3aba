package org.pybridge.internal.engine;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.pybridge.internal.Access.INSIDES;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.L_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;
import org.openjdk.jcstress.infra.results.Z_Result;
import org.pybridge.Batch;
import org.pybridge.DType;
import org.pybridge.internal.column.Selection;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Plan;
import org.pybridge.internal.dataset.Settings;
import org.pybridge.internal.dataset.Traits;
import org.pybridge.internal.memory.Allocator;
import org.pybridge.internal.memory.Block;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.memory.Leases;
import org.pybridge.internal.wire.Parcel;

/** Races between a worker, Python's thread and a cancel. An outcome that is not listed fails. */
public final class EpochStress {
  private EpochStress() {}

  /** An epoch of one lane, with no threads of its own. */
  static final class OneLane {
    final Lane lane = new Lane(null, new Stopwatch());
    final Epoch epoch =
        new Epoch(
            new Plan(
                new Settings(
                    "The source", Selection.ALL, 0, false, 0, 0, false, true, 0, false, false),
                Traits.SHARDS,
                Dataset.UNKNOWN,
                0,
                1,
                1,
                new Plan.Start(0, 0, null, null, true)),
            new Budget(1 << 20),
            new Lane[] {lane},
            2);
    private Block block;

    void publish() {
      Batch batch = INSIDES.newBatch(Allocator.UNLIMITED);
      block = INSIDES.block(batch.empty("x", DType.INT8, 1));
      epoch.publish(lane, Parcel.seal(batch, Allocator.UNLIMITED, epoch.budget, null));
    }

    boolean isReleased() {
      Leases.sweep();
      boolean alive = block.tryRetain();
      if (alive) {
        block.release();
      }
      return !alive;
    }
  }

  @JCStressTest
  @State
  @Outcome(id = "PENDING", expect = ACCEPTABLE, desc = "Python looked first.")
  @Outcome(
      id = "READY",
      expect = ACCEPTABLE,
      desc = "Python saw the batch, and never an end before it.")
  public static class TheLastBatchAgainstTheEnd {
    private final OneLane one = new OneLane();

    @Actor
    public void worker() {
      one.publish();
      one.epoch.finish(one.lane, null);
    }

    @Actor
    public void python(L_Result result) {
      result.r1 = one.epoch.head();
    }

    @Arbiter
    public void cleanUp() {
      one.epoch.cancel();
    }
  }

  @JCStressTest
  @State
  @Outcome(id = "PENDING", expect = ACCEPTABLE, desc = "Python looked first.")
  @Outcome(
      id = "FAILED",
      expect = ACCEPTABLE,
      desc = "Python saw the failure, and never a plain end.")
  public static class AFailureAgainstTheEnd {
    private final Throwable failure = new IllegalStateException();
    private final OneLane one = new OneLane();

    @Actor
    public void worker() {
      one.epoch.finish(one.lane, failure);
    }

    @Actor
    public void python(L_Result result) {
      result.r1 = one.epoch.head();
    }
  }

  @JCStressTest
  @State
  @Outcome(id = "PENDING", expect = ACCEPTABLE, desc = "Python looked first.")
  @Outcome(
      id = "CANCELLED",
      expect = ACCEPTABLE,
      desc = "The lane's early end did not pass for the data's.")
  public static class ACancelAgainstTheEnd {
    private final OneLane one = new OneLane();

    @Actor
    public void cancelAndEnd() {
      one.epoch.cancel();
      one.epoch.finish(one.lane, null);
    }

    @Actor
    public void python(L_Result result) {
      result.r1 = one.epoch.head();
    }
  }

  @JCStressTest
  @State
  @Outcome(id = "true", expect = ACCEPTABLE, desc = "One side or the other released the batch.")
  public static class APublishAgainstACancel {
    private final OneLane one = new OneLane();

    @Actor
    public void worker() {
      one.publish();
    }

    @Actor
    public void cancel() {
      one.epoch.cancel();
    }

    @Arbiter
    public void check(Z_Result result) {
      result.r1 = one.isReleased();
    }
  }

  /** The results: whether Python took the batch, and whether its memory was released. */
  @JCStressTest
  @State
  @Outcome(id = "true, false", expect = ACCEPTABLE, desc = "Python has it, and it is alive.")
  @Outcome(id = "false, true", expect = ACCEPTABLE, desc = "The cancel released it.")
  public static class ATakeAgainstACancel {
    private final OneLane one = new OneLane();
    private final Parcel parcel;

    public ATakeAgainstACancel() {
      one.publish();
      parcel = one.epoch.peek();
    }

    @Actor
    public void python(ZZ_Result result) {
      result.r1 = one.epoch.take(parcel);
    }

    @Actor
    public void cancel() {
      one.epoch.cancel();
    }

    @Arbiter
    public void check(ZZ_Result result) {
      result.r2 = one.isReleased();
      if (result.r1) {
        parcel.discard();
      }
    }
  }
}
