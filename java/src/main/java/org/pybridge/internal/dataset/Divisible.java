package org.pybridge.internal.dataset;

/** An iterator that can read any range of an order of rows that all shards of an epoch agree on. */
public interface Divisible {
  /** The rows of all shards together. */
  long totalRows();

  /** Replaces the shard's own range. Called before anything is read. */
  void take(Share share);
}
