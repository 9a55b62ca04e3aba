package org.pybridge.internal.ipc;

import java.io.IOException;
import java.nio.ByteOrder;
import org.apache.arrow.flatbuf.CompressionType;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.arrow.ArrowArray;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Codec;
import org.pybridge.internal.memory.Bytes;
import org.pybridge.internal.memory.RawMemory;

/** A way to the bytes of a file's buffers, of which it touches only those that it is asked for. */
interface Body {
  /** Returns the plain bytes of a buffer that is not empty, and starts at a byte of the file. */
  Memory memory(long position, long bytes, int codec, String column) throws IOException;

  /** Points into a file that is mapped from an address on. */
  record Mapped(long address) implements Body {
    @Override
    public Memory memory(long position, long bytes, int codec, String column) {
      if (codec != IpcFile.PLAIN) {
        throw ArrowArray.corrupt(column, "is compressed, and was not when the file was first read");
      }
      return new Memory(address + position, bytes, null);
    }
  }

  /**
   * Reads each buffer into memory of its own.
   *
   * @param given whether a batch may take that memory over
   */
  record Read(IpcFile file, Workspace space, Chunk owner, boolean given) implements Body {
    /** In place of the length, for a buffer that compression did not shrink. */
    private static final long STORED_PLAIN = -1;

    /** A byte of LZ4 adds at most 255 to a match; four of Zstandard repeat a byte for 128 KiB. */
    private static final long LZ4_RATIO = 255;

    private static final long ZSTD_RATIO = 32 << 10;

    @Override
    public Memory memory(long position, long bytes, int codec, String column) throws IOException {
      Buffer stored = allocate(bytes, column);
      // A ByteBuffer holds under 2 GiB.
      for (long done = 0, most = 1 << 30; done < bytes; done += most) {
        int count = (int) Math.min(most, bytes - done);
        file.handle.read(
            position + done, RawMemory.asBuffer(stored.address() + done, count, stored));
      }
      return codec == IpcFile.PLAIN
          ? whole(stored, bytes)
          : decompress(stored, bytes, codec, column);
    }

    /** The plain length at the start is only a claim, which Arrow's own codecs believe. */
    private Memory decompress(Buffer stored, long bytes, int codec, String column) {
      boolean zstd = codec == CompressionType.ZSTD;
      long from = stored.address() + Long.BYTES;
      long packed = bytes - Long.BYTES;
      if (!zstd && codec != CompressionType.LZ4_FRAME) {
        throw ArrowArray.corrupt(column, "is compressed with the unknown codec %d", codec);
      } else if (packed < 0) {
        throw ArrowArray.corrupt(column, "has a compressed buffer with no length");
      }
      long length =
          RawMemory.asBuffer(stored.address(), Long.BYTES, stored)
              .order(ByteOrder.LITTLE_ENDIAN)
              .getLong();
      if (length == STORED_PLAIN || length == 0) {
        return length == 0 ? Memory.NONE : new Memory(from, packed, null);
      }
      try (stored) {
        boolean possible = length > 0 && length / (zstd ? ZSTD_RATIO : LZ4_RATIO) <= packed;
        Buffer plain = possible ? allocate(length, column) : null;
        if (!possible
            || !(zstd ? Codec.ZSTD : Codec.LZ4_FRAME)
                .decompress(from, packed, plain.address(), length)) {
          throw ArrowArray.corrupt(
              column, "has %d compressed bytes that claim to give %d, and do not", packed, length);
        }
        return whole(plain, length);
      } catch (IOException e) {
        throw ArrowArray.corrupt(column, "does not decompress (%s)", e.getMessage());
      }
    }

    private Memory whole(Buffer buffer, long bytes) {
      return new Memory(buffer.address(), bytes, given ? buffer : null);
    }

    private Buffer allocate(long bytes, String column) {
      if (bytes > space.limit()) {
        throw new LoaderException(
            LoaderException.Kind.MEMORY_LIMIT,
            "The column \"%s\" claims %s in one record batch, and this loader's memory_limit is %s. Write smaller record batches or uncompressed files, or raise memory_limit."
                .formatted(column, Bytes.format(bytes), Bytes.format(space.limit())));
      }
      return owner.own(space.allocate(bytes));
    }
  }
}
