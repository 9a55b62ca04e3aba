package org.pybridge.internal.python;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.memory.RawMemory;

/**
 * A request for a range of an object. The bytes stay where the store's client has put them, and
 * Python keeps them until this is closed. Any thread may call it.
 */
public final class Fetch implements AutoCloseable {
  private static final Map<Long, Fetch> OPEN = new ConcurrentHashMap<>();
  private static final AtomicLong NUMBERS = new AtomicLong();

  static {
    Stores.onLoss = why -> OPEN.keySet().forEach(number -> fail(number, why));
  }

  private final long number = NUMBERS.incrementAndGet();
  private final int length;
  private final CompletableFuture<Long> address = new CompletableFuture<>();

  private Fetch(int length) {
    this.length = length;
  }

  /** Returns at once. It fails unless the object still has that size and tag. */
  public static Fetch start(int store, Object path, long size, String tag, long start, int length) {
    Fetch fetch = new Fetch(length);
    OPEN.put(fetch.number, fetch);
    Stores.post("fetch", fetch.number, store, path, size, tag, start, length);
    return fetch;
  }

  /** For Python: each request's number, and then the address of all its bytes. */
  public static void arrive(long[] pairs) {
    for (int i = 0; i < pairs.length; i += 2) {
      Fetch fetch = OPEN.get(pairs[i]);
      if (fetch != null) {
        fetch.address.complete(pairs[i + 1]);
      }
    }
  }

  /** For Python. */
  public static void fail(long number, String message) {
    Fetch fetch = OPEN.get(number);
    if (fetch != null) {
      fetch.address.completeExceptionally(new IllegalStateException(message));
    }
  }

  static int count() {
    return OPEN.size();
  }

  public boolean hasFailed() {
    return address.isCompletedExceptionally();
  }

  /** Waits for the bytes, which nobody may change, or touch after {@link #close}. */
  public ByteBuffer bytes() {
    try {
      return RawMemory.asBuffer(address.get(), length, this);
    } catch (ExecutionException e) {
      throw new LoaderException(LoaderException.Kind.STORAGE, e.getCause().getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("Interrupted while it waited for an object store");
    }
  }

  /** Frees the bytes, or cancels the request. */
  @Override
  public void close() {
    if (OPEN.remove(number) != null) {
      Stores.post("drop", number);
    }
  }
}
