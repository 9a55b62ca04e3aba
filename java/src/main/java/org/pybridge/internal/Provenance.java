package org.pybridge.internal;

/**
 * What one worker's source has read in this epoch, as far as a resume depends on that. It goes by
 * thread, since a user's code may stand between the worker and a reader of ours.
 */
public final class Provenance {
  /** A source's helper threads inherit it. */
  private static final ThreadLocal<Provenance> CURRENT = new InheritableThreadLocal<>();

  private volatile Thread worker;
  private long files;
  private volatile boolean revised;

  /** Notes a hash of files that the worker opens, or 0. Other threads do so in no fixed order. */
  public static void noteFiles(long hash) {
    Provenance own = CURRENT.get();
    if (hash != 0 && own != null && own.worker == Thread.currentThread()) {
      own.files = Permutation.derive(own.files, hash);
    }
  }

  /**
   * Notes that values may differ from an earlier release's, whose states then cannot check a
   * replay: decimals of scale 0 were float64, and an ArrowFile's nulls took no fill.
   */
  public static void noteRevised() {
    Provenance own = CURRENT.get();
    if (own != null) {
      own.revised = true;
    }
  }

  /** The worker calls it at the start of each epoch. */
  public void begin() {
    worker = Thread.currentThread();
    files = 0;
    revised = false;
    CURRENT.set(this);
  }

  public long files() {
    return files;
  }

  public boolean isRevised() {
    return revised;
  }
}
