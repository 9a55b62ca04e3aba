package org.pybridge.internal.ipcwriter;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.memory.RawMemory;

/** Writes off-heap bytes to a stream that it owns. A failure is an {@link UncheckedIOException}. */
public final class ByteSink implements AutoCloseable {
  /** Smaller pieces are joined before they are written. */
  private static final int PIECE = 256 << 10;

  private static final int MOST_AT_ONCE = 1 << 30;

  private final OutputStream stream;
  private final WritableByteChannel channel;
  private final Buffer pending;
  private long used;
  private long position;

  public ByteSink(OutputStream stream, Workspace space) {
    this.stream = stream;
    // For a local file this is its own channel, which takes off-heap bytes with no copy.
    channel = Channels.newChannel(stream);
    pending = space.allocate(PIECE);
  }

  /** The bytes so far. */
  public long position() {
    return position;
  }

  /** Returns where the caller must put the next bytes, before its next call. */
  long reserve(long bytes) {
    if (used + bytes > pending.bytes()) {
      flush();
      pending.ensure(bytes, 0);
    }
    long at = pending.address() + used;
    used += bytes;
    position += bytes;
    return at;
  }

  void write(byte[] bytes) {
    RawMemory.copyIn(bytes, 0, bytes.length, reserve(bytes.length));
  }

  void write(long address, long bytes) {
    if (bytes < PIECE) {
      RawMemory.copy(address, reserve(bytes), bytes);
      return;
    }
    flush();
    send(address, bytes);
    position += bytes;
  }

  void zeros(long bytes) {
    RawMemory.zero(reserve(bytes), bytes);
  }

  public void flush() {
    send(pending.address(), used);
    used = 0;
  }

  /** Does not flush. */
  @Override
  public void close() {
    pending.close();
    try {
      stream.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void send(long address, long bytes) {
    try {
      for (long done = 0; done < bytes; ) {
        int count = (int) Math.min(bytes - done, MOST_AT_ONCE);
        ByteBuffer view = RawMemory.asBuffer(address + done, count, null);
        done += channel.write(view);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
