package org.pybridge.internal.engine;

/** Adds up stretches of time. One thread at a time starts and stops it, and any may read it. */
final class Stopwatch {
  private long total;
  private long since;
  private boolean running;

  synchronized void start() {
    since = System.nanoTime();
    running = true;
  }

  synchronized void stop() {
    total = nanos();
    running = false;
  }

  synchronized long nanos() {
    return total + (running ? System.nanoTime() - since : 0);
  }
}
