package org.pybridge.internal.adapters.objects;

import java.util.ArrayDeque;
import java.util.Deque;
import org.pybridge.internal.column.Chunk;

/**
 * Chunks that wait for a later one to show the type of a column, which in them has only nulls.
 * Otherwise it would depend on the size of a worker's first chunk whether they can be read.
 */
public final class Backlog implements AutoCloseable {
  private record Held(Chunk chunk, Collector collector) {}

  private final Deque<Held> held = new ArrayDeque<>();

  /**
   * Takes over a chunk if it or an earlier one must wait, and returns whether it did. It must
   * outlive the reading of more unless its collector, which may be null, now knows all types.
   */
  public boolean takes(Chunk chunk, Collector collector) {
    if (held.isEmpty() && (collector == null || collector.isSettled())) {
      return false;
    }
    held.add(new Held(chunk, collector));
    if (held.size() > 1) {
      held.getFirst().chunk.types.addAll(chunk.types);
    }
    return true;
  }

  /** Whether it has chunks, and they wait no longer. */
  public boolean isReady() {
    return !held.isEmpty()
        && (held.getLast().collector == null || held.getLast().collector.isSettled());
  }

  /** Ends the wait, and returns the next chunk, or null. */
  public Chunk poll() {
    Held first = held.peek();
    if (first != null && first.collector != null) {
      first.collector.retype(first.chunk);
    }
    return first == null ? null : held.remove().chunk;
  }

  /** Frees the chunks. Others may follow. */
  @Override
  public void close() {
    try (Chunk all = Chunk.none()) {
      held.forEach(one -> all.own(one.chunk));
      held.clear();
    }
  }
}
