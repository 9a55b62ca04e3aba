package org.pybridge.internal.memory;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Counts one loader's bytes against its {@code memory_limit}. Bytes are charged before they are
 * allocated, and refunded when their block is released. Any thread may call it, and it never
 * blocks.
 */
public final class Budget {
  private final long limit;
  private final AtomicLong used = new AtomicLong();
  private final AtomicLong held = new AtomicLong();
  private final AtomicLong kept = new AtomicLong();

  public Budget(long limit) {
    this.limit = limit;
  }

  public long limit() {
    return limit;
  }

  /** The part of the charged bytes that Python has received and not yet released. */
  public long held() {
    return held.get();
  }

  /** The part of the used bytes that workers keep from batch to batch, as for shuffling. */
  public long kept() {
    return kept.get();
  }

  public void addKept(long bytes) {
    kept.addAndGet(bytes);
  }

  public void addHeld(long bytes) {
    held.addAndGet(bytes);
  }

  /** Charges the bytes if they fit under the limit, and returns whether they did. */
  public boolean tryCharge(long bytes) {
    while (true) {
      long now = used.get();
      if (bytes > 0 && bytes > limit - now) {
        return false;
      } else if (used.compareAndSet(now, now + bytes)) {
        return true;
      }
    }
  }

  /** Charges the bytes even if that exceeds the limit. */
  public void overdraw(long bytes) {
    used.addAndGet(bytes);
  }

  public void refund(long bytes) {
    used.addAndGet(-bytes);
  }
}
