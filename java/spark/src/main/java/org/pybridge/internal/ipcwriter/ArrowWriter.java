package org.pybridge.internal.ipcwriter;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.pybridge.internal.column.Column;
import org.pybridge.internal.column.ColumnType;
import org.pybridge.internal.column.Workspace;

/** Writes Arrow's IPC file format, uncompressed, with every buffer aligned for mapping. */
public final class ArrowWriter implements AutoCloseable {
  private static final byte[] MAGIC = "ARROW1".getBytes(US_ASCII);
  private static final int CONTINUATION = -1;

  private final OutputStream out;
  private final WritableByteChannel channel;
  private final Map<String, ColumnType> schema;
  private final ArrowBody body;

  /** For each record batch: its offset, and the bytes of its header and of its body. */
  private final List<Long> blocks = new ArrayList<>();

  private long position;

  /** Takes over the stream. It writes nothing yet, and so cannot fail. */
  public ArrowWriter(OutputStream out, Map<String, ColumnType> schema, Workspace space) {
    this.out = out;
    this.schema = schema;
    // For a local file this is its own channel, which takes off-heap bytes with no copy.
    channel = Channels.newChannel(out);
    body = new ArrowBody(space);
  }

  /** The bytes so far. */
  public long position() {
    return position;
  }

  /** Writes a record batch, with a column of each type. */
  public void write(long rows, List<Column> columns) throws IOException {
    start();
    columns.forEach(body::add);
    long offset = position;
    writeMessage(new ArrowMetadata().batchMessage(rows, body));
    Collections.addAll(blocks, offset, position - offset, body.bytes);
    position += body.bytes;
    body.drainTo(channel);
  }

  /** Ends the file with a footer that has this one item of metadata. */
  public void finish(String key, String value) throws IOException {
    start();
    byte[] footer = new ArrowMetadata().footer(schema, blocks, key, value);
    ByteBuffer end = allocate(3 * Integer.BYTES + footer.length + MAGIC.length);
    write(end.putInt(CONTINUATION).putInt(0).put(footer).putInt(footer.length).put(MAGIC));
  }

  @Override
  public void close() throws IOException {
    body.close();
    out.close();
  }

  private void start() throws IOException {
    if (position == 0) {
      write(allocate(Long.BYTES).put(MAGIC));
      writeMessage(new ArrowMetadata().schemaMessage(schema));
    }
  }

  /** Pads it so that a body starts aligned. */
  private void writeMessage(byte[] message) throws IOException {
    int prefix = 2 * Integer.BYTES;
    int length = message.length + ArrowBody.padding(position + prefix + message.length);
    write(allocate(prefix + length).putInt(CONTINUATION).putInt(length).put(message));
  }

  private void write(ByteBuffer whole) throws IOException {
    out.write(whole.array(), whole.arrayOffset(), whole.capacity());
    position += whole.capacity();
  }

  private static ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
