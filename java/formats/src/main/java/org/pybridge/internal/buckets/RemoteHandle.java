package org.pybridge.internal.buckets;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.pybridge.internal.buckets.Cut.Piece;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.InputFile;
import org.pybridge.internal.files.InputFile.Range;
import org.pybridge.internal.memory.Mapping;

/** Reads an object from the pieces of a cut. It takes each extent to be read from front to back. */
final class RemoteHandle implements InputFile.Handle {
  private final Cut cut;
  private final Pieces pieces;
  private final Consumer<Piece> atRead;
  private final Runnable atClose;

  /** Where each sliced extent was last read. */
  private final Map<Range, Long> cursors = new HashMap<>();

  /** The last piece that was read and is in no extent, or null. */
  private Piece unplanned;

  RemoteHandle(Cut cut, Pieces pieces, Consumer<Piece> atRead, Runnable atClose) {
    this.cut = cut;
    this.pieces = pieces;
    this.atRead = atRead;
    this.atClose = atClose;
  }

  @Override
  public void read(long position, ByteBuffer into) {
    long end = position + into.remaining();
    for (long at = position; at < end; at = end - into.remaining()) {
      into.put(from(at, end, end - position));
    }
  }

  @Override
  public ByteBuffer lend(long position, int length) {
    ByteBuffer bytes = length == 0 ? null : from(position, position + length, length);
    return bytes != null && bytes.remaining() == length ? bytes : null;
  }

  @Override
  public void expect(Stream<Range> ranges) {
    ranges
        .filter(range -> range.start() >= 0 && range.start() < cut.file.length())
        .forEach(range -> pieces.want(cut.at(range.start(), range.end())));
  }

  @Override
  public Mapping map() {
    throw new UnsupportedOperationException("Only a copy of " + cut.file + " can be mapped");
  }

  @Override
  public long allowCopies(long footer) {
    return cut.file.tag().hashCode();
  }

  /** Each request names the version. */
  @Override
  public void checkUnwritten() {}

  @Override
  public void close() {
    atClose.run();
  }

  /** Returns the bytes up to {@code end} that one piece has, for a read of {@code length}. */
  private ByteBuffer from(long position, long end, long length) {
    if (position < 0 || end > cut.file.length()) {
      throw DataException.corrupt("it has %d bytes, and claims more", cut.file.length());
    }
    Piece piece = cut.at(position, end);
    Range extent = piece.extent();
    if (extent == null) {
      pieces.pass(unplanned);
      unplanned = piece;
    } else if (extent.end() - extent.start() > piece.bytes()) {
      Long before = cursors.put(extent, piece.start());
      long last = before == null ? extent.start() : before;
      cut.over(last, piece.start()).forEach(pieces::pass);
      // The next read is probably as long, unless this one goes back, as for a dictionary.
      long until = piece.start() < last ? end : Math.max(end + length, piece.end() + 1);
      cut.over(position, Math.min(until, extent.end())).forEach(pieces::want);
    }
    int from = (int) (position - piece.start());
    return pieces.read(piece, atRead).slice(from, (int) (Math.min(end, piece.end()) - position));
  }
}
