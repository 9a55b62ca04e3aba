package org.pybridge.internal.place;

/** A range of an epoch's rows. */
public record Share(long start, long rows) {
  /** One of several parts that differ by at most a row. */
  public static Share of(long total, int index, int count) {
    long start = index * (total / count) + index * (total % count) / count;
    long end = (index + 1) * (total / count) + (index + 1) * (total % count) / count;
    return new Share(start, end - start);
  }

  public long end() {
    return start + rows;
  }
}
