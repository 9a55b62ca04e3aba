package org.pybridge.internal;

import java.util.concurrent.atomic.AtomicLong;

/** One loader's bytes against its limit. Any thread may call it, and it never blocks. */
public final class Budget {
  private final long limit;
  private final AtomicLong used = new AtomicLong();
  private final AtomicLong held = new AtomicLong();

  public Budget(long limit) {
    this.limit = limit;
  }

  public long limit() {
    return limit;
  }

  /** The part of the used bytes that Python has received and not let go. */
  public long held() {
    return held.get();
  }

  public void addHeld(long bytes) {
    held.addAndGet(bytes);
  }

  /** Counts the bytes if they fit under the limit. */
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

  /** Counts the bytes whether they fit or not. */
  public void overdraw(long bytes) {
    used.addAndGet(bytes);
  }

  public void refund(long bytes) {
    used.addAndGet(-bytes);
  }
}
