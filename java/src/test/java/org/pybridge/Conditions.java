package org.pybridge;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.BooleanSupplier;

/** Waits for a state that another thread is bound to reach, and that no latch can signal. */
public final class Conditions {
  private Conditions() {}

  @SuppressWarnings("ThreadPriorityCheck")
  public static void until(String state, BooleanSupplier reached) {
    long deadline = System.nanoTime() + 20_000_000_000L;
    while (!reached.getAsBoolean()) {
      assertTrue(deadline - System.nanoTime() > 0, "Never reached: " + state);
      Thread.yield();
    }
  }
}
