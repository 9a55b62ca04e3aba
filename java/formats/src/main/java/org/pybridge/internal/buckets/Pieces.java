package org.pybridge.internal.buckets;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.pybridge.internal.buckets.Cut.Piece;
import org.pybridge.internal.memory.Budget;
import org.pybridge.internal.python.Fetch;

/**
 * The pieces that one thread has asked for, up to a capacity. Workers that hold the same piece
 * share its request, and their loader's budget counts it once.
 *
 * <p>A piece is <em>wanted</em> until its reader has passed it. It then stays while there is room,
 * since another place may come to it: one that starts within a row group also fetches its start.
 */
final class Pieces implements AutoCloseable {
  private record Key(Budget budget, Piece piece) {}

  private static final class Shared {
    Fetch fetch;
    int holders;
  }

  private static final Map<Key, Shared> SHARED = new HashMap<>();
  private static final long MOST_PASSED = 256 << 20;

  final long capacity;

  /** Hears of each piece as it is read. */
  Consumer<Piece> onRead = piece -> {};

  private final Budget budget;

  // Each has its oldest first.
  private final Map<Piece, Fetch> wanted = new LinkedHashMap<>();
  private final Map<Piece, Fetch> passed = new LinkedHashMap<>();

  private long wantedBytes;
  private long passedBytes;

  Pieces(Budget budget, long capacity) {
    this.budget = budget;
    this.capacity = capacity;
  }

  /** Asks for a piece ahead of need. Returns false, and does nothing, if there is no room. */
  boolean want(Piece piece) {
    return revive(piece) || (wantedBytes + piece.bytes() <= capacity && hold(piece, false));
  }

  /** Waits for a piece's bytes, which are valid until the next call of any method. */
  ByteBuffer read(Piece piece) {
    if (!revive(piece)) {
      // Places take turns, so what was asked for last is needed last.
      while (!wanted.isEmpty() && wantedBytes + piece.bytes() > capacity) {
        drop(wanted.keySet().stream().reduce((earlier, later) -> later).orElseThrow());
      }
      hold(piece, true);
    }
    onRead.accept(piece);
    return wanted.get(piece).bytes();
  }

  void pass(Piece piece) {
    Fetch fetch = wanted.remove(piece);
    if (fetch != null) {
      wantedBytes -= piece.bytes();
      passedBytes += piece.bytes();
      passed.put(piece, fetch);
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
        SHARED.remove(key).fetch.close();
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
    Fetch fetch = passed.remove(piece);
    if (fetch != null) {
      passedBytes -= piece.bytes();
      wantedBytes += piece.bytes();
      wanted.put(piece, fetch);
    }
    return wanted.containsKey(piece);
  }

  /** One that is {@code needed} may exceed the limit, until prefetched batches have been taken. */
  private boolean hold(Piece piece, boolean needed) {
    trimPassed(Math.max(capacity - wantedBytes - piece.bytes(), 0));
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
        RemoteFile file = piece.file();
        shared = new Shared();
        shared.fetch =
            Fetch.start(
                file.client(),
                file.path(),
                file.length(),
                file.tag(),
                piece.start(),
                piece.bytes());
        SHARED.put(key, shared);
      }
      shared.holders++;
      wanted.put(piece, shared.fetch);
    }
    wantedBytes += piece.bytes();
    return true;
  }

  private void trimPassed(long most) {
    while (passedBytes > most) {
      drop(passed.keySet().iterator().next());
    }
  }
}
