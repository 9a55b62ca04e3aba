package org.pybridge.internal.parquet;

import com.github.luben.zstd.Zstd;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.zip.GZIPInputStream;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.format.CompressionCodec;
import org.brotli.dec.BrotliInputStream;
import org.pybridge.internal.files.Damage;
import org.xerial.snappy.Snappy;

/** Calls the library for each codec. None of them may write beyond the room that it is given. */
final class Codecs {
  private static final int BLOCK_BYTES = 16 << 10;

  private Codecs() {}

  /** Fills {@code to} exactly. Both buffers are direct, and at position 0. */
  static void decompress(CompressionCodec codec, ByteBuffer from, ByteBuffer to)
      throws IOException {
    if (codec == null) {
      throw new Damage("it has an unknown codec");
    }
    int wanted = to.remaining();
    long got =
        switch (codec) {
          case SNAPPY -> {
            // Snappy writes as much as its own header says.
            int claimed = Snappy.uncompressedLength(from);
            yield claimed == wanted ? Snappy.uncompress(from, to) : claimed;
          }
          case ZSTD -> Zstd.decompress(to, from);
          case GZIP ->
              drain(new GZIPInputStream(ByteBufferInputStream.wrap(from), BLOCK_BYTES), to);
          case BROTLI -> drain(new BrotliInputStream(ByteBufferInputStream.wrap(from)), to);
          case LZ4_RAW -> lz4(from, 0, from.limit(), to, 0);
          // The format was unclear, so some writers left out Hadoop's framing.
          case LZ4 -> hadoopLz4(from, to) ? wanted : lz4(from, 0, from.limit(), to, 0);
          default -> throw new Damage("the codec %s is not supported", codec);
        };
    if (got != wanted) {
      throw new Damage("a page does not have the %d bytes that its header claims", wanted);
    }
  }

  /** Returns the bytes that the stream has, or some number above the buffer's. */
  private static long drain(InputStream stream, ByteBuffer to) throws IOException {
    try (stream) {
      byte[] block = new byte[BLOCK_BYTES];
      for (int count; (count = stream.read(block)) > 0; to.put(block, 0, count)) {
        if (count > to.remaining()) {
          return Long.MAX_VALUE;
        }
      }
      return to.position();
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
