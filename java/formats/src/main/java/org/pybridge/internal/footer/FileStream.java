package org.pybridge.internal.footer;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.pybridge.internal.files.InputFile;

/** A range of a file, for the Thrift parser. It knows how far that has read. */
public final class FileStream extends InputStream {
  private final InputFile.Handle file;
  private final long end;
  private final ByteBuffer ahead;

  /** Where the bytes that were read ahead end. */
  private long fetched;

  public FileStream(InputFile.Handle file, long start, long end, int blockBytes) {
    this.file = file;
    this.end = end;
    ahead = ByteBuffer.allocate((int) Math.min(blockBytes, end - start)).limit(0);
    fetched = start;
  }

  public long position() {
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
      file.read(fetched, ahead.clear().limit((int) Math.min(ahead.limit(), end - fetched)));
      fetched += ahead.flip().limit();
    }
    return ahead.hasRemaining();
  }
}
