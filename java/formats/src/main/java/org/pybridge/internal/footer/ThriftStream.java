package org.pybridge.internal.footer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.pybridge.internal.column.DataException;
import org.pybridge.internal.files.InputFile;
import shaded.parquet.org.apache.thrift.TBase;
import shaded.parquet.org.apache.thrift.TConfiguration;
import shaded.parquet.org.apache.thrift.TException;
import shaded.parquet.org.apache.thrift.protocol.TCompactProtocol;
import shaded.parquet.org.apache.thrift.transport.TIOStreamTransport;

/**
 * A range of a file in Thrift's compact protocol. The library reads whole structs from it. Its own
 * methods are for the millions of fields that a large footer has, and allocate nothing.
 */
public final class ThriftStream extends InputStream {
  private static final int DEEPEST = 64;

  // The protocol's types. The two below BYTE are true and false.
  private static final int BYTE = 3;
  private static final int I16 = 4;
  private static final int I32 = 5;
  private static final int I64 = 6;
  private static final int DOUBLE = 7;
  private static final int BINARY = 8;
  private static final int LIST = 9;
  private static final int SET = 10;
  private static final int MAP = 11;
  private static final int STRUCT = 12;

  private final InputFile.Handle file;
  private final long end;

  /** Bytes that were read ahead: those from {@code at} to {@code limit} are left. */
  private final byte[] block;

  private int at;
  private int limit;

  /** Where in the file they end. */
  private long fetched;

  /** That of the last field, or of the last list's items. */
  private int type;

  public ThriftStream(InputFile.Handle file, long start, long end, int blockBytes) {
    this.file = file;
    this.end = end;
    block = new byte[(int) Math.min(blockBytes, end - start)];
    fetched = start;
  }

  public long position() {
    return fetched - (limit - at);
  }

  /** Unlike parquet-java's own callers, it allocates no more than the range has left. */
  public <T extends TBase<?, ?>> T struct(T struct) throws IOException {
    int left = (int) Math.min(end - position(), Integer.MAX_VALUE);
    TConfiguration limits = new TConfiguration();
    limits.setMaxMessageSize(Math.min(left, limits.getMaxMessageSize()));
    try {
      struct.read(new TCompactProtocol(new TIOStreamTransport(limits, this), left, left));
      return struct;
    } catch (TException e) {
      if (e.getCause() instanceof IOException reading) {
        throw reading;
      }
      throw unreadable(e.toString());
    }
  }

  /** Returns the number of a struct's next field, or 0 at its end. Its first follows 0. */
  int fieldAfter(int last) throws IOException {
    int head = read();
    type = head & 15;
    return head == 0 ? 0 : head >> 4 == 0 ? (int) zigzag() : last + (head >> 4);
  }

  long whole() throws IOException {
    require(type == I32 || type == I64);
    return zigzag();
  }

  String string() throws IOException {
    require(type == BINARY);
    return new String(readNBytes(size()), UTF_8);
  }

  /** Returns the number of items. */
  int list() throws IOException {
    require(type == LIST || type == SET);
    int head = read();
    type = head & 15;
    return head >> 4 == 15 ? size() : head >> 4;
  }

  /** Passes over the last field's value. */
  void pass() throws IOException {
    pass(type, 0);
  }

  @Override
  public int read() throws IOException {
    if (at == limit) {
      fetch();
    }
    return block[at++] & 0xff;
  }

  @Override
  public int read(byte[] to, int offset, int length) throws IOException {
    if (at == limit && length > 0) {
      fetch();
    }
    int count = Math.min(length, limit - at);
    System.arraycopy(block, at, to, offset, count);
    at += count;
    return count;
  }

  private void pass(int kind, int depth) throws IOException {
    require(depth < DEEPEST);
    switch (kind) {
      case BYTE -> passBytes(1);
      case I16, I32, I64 -> varint();
      case DOUBLE -> passBytes(Double.BYTES);
      case BINARY -> passBytes(size());
      case LIST, SET -> {
        type = kind;
        // Outside a field, a boolean takes a byte.
        for (int left = list(), item = Math.max(type, BYTE); left > 0; left--) {
          pass(item, depth + 1);
        }
      }
      case MAP -> {
        for (int left = size(), both = left == 0 ? 0 : read(); left > 0; left--) {
          pass(Math.max(both >> 4, BYTE), depth + 1);
          pass(Math.max(both & 15, BYTE), depth + 1);
        }
      }
      case STRUCT -> {
        while (fieldAfter(0) != 0) {
          pass(type, depth + 1);
        }
      }
      default -> require(kind < BYTE);
    }
  }

  private void passBytes(int count) {
    int here = Math.min(count, limit - at);
    at += here;
    fetched += count - here;
  }

  private int size() throws IOException {
    long size = varint();
    require(size >= 0 && size <= Math.min(end - position(), Integer.MAX_VALUE));
    return (int) size;
  }

  private long zigzag() throws IOException {
    long bits = varint();
    return (bits >>> 1) ^ -(bits & 1);
  }

  private long varint() throws IOException {
    long value = 0;
    for (int shift = 0, next = 0x80; next >= 0x80; shift += 7) {
      next = read();
      value |= (next & 0x7fL) << shift;
    }
    return value;
  }

  private void fetch() throws IOException {
    require(fetched < end);
    at = 0;
    limit = (int) Math.min(block.length, end - fetched);
    file.read(fetched, ByteBuffer.wrap(block, 0, limit));
    fetched += limit;
  }

  private void require(boolean sound) {
    if (!sound) {
      throw unreadable("a wrong type or size");
    }
  }

  private DataException unreadable(String why) {
    return DataException.corrupt("its metadata is unreadable at byte %d (%s)", position(), why);
  }
}
