package org.pybridge.internal.dataset;

/** An iterator whose resume is checked against the {@link Fingerprint} of the batches before it. */
public interface Replayable {
  /** Whether a resume makes and discards those batches. If not, it calls {@code skip}. */
  boolean replays() throws Exception;
}
