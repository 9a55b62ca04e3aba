package org.pybridge;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.pybridge.internal.python.Census;

/** Fails a test that leaves bytes in use, or leases open. */
public final class NoLeaks implements BeforeEachCallback, AfterEachCallback {
  private long before;
  private int leasesBefore;

  public static long inUse() {
    return Census.memory()[0];
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    before = inUse();
    leasesBefore = Census.leaseSlots();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    assertEquals(0, Math.max(inUse() - before, 0), "bytes leaked");
    assertEquals(0, Math.max(Census.leaseSlots() - leasesBefore, 0), "leases leaked");
  }
}
