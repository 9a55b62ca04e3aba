package org.pybridge.internal.memory;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import java.util.concurrent.atomic.AtomicInteger;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** Races on budgets, blocks and leases. An outcome that is not listed fails. */
public final class MemoryStress {
  private MemoryStress() {}

  @JCStressTest
  @State
  @Outcome(id = "true, false", expect = ACCEPTABLE, desc = "The first got the room.")
  @Outcome(id = "false, true", expect = ACCEPTABLE, desc = "The second got the room.")
  public static class TwoChargesForTheLastRoom {
    private final Budget budget = new Budget(100);

    @Actor
    public void first(ZZ_Result result) {
      result.r1 = budget.tryCharge(60);
    }

    @Actor
    public void second(ZZ_Result result) {
      result.r2 = budget.tryCharge(60);
    }
  }

  /** The results: whether it retained, closes seen during that hold, and closes in the end. */
  @JCStressTest
  @State
  @Outcome(
      id = "0, 0, 1",
      expect = ACCEPTABLE,
      desc = "The release came first, and the block stayed dead.")
  @Outcome(id = "1, 0, 1", expect = ACCEPTABLE, desc = "The hold came first, and kept the memory.")
  public static class RetainAgainstTheLastRelease {
    private final AtomicInteger closes = new AtomicInteger();
    private final Block block = new Block(64, 0, closes::incrementAndGet);

    @Actor
    public void release() {
      block.release();
    }

    @Actor
    public void retain(III_Result result) {
      if (block.tryRetain()) {
        result.r1 = 1;
        result.r2 = closes.get();
        block.release();
      }
    }

    @Arbiter
    public void count(III_Result result) {
      result.r3 = closes.get();
    }
  }

  /** The results: each lease's runs, as seen right after the sweep that followed its end. */
  @JCStressTest
  @State
  @Outcome(id = "1, 1", expect = ACCEPTABLE, desc = "Each action had run once, whoever swept it.")
  public static class NeighbouringLeasesEndAndAreSwept {
    private final AtomicInteger firstRuns = new AtomicInteger();
    private final AtomicInteger secondRuns = new AtomicInteger();

    @Actor
    public void first(II_Result result) {
      result.r1 = endAndSweep(firstRuns);
    }

    @Actor
    public void second(II_Result result) {
      result.r2 = endAndSweep(secondRuns);
    }

    private static int endAndSweep(AtomicInteger runs) {
      Leases.end(Leases.open(runs::incrementAndGet));
      Leases.sweep();
      return runs.get();
    }
  }
}
