package org.pybridge.internal.memory;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

final class ClaimTest {
  private static final int BYTES = 512;

  private final Block memory = Allocator.UNLIMITED.allocate(BYTES);
  private final List<Claim> claims = new ArrayList<>();

  @AfterEach
  void release() {
    claims.forEach(claim -> claim.end(null));
    memory.release();
  }

  @Test
  void aLongClaimIsFoundBehindShortOnesThatEndSooner() {
    RawMemory.zero(memory.address(), BYTES);
    assertTrue(claim(0, BYTES).renew(1));
    assertTrue(claim(8, 8).renew(2));
    assertTrue(claim(64, 8).renew(3));
    RawMemory.putLong(memory.address() + BYTES - 8, 1);
    assertFalse(claim(BYTES - 8, 8).renew(4));
  }

  @Test
  void aChangeIsAFaultOnlyOnceTheClaimIsSealed() {
    RawMemory.zero(memory.address(), BYTES);
    Claim claim = claim(0, BYTES);
    assertTrue(claim.renew(1));
    RawMemory.putLong(memory.address(), 1);
    assertTrue(claim.renew(1));
    claim.seal();
    assertFalse(claim.isBroken());
    RawMemory.putLong(memory.address(), 2);
    assertTrue(claim.isBroken());
  }

  private Claim claim(long offset, long bytes) {
    Claim claim = new Claim(memory.address() + offset, bytes, null);
    claims.add(claim);
    return claim;
  }
}
