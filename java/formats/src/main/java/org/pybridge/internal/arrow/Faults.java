package org.pybridge.internal.arrow;

/**
 * Reads of a mapped file that has been cut. JDK 17 lets such a read go on, and throws its {@link
 * InternalError} at the thread's next call into the VM's runtime, wherever that is. Within the pool
 * or a channel it would leave their records half changed, so a reader has it thrown before those.
 */
public final class Faults {
  /** Not final, or the JIT would make the array with no call. */
  @SuppressWarnings("FieldCanBeFinal")
  private static volatile int none;

  @SuppressWarnings("UnusedVariable") // It only keeps the allocation from being optimised away.
  private static int[][] provocation;

  private Faults() {}

  /** Throws the error of this thread's earlier reads, if one has faulted. */
  public static void throwPending() {
    provocation = new int[none][0];
  }
}
