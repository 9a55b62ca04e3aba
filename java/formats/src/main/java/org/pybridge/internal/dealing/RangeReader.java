package org.pybridge.internal.dealing;

import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.dataset.ChunkReader;
import org.pybridge.internal.dataset.Share;

/** Reads a range of an epoch's order, with one group open at a time. */
@SuppressWarnings("try")
final class RangeReader implements ChunkReader {
  private final Order order;
  private final Share share;
  private final RowGroups.Opener opener;
  private RowGroups.Reader group;

  /** The rows that the open group still has. */
  private long left;

  /** The next row of the share. */
  private long position;

  RangeReader(Order order, Share share, RowGroups.Opener opener) {
    this.order = order;
    this.share = share;
    this.opener = opener;
  }

  @Override
  public Chunk next(int wanted) throws Exception {
    if (left == 0 || position == share.rows()) {
      closeGroup();
      if (position == share.rows()) {
        return null;
      }
      Order.Spot spot = order.find(share.start() + position);
      group = opener.open(spot.group(), spot.row());
      left = spot.left();
    }
    long most = wanted == 0 ? DealtRows.BATCH_ROWS : wanted;
    int rows = (int) Math.min(most, Math.min(left, share.rows() - position));
    // If this fails, the group is in no known state, and a further call opens it anew.
    long after = left - rows;
    left = 0;
    Chunk chunk = group.next(rows);
    left = after;
    position += rows;
    return chunk;
  }

  @Override
  public long rows() {
    return share.rows();
  }

  @Override
  public void seek(long row) throws Exception {
    if (row != position) {
      closeGroup();
      position = row;
    }
  }

  @Override
  public void close() throws Exception {
    try {
      closeGroup();
    } finally {
      opener.close();
    }
  }

  private void closeGroup() throws Exception {
    RowGroups.Reader closing = group;
    group = null;
    left = 0;
    if (closing != null) {
      closing.close();
    }
  }
}
