package org.pybridge.internal.adapters.objects;

/**
 * What a worker parks on while its source runs on another thread, and what that thread parks on
 * between its turns. Whoever asks what the source waits for must look at that thread.
 */
public interface Relay {
  /** The thread that runs the source. */
  Thread thread();
}
