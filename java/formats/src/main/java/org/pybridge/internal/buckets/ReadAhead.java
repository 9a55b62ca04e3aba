package org.pybridge.internal.buckets;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.pybridge.internal.buckets.Cut.Piece;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.dataset.Dataset;
import org.pybridge.internal.dataset.Opening;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;

/**
 * A reader that opens the files of one worker's splits. Of those in a bucket it asks for the bytes
 * that the coming splits start with, in order. All those of one worker together hold at most a
 * quarter of its share of the limit, and at most half of what its buffers leave of that share.
 */
public abstract class ReadAhead implements Dataset.Reader {
  /** An opening, with the pieces of its start that are still to ask for, and still to be read. */
  private record Visit(Opening opening, Cut cut, Deque<Piece> unsent, Set<Piece> sent) {}

  private static final long SMALLEST_SLICE = 64 << 10;
  private static final long LARGEST_PIECE = 8 << 20;

  // How far it runs ahead: at 30 ms for a request, enough for 2 GB/s or 2,000 requests a second.
  private static final long MOST_BYTES = 64 << 20;
  private static final int MOST_REQUESTS = 64;

  protected final Workspace space;
  private final long capacity;
  private final Pieces pieces;

  /** The split that was opened last, if any has been, and then those to come. */
  private final Deque<Visit> visits = new ArrayDeque<>();

  private Visit current;
  private Iterator<Opening> coming = Collections.emptyIterator();
  private int places = 1;

  @SuppressWarnings("this-escape") // The workspace keeps only its identity.
  protected ReadAhead(Workspace space) {
    this.space = space;
    capacity = space.share() / 4;
    space.join(this);
    LongSupplier room = () -> Math.min(space.share() / 4, (space.share() - space.bytes()) / 2);
    pieces = (Pieces) space.common(() -> new Pieces(space.budget(), room));
  }

  protected abstract InputFile file(int split);

  /**
   * All the bytes of a split's chosen columns, in extents that are each read from front to back.
   */
  protected abstract List<Range> extents(int split);

  /** About what a reader needs to give its first rows, in the order in which it reads that. */
  protected List<Range> start(int split, long row) {
    return extents(split);
  }

  @Override
  public void expect(Stream<Opening> openings, int open) {
    if (file(0).isRemote()) {
      forget();
      coming = openings.iterator();
      places = open;
    }
  }

  /** The caller closes the result. */
  protected InputFile.Handle openFile(int split, long row) throws IOException {
    if (!file(split).isRemote()) {
      return file(split).open();
    }
    visits.remove(current);
    if (visits.isEmpty() && coming.hasNext()) {
      visits.add(plan(coming.next()));
    }
    Opening next = visits.isEmpty() ? null : visits.peek().opening;
    if (next == null || next.split() != split || next.row() != row) {
      visits.push(plan(new Opening(split, row, false))); // It gave way, and opens anew.
    }
    return open(visits.peek());
  }

  /** For a look at some bytes of a split, before any split is read. The caller closes it. */
  public InputFile.Handle probe(int split, List<Range> ranges) throws IOException {
    if (!file(split).isRemote()) {
      return file(split).open();
    }
    visits.remove(current);
    visits.push(plan(new Opening(split, 0, true), ranges, ranges));
    return open(visits.peek());
  }

  @Override
  public void close() {
    forget();
    space.leave(this);
  }

  private void forget() {
    visits.forEach(visit -> visit.cut.all().forEach(pieces::pass));
    visits.clear();
    coming = Collections.emptyIterator();
  }

  private InputFile.Handle open(Visit visit) {
    current = visit;
    topUp();
    Cut cut = visit.cut;
    return new RemoteHandle(
        cut,
        pieces,
        this::noteRead,
        () -> cut.all().forEach(visit.opening.whole() ? pieces::drop : pieces::pass));
  }

  private Visit plan(Opening at) {
    return plan(at, extents(at.split()), start(at.split(), at.row()));
  }

  /**
   * Each place may hold its whole split if that leaves half the capacity, and else a few slices.
   */
  private Visit plan(Opening opening, List<Range> extents, List<Range> start) {
    long room = capacity / 2 / places;
    long bytes = extents.stream().mapToLong(extent -> extent.end() - extent.start()).sum();
    long largest = Math.min(Math.max(room, SMALLEST_SLICE), LARGEST_PIECE);
    long slice = bytes <= room ? largest : Long.highestOneBit(room / 2 / extents.size());
    RemoteFile file = (RemoteFile) file(opening.split());
    Cut cut = new Cut(file, extents, Math.min(Math.max(slice, SMALLEST_SLICE), largest), largest);
    Set<Piece> first = new LinkedHashSet<>();
    start.forEach(range -> first.addAll(cut.over(range.start(), range.end())));
    return new Visit(opening, cut, new ArrayDeque<>(first), new LinkedHashSet<>());
  }

  /** The pieces before one that is read were a wrong guess, and no longer count as ahead. */
  private void noteRead(Piece piece) {
    if (current != null && current.sent.contains(piece)) {
      Iterator<Piece> sent = current.sent.iterator();
      for (boolean reached = false; !reached; sent.remove()) {
        reached = sent.next().equals(piece);
      }
      topUp();
    }
  }

  private void topUp() {
    long room = Math.min(MOST_BYTES, capacity / 2);
    int requests = MOST_REQUESTS;
    Deque<Visit> left = new ArrayDeque<>(visits);
    while (room > 0 && requests > 0 && (!left.isEmpty() || coming.hasNext())) {
      if (left.isEmpty()) {
        visits.add(plan(coming.next()));
        left.add(visits.getLast());
      }
      Visit visit = left.poll();
      room -= visit.sent.stream().mapToLong(Piece::bytes).sum();
      requests -= Math.max(visit.sent.size(), 1);
      for (; room > 0 && requests >= 0 && !visit.unsent.isEmpty(); requests--) {
        if (!pieces.want(visit.unsent.peek())) {
          return;
        }
        room -= visit.unsent.peek().bytes();
        visit.sent.add(visit.unsent.poll());
      }
    }
  }
}
