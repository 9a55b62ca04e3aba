package org.pybridge.arrow;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.arrow.flatbuf.BodyCompression;
import org.apache.arrow.flatbuf.CompressionType;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.commons.compress.compressors.lz4.FramedLZ4CompressorInputStream;
import org.pybridge.arrow.MessageCheck.Part;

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

  /** Returns a buffer of exactly the plain length, which the caller closes. */
  static ArrowBuf apply(
      BodyCompression how, ArrowBuf stored, BufferAllocator allocator, Part part) {
    boolean zstd = how.codec() == CompressionType.ZSTD;
    if (!zstd && how.codec() != CompressionType.LZ4_FRAME) {
      throw part.damage("is compressed with the unknown codec " + how.codec());
    } else if (stored.capacity() < Long.BYTES) {
      throw part.damage("has a compressed buffer with no length");
    }
    long length = stored.getLong(0);
    ArrowBuf packed = stored.slice(Long.BYTES, stored.capacity() - Long.BYTES);
    if (length == STORED_PLAIN) {
      packed.getReferenceManager().retain();
      return packed;
    } else if (length == 0) {
      return allocator.getEmpty();
    } else if (length < 0 || length / (zstd ? ZSTD_RATIO : LZ4_RATIO) > packed.capacity()) {
      throw wrongLength(part, packed, length, "which is impossible");
    }
    ArrowBuf plain;
    try {
      plain = allocator.buffer(length).slice(0, length);
    } catch (OutOfMemoryError e) {
      throw wrongLength(part, packed, length, "for which there is no memory");
    }
    try {
      if ((zstd ? zstd(packed, plain) : lz4(packed, plain)) != length) {
        throw wrongLength(part, packed, length, "which they do not");
      }
      plain.getReferenceManager().retain();
      return plain;
    } catch (IOException e) {
      throw new Damage("the column \"%s\" does not decompress".formatted(part.column()), e);
    } finally {
      plain.close();
    }
  }

  private static long zstd(ArrowBuf packed, ArrowBuf plain) throws IOException {
    long length =
        Zstd.decompressUnsafe(
            plain.memoryAddress(), plain.capacity(), packed.memoryAddress(), packed.capacity());
    if (Zstd.isError(length)) {
      throw new IOException(Zstd.getErrorName(length));
    }
    return length;
  }

  /** Returns more than the buffer's capacity if there is more. */
  private static long lz4(ArrowBuf packed, ArrowBuf plain) throws IOException {
    byte[] input = new byte[Math.toIntExact(packed.capacity())];
    packed.getBytes(0, input);
    byte[] chunk = new byte[(int) Math.min(plain.capacity(), 64 << 10)];
    long length = 0;
    try (InputStream in =
        new FramedLZ4CompressorInputStream(new ByteArrayInputStream(input), true)) {
      for (int count; (count = in.read(chunk)) >= 0; length += count) {
        if (length + count > plain.capacity()) {
          return length + count;
        }
        plain.setBytes(length, chunk, 0, count);
      }
    }
    return length;
  }

  private static Damage wrongLength(Part part, ArrowBuf packed, long length, String remark) {
    return part.damage(
        "has %d compressed bytes that claim to give %d, %s"
            .formatted(packed.capacity(), length, remark));
  }
}
