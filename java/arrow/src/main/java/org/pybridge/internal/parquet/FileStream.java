package org.pybridge.internal.parquet;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** A range of a file, for the Thrift parser. It knows how far that has read. */
final class FileStream extends InputStream {
  private final FileChannel channel;
  private final long end;
  private final ByteBuffer ahead;

  /** Where the bytes that were read ahead end. */
  private long fetched;

  FileStream(FileChannel channel, long start, long end, int blockBytes) {
    this.channel = channel;
    this.end = end;
    ahead = ByteBuffer.allocate((int) Math.min(blockBytes, end - start)).limit(0);
    fetched = start;
  }

  /** Fills the rest of a buffer. */
  static void readFully(FileChannel channel, long start, ByteBuffer to) throws IOException {
    for (long at = start; to.hasRemaining(); ) {
      int count = channel.read(to, at);
      if (count < 0) {
        throw new EOFException("it now ends at byte " + channel.size());
      }
      at += count;
    }
  }

  long position() {
    return fetched - ahead.remaining();
  }

  @Override
  public int read() throws IOException {
    return fetch() ? Byte.toUnsignedInt(ahead.get()) : -1;
  }

  @Override
  public int read(byte[] to, int offset, int length) throws IOException {
    if (!fetch()) {
      return length == 0 ? 0 : -1;
    }
    int count = Math.min(length, ahead.remaining());
    ahead.get(to, offset, count);
    return count;
  }

  private boolean fetch() throws IOException {
    if (!ahead.hasRemaining() && fetched < end) {
      readFully(
          channel, fetched, ahead.clear().limit((int) Math.min(ahead.limit(), end - fetched)));
      fetched += ahead.flip().limit();
    }
    return ahead.hasRemaining();
  }
}
