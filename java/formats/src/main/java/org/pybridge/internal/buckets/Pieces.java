package org.pybridge.internal.buckets;

import static java.util.function.Predicate.not;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.pybridge.internal.buckets.Cut.Piece;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.python.Fetch;

/**
 * The pieces that one thread has asked for, as far as they have room. Workers that hold the same
 * piece share its request, and their loader's budget counts it once.
 *
 * <p>A piece is <em>wanted</em> until its reader has passed it. It then stays while there is room,
 * since another place may come to it: one that starts within a row group also fetches its start.
 */
final class Pieces implements Workspace.Common {
  private record Key(Budget budget, Piece piece) {}

  private static final class Shared {
    private Fetch fetch;
    int holders;

    Shared(Piece piece) {
      fetch = piece.fetch();
    }

    /** A request that was made ahead of need may have failed long ago, or in an earlier epoch. */
    synchronized Fetch needed(Piece piece) {
      if (fetch.hasFailed()) {
        fetch.close();
        fetch = piece.fetch();
      }
      return fetch;
    }

    synchronized void close() {
      fetch.close();
    }
  }

  private static final Map<Key, Shared> SHARED = new HashMap<>();
  private static final long MOST_PASSED = 256 << 20;

  private final Budget budget;

  /** The most that it may hold just now. */
  private final LongSupplier room;

  // Each has its oldest first.
  private final Map<Piece, Shared> wanted = new LinkedHashMap<>();
  private final Map<Piece, Shared> passed = new LinkedHashMap<>();

  private long wantedBytes;
  private long passedBytes;

  Pieces(Budget budget, LongSupplier room) {
    this.budget = budget;
    this.room = room;
  }

  /** Asks for a piece ahead of need. Returns false, and does nothing, if there is no room. */
  boolean want(Piece piece) {
    return revive(piece) || (wantedBytes + piece.bytes() <= room.getAsLong() && hold(piece, false));
  }

  /**
   * Waits for a piece's bytes, which are valid until the next call of any method.
   *
   * @param meanwhile runs before the wait, and may {@link #want} others
   */
  ByteBuffer read(Piece piece, Consumer<Piece> meanwhile) {
    long left = room.getAsLong() - (revive(piece) ? 0 : piece.bytes());
    trimPassed(left - wantedBytes);
    // Places take turns, so what was asked for last is needed last.
    while (wantedBytes > left && wanted.size() > (wanted.containsKey(piece) ? 1 : 0)) {
      drop(
          wanted.keySet().stream()
              .filter(not(piece::equals))
              .reduce((earlier, later) -> later)
              .orElseThrow());
    }
    if (!wanted.containsKey(piece)) {
      hold(piece, true);
    }
    meanwhile.accept(piece);
    return wanted.get(piece).needed(piece).bytes();
  }

  void pass(Piece piece) {
    Shared shared = wanted.remove(piece);
    if (shared != null) {
      wantedBytes -= piece.bytes();
      passedBytes += piece.bytes();
      passed.put(piece, shared);
      trimPassed(MOST_PASSED);
    }
  }

  void drop(Piece piece) {
    if (wanted.remove(piece) != null) {
      wantedBytes -= piece.bytes();
    } else if (passed.remove(piece) != null) {
      passedBytes -= piece.bytes();
    } else {
      return;
    }
    Key key = new Key(budget, piece);
    synchronized (SHARED) {
      if (--SHARED.get(key).holders == 0) {
        SHARED.remove(key).close();
        budget.addKept(-piece.bytes());
        budget.refund(piece.bytes());
      }
    }
  }

  @Override
  public void close() {
    trimPassed(0);
    while (!wanted.isEmpty()) {
      drop(wanted.keySet().iterator().next());
    }
  }

  /** Makes it wanted, if it is held. */
  private boolean revive(Piece piece) {
    Shared shared = passed.remove(piece);
    if (shared != null) {
      passedBytes -= piece.bytes();
      wantedBytes += piece.bytes();
      wanted.put(piece, shared);
    }
    return wanted.containsKey(piece);
  }

  /** One that is {@code needed} may exceed the limit, until prefetched batches have been taken. */
  private boolean hold(Piece piece, boolean needed) {
    trimPassed(room.getAsLong() - wantedBytes - piece.bytes());
    Key key = new Key(budget, piece);
    synchronized (SHARED) {
      Shared shared = SHARED.get(key);
      if (shared == null) {
        if (needed) {
          budget.overdraw(piece.bytes());
        } else if (!budget.tryCharge(piece.bytes())) {
          return false;
        }
        budget.addKept(piece.bytes());
        shared = new Shared(piece);
        SHARED.put(key, shared);
      }
      shared.holders++;
      wanted.put(piece, shared);
    }
    wantedBytes += piece.bytes();
    return true;
  }

  private void trimPassed(long most) {
    while (passedBytes > Math.max(most, 0)) {
      drop(passed.keySet().iterator().next());
    }
  }
}
