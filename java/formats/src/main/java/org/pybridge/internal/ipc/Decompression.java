package org.pybridge.internal.ipc;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.arrow.flatbuf.CompressionType;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;
import org.pybridge.internal.LoaderException;
import org.pybridge.internal.arrow.ArrowArray.Memory;
import org.pybridge.internal.column.Buffer;
import org.pybridge.internal.column.Chunk;
import org.pybridge.internal.column.Workspace;
import org.pybridge.internal.files.Damage;
import org.pybridge.internal.ipc.MessageCheck.Part;
import org.pybridge.internal.memory.Bytes;
import org.pybridge.internal.memory.RawMemory;

/**
 * Decompresses a buffer, which starts with its plain length. That length is only a claim: it is
 * held to what the codec can yield, and no more memory is touched than the data really fills.
 * Arrow's own codecs believe it.
 */
final class Decompression {
  /** In place of the length, for a buffer that compression did not shrink. */
  private static final long STORED_PLAIN = -1;

  /** A byte of LZ4 adds at most 255 to a match; four of Zstandard repeat a byte for 128 KiB. */
  private static final long LZ4_RATIO = 255;

  private static final long ZSTD_RATIO = 32 << 10;

  private Decompression() {}

  /** Returns exactly the plain bytes, which the chunk owns, and frees what it can of the stored. */
  static Memory apply(
      int codec, Buffer stored, long bytes, Part part, Workspace space, Chunk owner) {
    boolean zstd = codec == CompressionType.ZSTD;
    if (!zstd && codec != CompressionType.LZ4_FRAME) {
      throw part.damage("is compressed with the unknown codec " + codec);
    } else if (bytes < Long.BYTES) {
      throw part.damage("has a compressed buffer with no length");
    }
    long length =
        RawMemory.asBuffer(stored.address(), Long.BYTES, stored).order(LITTLE_ENDIAN).getLong();
    Memory packed = new Memory(stored.address() + Long.BYTES, bytes - Long.BYTES, null);
    if (length == STORED_PLAIN) {
      return packed;
    } else if (length == 0) {
      return Memory.NONE;
    } else if (length < 0 || length / (zstd ? ZSTD_RATIO : LZ4_RATIO) > packed.bytes()) {
      throw wrongLength(part, packed, length, "which is impossible");
    }
    checkFits(length, space, part);
    try (stored) {
      Buffer home = owner.own(space.allocate(length));
      Memory plain = new Memory(home.address(), length, home);
      if ((zstd ? zstd(packed, plain) : lz4(packed, plain)) != length) {
        throw wrongLength(part, packed, length, "which they do not");
      }
      return plain;
    } catch (IOException e) {
      throw new Damage("the column \"%s\" does not decompress".formatted(part.column()), e);
    }
  }

  static void checkFits(long bytes, Workspace space, Part part) {
    if (bytes > space.limit()) {
      throw new LoaderException(
          LoaderException.Kind.MEMORY_LIMIT,
          "The column \"%s\" claims %s in one record batch, and this loader's memory_limit is %s. Write smaller record batches or uncompressed files, or raise memory_limit."
              .formatted(part.column(), Bytes.format(bytes), Bytes.format(space.limit())));
    }
  }

  private static long zstd(Memory packed, Memory plain) throws IOException {
    long length =
        Zstd.decompressUnsafe(plain.address(), plain.bytes(), packed.address(), packed.bytes());
    if (Zstd.isError(length)) {
      throw new IOException(Zstd.getErrorName(length));
    }
    return length;
  }

  /** Returns more than the plain bytes if there is more. */
  private static long lz4(Memory packed, Memory plain) throws IOException {
    byte[] input = new byte[Math.toIntExact(packed.bytes())];
    RawMemory.copyOut(packed.address(), input, 0, input.length);
    byte[] block = new byte[(int) Math.min(plain.bytes(), 64 << 10)];
    long length = 0;
    try (InputStream in =
        new FramedLZ4CompressorInputStream(new ByteArrayInputStream(input), true)) {
      for (int count; (count = in.read(block)) >= 0; length += count) {
        if (length + count > plain.bytes()) {
          return length + count;
        }
        RawMemory.copyIn(block, 0, count, plain.address() + length);
      }
    }
    return length;
  }

  private static Damage wrongLength(Part part, Memory packed, long length, String remark) {
    return part.damage(
        "has %d compressed bytes that claim to give %d, %s"
            .formatted(packed.bytes(), length, remark));
  }
}
