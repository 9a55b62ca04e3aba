package org.pybridge.internal.buckets;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.python.Fetch;

/**
 * Some extents of a file, such as the chosen columns of a row group, as pieces that each take one
 * request. A large extent is sliced, and small ones that touch are joined.
 */
final class Cut {
  /**
   * {@code extent} is what a slice is cut from, the piece itself, or null if it was not planned.
   */
  record Piece(RemoteFile file, long start, long end, Range extent) {
    int bytes() {
      return (int) (end - start);
    }

    Fetch fetch() {
      return Fetch.start(file.client(), file.path(), file.length(), file.tag(), start, bytes());
    }
  }

  /** Writers leave padding, or a column's metadata, between extents. */
  private static final long LONGEST_GAP = 256;

  /** What is fetched for a read that is in no extent: at least enough for most headers. */
  private static final long LEAST_UNPLANNED = 8 << 10;

  private static final long MOST_UNPLANNED = 8 << 20;

  final RemoteFile file;
  private final TreeMap<Long, Piece> pieces = new TreeMap<>();

  /** An extent of over two slices is sliced, and others are joined up to {@code joined} bytes. */
  Cut(RemoteFile file, List<Range> extents, long slice, long joined) {
    this.file = file;
    Piece last = null;
    long done = 0;
    for (Range extent : extents.stream().sorted(Comparator.comparingLong(Range::start)).toList()) {
      long start = Math.max(extent.start(), done);
      long end = Math.min(extent.end(), file.length());
      if (end - start > 2 * slice) {
        for (long at = start; at < end; at += slice) {
          add(at, Math.min(at + slice, end), new Range(start, end));
        }
        last = null;
      } else if (end > start) {
        boolean joins = last != null && start - done <= LONGEST_GAP && end - last.start <= joined;
        start = joins ? last.start : start;
        last = add(start, end, new Range(start, end));
      }
      done = Math.max(done, end);
    }
  }

  Collection<Piece> all() {
    return pieces.values();
  }

  /** The pieces that have any of those bytes, in order. */
  List<Piece> over(long start, long end) {
    List<Piece> found = new ArrayList<>();
    Long first = pieces.floorKey(start);
    if (start < end) {
      found.addAll(pieces.subMap(first == null ? start : first, end).values());
      found.removeIf(piece -> piece.end <= start);
    }
    return found;
  }

  /** The piece that has a byte. If there is none, it adds one for a read up to {@code end}. */
  Piece at(long position, long end) {
    Map.Entry<Long, Piece> before = pieces.floorEntry(position);
    if (before != null && before.getValue().end > position) {
      return before.getValue();
    }
    Long next = pieces.higherKey(position);
    long bytes = Math.min(Math.max(end - position, LEAST_UNPLANNED), MOST_UNPLANNED);
    return add(position, Math.min(position + bytes, next == null ? file.length() : next), null);
  }

  private Piece add(long start, long end, Range extent) {
    Piece piece = new Piece(file, start, end, extent);
    pieces.put(start, piece);
    return piece;
  }
}
