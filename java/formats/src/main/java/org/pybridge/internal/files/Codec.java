package org.pybridge.internal.files;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.GZIPInputStream;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;
import org.brotli.dec.BrotliInputStream;
import org.pybridge.internal.memory.RawMemory;
import org.xerial.snappy.Snappy;

/** Calls the library for each codec. None of them may write beyond the room that it is given. */
public enum Codec {
  SNAPPY,
  ZSTD,
  GZIP,
  BROTLI,
  LZ4_FRAME,
  LZ4_RAW,
  /** Parquet's first form. The format was unclear, so some writers left out Hadoop's framing. */
  LZ4;

  private static final int BLOCK_BYTES = 16 << 10;

  /** Returns whether the bytes fill the room exactly. Only what they really give is touched. */
  public boolean decompress(long from, long bytes, long to, long room) throws IOException {
    return switch (this) {
      // Snappy writes as much as its own header says.
      case SNAPPY ->
          Snappy.uncompressedLength(from, bytes) == room
              && Snappy.rawUncompress(from, bytes, to) == room;
      case ZSTD -> Zstd.decompressUnsafe(to, room, from, bytes) == room;
      case GZIP -> fills(new GZIPInputStream(stream(from, bytes), BLOCK_BYTES), to, room);
      case BROTLI -> fills(new BrotliInputStream(stream(from, bytes)), to, room);
      case LZ4_FRAME ->
          fills(new FramedLZ4CompressorInputStream(stream(from, bytes), true), to, room);
      case LZ4_RAW -> lz4(buffer(from, bytes), 0, (int) bytes, buffer(to, room), 0) == room;
      case LZ4 ->
          hadoopLz4(buffer(from, bytes), buffer(to, room))
              || LZ4_RAW.decompress(from, bytes, to, room);
    };
  }

  private static ByteBuffer buffer(long address, long bytes) {
    return RawMemory.asBuffer(address, Math.toIntExact(bytes), LZ4).order(ByteOrder.BIG_ENDIAN);
  }

  private static InputStream stream(long address, long bytes) {
    byte[] copy = new byte[Math.toIntExact(bytes)];
    RawMemory.copyOut(address, copy, 0, copy.length);
    return new ByteArrayInputStream(copy);
  }

  private static boolean fills(InputStream stream, long to, long room) throws IOException {
    try (stream) {
      byte[] block = new byte[BLOCK_BYTES];
      long done = 0;
      for (int count; (count = stream.read(block)) >= 0; done += count) {
        if (count > room - done) {
          return false;
        }
        RawMemory.copyIn(block, 0, count, to + done);
      }
      return done == room;
    }
  }

  /** Each block has its full length, and then parts that each have their compressed length. */
  private static boolean hadoopLz4(ByteBuffer from, ByteBuffer to) {
    int read = 0;
    int written = 0;
    long blockEnd = 0;
    try {
      while (read < from.limit()) {
        int length = from.getInt(read);
        read += Integer.BYTES;
        if (written == blockEnd) {
          blockEnd += length;
        } else if (length > 0 && length <= from.limit() - read) {
          written += lz4(from, read, length, to, written);
          read += length;
        } else {
          return false;
        }
      }
    } catch (LZ4Exception | IndexOutOfBoundsException notFramed) {
      return false;
    }
    return written == blockEnd && written == to.limit();
  }

  private static int lz4(ByteBuffer from, int start, int length, ByteBuffer to, int at) {
    return LZ4Factory.safeInstance()
        .safeDecompressor()
        .decompress(from, start, length, to, at, to.limit() - at);
  }
}
